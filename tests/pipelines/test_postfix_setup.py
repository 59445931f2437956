"""What deploy/postfix/setup keeps, changes and refuses."""

import os
import shutil
import subprocess

import pytest

from tests.support.servers import DEPLOY

SUBMISSION = """submission inet n - y - - smtpd
  -o { smtpd_recipient_restrictions = permit_sasl_authenticated, reject }
"""


class Config:
    """Debian's master.cf, with more."""

    def __init__(self, folder, main="", master=SUBMISSION):
        self.folder = folder
        shutil.copy("/usr/share/postfix/master.cf.dist", folder / "master.cf")
        with (folder / "master.cf").open("a") as file:
            file.write(master)
        (folder / "main.cf").write_text(f"compatibility_level = 3.6\n{main}\n")

    def setup(self, *args, status=0):
        environment = os.environ | {"MAIL_CONFIG": str(self.folder)}
        done = subprocess.run(
            [DEPLOY / "postfix/setup", *args], env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def postconf(self, *args):
        os.utime(self.folder / "main.cf", (0, 0))  # Or Postfix waits for it to settle.
        done = subprocess.run(
            ["postconf", "-c", self.folder, *args], capture_output=True, text=True, check=True
        )
        assert done.stderr == ""
        return done.stdout.strip()

    def option(self, name):
        return self.postconf("-Pxh", name)

    @property
    def text(self):
        return (self.folder / "main.cf").read_text() + (self.folder / "master.cf").read_text()


@pytest.mark.parametrize("step", ["milter", "observe", "before-queue", "after-queue", "reports"])
def test_a_dry_run_and_a_second_run_change_nothing(tmp_path, step):
    config = Config(tmp_path)
    before = config.text
    planned = config.setup(step, "--dry-run")
    assert "127.0.0.1:100" in planned and config.text == before
    assert config.setup(step) == planned
    assert config.setup(step) == "" and config.postconf("-n")
    assert all(file.read_text() in before for file in tmp_path.glob("*.before-filterd"))


def test_the_milter_goes_last_also_where_a_service_has_its_own_list(tmp_path):
    own = "192.0.2.1:25 inet n - y - - smtpd\n  -o smtpd_milters=inet:127.0.0.1:8893\n"
    config = Config(tmp_path, "smtpd_milters = inet:127.0.0.1:8891", own)
    config.setup("observe")
    config.setup("milter")
    ours = "{ inet:127.0.0.1:10029, default_action=tempfail }"
    assert config.postconf("-h", "smtpd_milters") == f"inet:127.0.0.1:8891, {ours}"
    assert config.option("192.0.2.1:25/inet/smtpd_milters") == f"inet:127.0.0.1:8893, {ours}"


@pytest.mark.parametrize("step", ["before-queue", "after-queue"])
def test_a_content_filter_that_the_site_has_runs_after_filterd(tmp_path, step):
    config = Config(
        tmp_path, "content_filter = scan:[127.0.0.1]:10024\nreceive_override_options = no_address_mappings"
    )
    for _ in range(2):
        config.setup(step)
        assert config.option("127.0.0.1:10026/inet/content_filter") == "scan:[127.0.0.1]:10024"
        options = config.option("127.0.0.1:10026/inet/receive_override_options")
        assert "no_address_mappings" in options and ("no_header_body_checks" in options) == (
            step == "after-queue"
        )


def test_an_earlier_releases_return_service_stops_running_header_checks_again(tmp_path):
    earlier = "127.0.0.1:10026 inet n - y - - smtpd\n  -o content_filter=\n"
    earlier += "  -o receive_override_options=no_unknown_recipient_checks\n"
    config = Config(tmp_path, master=earlier)
    config.postconf(
        "-P",
        "smtp/inet/content_filter=filterd:[127.0.0.1]:10025",
        "smtp/inet/receive_override_options=no_address_mappings",
    )
    config.setup("after-queue")
    options = config.option("127.0.0.1:10026/inet/receive_override_options")
    assert options == "no_unknown_recipient_checks,no_milters,no_header_body_checks"
    assert config.option("127.0.0.1:10026/inet/content_filter") == ""


def test_reports_keep_the_submission_services_restrictions_and_the_sites_domain(tmp_path):
    config = Config(
        tmp_path, "filterd_reports = reports.example\nfilterd_route_reports = an earlier release's"
    )
    config.setup("reports")
    restrictions = config.option("submission/inet/smtpd_recipient_restrictions")
    assert "@reports.example$/" in restrictions and restrictions.endswith(
        ",permit_sasl_authenticated, reject"
    )


@pytest.mark.parametrize(
    ("main", "args", "cause"),
    [
        ("smtpd_milters = inet:127.0.0.1:8891", ["before-queue"], "has milters"),
        ("smtpd_milters = inet:127.0.0.1:10029", ["after-queue"], "already uses filterd"),
        ("content_filter = filterd:[127.0.0.1]:10025", ["milter"], "already uses filterd"),
        ("smtpd_proxy_filter = 127.0.0.1:10024", ["before-queue"], "already has an smtpd_proxy_filter"),
        ("", ["reports"], "no submission service"),
        ("", ["proxy"], "usage"),
        ("", [], "usage"),
    ],
)
def test_what_cannot_work_is_refused_and_nothing_changes(tmp_path, main, args, cause):
    config = Config(tmp_path, main, master="")
    before = config.text
    assert cause in config.setup(*args, status=1) and config.text == before
