import subprocess

import pytest

from tests.support import mail
from tests.support.processes import environment


@pytest.mark.parametrize(
    "locale",
    [
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        {"PYTHONIOENCODING": "latin-1"},
    ],
)
def test_commands_work_where_the_locale_is_not_utf8(new_site, locale):
    def run(*args):
        done = subprocess.run(
            new_site.command(*args), capture_output=True, env=environment(**locale), cwd=new_site.folder
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    chinese = "Subject: 发票\n\n代开发票\n".encode()
    mail.write_folder(new_site.folder / "邮件/Inbox", map(mail.ham, range(20)))
    mail.write_folder(new_site.folder / "邮件/Skräppost", [*map(mail.spam, range(19)), chinese])
    (new_site.folder / "index").write_text("spam 邮件/Skräppost/00019.eml\n", "utf-8")
    both = "--ham", "邮件", "--spam", "邮件"
    assert b"ROCA" in run("evaluate", *both, "--report", "报告.html")
    assert "邮件" in (new_site.folder / "报告.html").read_text("utf-8")
    assert b"learned 20 ham, 20 spam" in run("train", *both)
    assert b"already knew 1 spam" in run("train", "--index", "index")
    assert b"subject:" in run("explain", "邮件/Skräppost/00019.eml")
