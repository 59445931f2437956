import shutil
import stat
import subprocess
from contextlib import closing

from tests.support import mail
from tests.support.processes import Site, environment, processes_in
from tests.support.servers import open_folder


def test_train_and_serve_started_together_lose_no_lesson(new_site, tmp_path):
    folders = [
        mail.write_folder(tmp_path / f"m{n}", map(mail.spam, range(50 * n, 50 * n + 50))) for n in range(4)
    ]
    trains = [subprocess.Popen(new_site.command("train", "--spam", f), env=environment()) for f in folders]
    daemon = new_site.serve()
    assert daemon.report(mail.attached(mail.ham(1)), "ham").startswith("250")
    assert [train.wait() for train in trains] == [0] * 4
    assert len(processes_in(new_site.folder)) == 2  # one Redis, and its keeper
    assert daemon.stop() == 0 and processes_in(new_site.folder) == []
    assert new_site.status()["lessons"] == {"spam": 200, "ham": 1}


def test_commands_that_come_and_go_share_one_server(new_site, tmp_path):
    files = sorted(mail.write_folder(tmp_path / "m", map(mail.spam, range(12))).iterdir())
    script = 'for file; do "$0" -m filterd train --spam "$file" || exit 1; done'
    env = environment(FILTERD_CONFIG=str(new_site.config))
    loops = [
        subprocess.Popen(["sh", "-c", script, new_site.command("")[0], *files[n::3]], env=env)
        for n in range(3)
    ]
    assert [loop.wait() for loop in loops] == [0] * 3
    assert new_site.status()["lessons"]["spam"] == 12


def test_the_server_is_private_and_runs_as_the_folders_owner():
    folder = open_folder()
    (folder / "state").mkdir()
    shutil.chown(folder / "state", "nobody", "nogroup")
    with closing(Site(folder, relay=f"maildir:{folder}/Maildir")) as site:
        site.serve()
        site.run("train", "--spam", "-", stdin=mail.spam(1))
        for path in folder / "state", *(folder / "state").rglob("*"):
            assert path.owner() == "nobody" and not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    shutil.rmtree(folder)


def test_a_long_or_odd_path_is_fine(tmp_path):
    site = Site(tmp_path / ("long #?% " * 20))
    site.run("train", "--spam", "-", stdin=mail.spam(1))
    assert site.status()["lessons"]["spam"] == 1


def test_without_a_redis_program_it_says_how_to_get_one(new_site):
    done = subprocess.run(
        new_site.command("serve"), env=environment(PATH="/nowhere"), capture_output=True, text=True
    )
    assert done.returncode == 2 and "apt-get install redis-server" in done.stderr.splitlines()[-1]


def test_a_server_that_cannot_start_is_explained(site):
    for file in (site.folder / "state/redis/appendonlydir").glob("*.aof"):
        file.write_bytes(b"garbage\r\n" * 10)
    assert "did not start" in site.run("status", status=1).err
