"""The embedded store's files damaged, removed or replaced."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from filterd.store.embedded import log_sums, salvage
from tests.support import mail
from tests.support.processes import Site, eventually, processes_in

NEWS = mail.message("newsletter", 1)
BASE, LOG, MANIFEST = "*.base.aof", "*.incr.aof", "*.manifest"
TRANSACTION = b"*1\r\n$5\r\nMULTI\r\n"


@pytest.fixture(scope="module")
def reported_state(tmp_path_factory, trained_state):
    """120 lessons in the base, then 20 in the log, each a change of its own."""
    site = Site(tmp_path_factory.mktemp("reported"), relay="127.0.0.1:1")
    shutil.copytree(trained_state / "state", site.folder / "state")
    site.run("erase", "nobody@example.org", "--yes")  # This rewrites the files.
    daemon = site.serve()
    for number in range(20):
        daemon.post("/v1/learn/spam", mail.spam(1000 + number))
    site.close()
    return site.folder / "state"


def damage(site, state, pattern, change):
    shutil.copytree(state, site.folder / "state")
    [file] = (site.folder / "state/redis/appendonlydir").glob(pattern)
    file.write_bytes(damaged := change(file.read_bytes()))
    return file.name, damaged


def overwritten(data, at):
    return data[:at] + b"\xff" * 20 + data[at + 20 :]


def count(site):
    return sum(site.status()["lessons"].values())


DAMAGE = {
    "zeros": (LOG, lambda data: data + bytes(4096), 140, 140),
    "garbage": (LOG, lambda data: overwritten(data, len(data) // 2), 134, 139),
    "cut": (LOG, lambda data: data[:-30], 139, 139),
    "cut at a command's end": (LOG, lambda data: data[: data.rindex(TRANSACTION)], 139, 139),
    "base": (BASE, lambda data: overwritten(data, data.index(b'"administrator"')), 20, 140),
    "manifest": (MANIFEST, lambda _: b"\0garbage", 140, 140),
    "cut manifest": (MANIFEST, lambda data: data.splitlines(keepends=True)[0], 140, 140),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_mail_flows_the_rest_is_kept_and_the_loss_is_reported(new_site, reported_state, kind):
    pattern, change, least, most = DAMAGE[kind]
    name, damaged = damage(new_site, reported_state, pattern, change)
    daemon = new_site.serve()
    assert daemon.send(mail.spam(100)).startswith("250")
    assert daemon.metric("store_damaged") == 1 and "were damaged" in daemon.log
    status = new_site.status()
    assert least <= sum(status["lessons"].values()) <= most and "were damaged" in status["alarms"][0]
    [kept] = (new_site.folder / "state/redis").glob(f"damaged-*/{name}")
    assert kept.read_bytes() == damaged
    assert daemon.report(mail.attached(NEWS)).startswith("250")
    assert "ok:" in new_site.run("verify").out


@pytest.mark.parametrize("remedy", ["restore", "reset", "verify"])
def test_the_alarm_stands_until_an_administrator_acts(new_site, reported_state, trained_state, remedy):
    damage(new_site, reported_state, *DAMAGE["zeros"][:2])
    if remedy == "verify":
        assert "were damaged" in new_site.run("doctor", status=1).out
        assert "were damaged" in new_site.run("status").out
    flags, left = {
        "restore": (["--replace", trained_state / "backup"], 120),
        "reset": (["--yes"], 0),
        "verify": (["--accept-loss"], 140),
    }[remedy]
    new_site.run(remedy, *flags)
    status = new_site.status()
    assert status["alarms"] == [] and sum(status["lessons"].values()) == left


def test_erase_removes_the_kept_files(new_site, reported_state):
    damage(new_site, reported_state, *DAMAGE["zeros"][:2])
    new_site.run("train", "--spam", "-", "--user", "alice@example.org", stdin=NEWS)
    assert list((new_site.folder / "state/redis").glob("damaged-*"))
    new_site.run("erase", "alice@example.org", "--yes")
    assert not list((new_site.folder / "state/redis").glob("damaged-*"))


def test_a_snapshot_base_without_sums_opens_whole_and_is_set_aside_when_damaged(new_site, start_redis):
    server = start_redis("appendonly yes", "appendfsync always")
    new_site.configure(redis=server.url)
    new_site.run("train", "--spam", "-", stdin=mail.spam(1))
    server.client.bgrewriteaof()
    eventually(lambda: server.client.info("persistence")["aof_rewrite_in_progress"] == 0)
    new_site.run("train", "--spam", "-", stdin=mail.spam(2))
    written = Path(server.client.config_get("dir")["dir"], "appendonlydir")
    server.kill()
    files = shutil.copytree(written, new_site.folder / "state/redis/appendonlydir")
    new_site.configure(redis=None)
    assert count(new_site) == 2 and new_site.status()["alarms"] == []
    for sums in files.glob("*.sums"):
        sums.unlink()
    [base] = files.glob("*.base.rdb")
    base.write_bytes(base.read_bytes()[:200])
    assert count(new_site) == 1 and base.name in new_site.status()["alarms"][0]


@pytest.mark.parametrize("seed", range(20))
def test_salvage_keeps_only_whole_changes_and_all_before_the_damage(tmp_path, seed):
    chance = random.Random(seed)
    at, length, garbage = (
        chance.randrange(3000),
        chance.randrange(100),
        chance.randbytes(chance.randrange(40)),
    )
    changes = [TRANSACTION + b"*2\r\n$3\r\nDEL\r\n$3\r\n%03d\r\n*1\r\n$4\r\nEXEC\r\n" % n for n in range(400)]
    data, size = tmp_path, len(changes[0])
    (data / salvage.FOLDER).mkdir()
    (data / salvage.MANIFEST).write_text("file appendonly.aof.1.incr.aof seq 1 type i\n")
    [file] = salvage.listed(data)
    file.write_bytes(whole := b"".join(changes))
    log_sums.extend(file, 0)
    at += log_sums.SPAN_BYTES
    file.write_bytes(damaged := whole[:at] + garbage + whole[at + length :])
    assert salvage.salvage(data, "unused") == (damaged != whole)
    left = file.read_bytes()
    kept = [left[start : start + size] for start in range(0, len(left), size)]
    assert set(changes[: log_sums.SPAN_BYTES // size]) <= set(kept) <= set(changes)


@pytest.mark.parametrize("loss", ["removed", "moved", "files removed"])
def test_with_its_folder_gone_the_daemon_defers_reports_until_a_restore(site, sink, trained_state, loss):
    daemon, state = site.serve("--workers", "2"), site.folder / "state"
    if loss == "moved":
        state.rename(site.folder / "elsewhere")
    else:
        shutil.rmtree(state if loss == "removed" else state / "redis/appendonlydir")

    def is_tagged():
        assert daemon.send(mail.spam(100)).startswith("250")
        return mail.headers(sink.deliveries[-1].raw).get("X-Spam-Flag") == "YES"

    assert daemon.report(mail.attached(NEWS)).startswith("451") and is_tagged()
    eventually(lambda: daemon.metric("store_lost") == 1)
    site.run("pause")
    eventually(lambda: not is_tagged())
    site.run("resume")
    assert daemon.report(mail.attached(NEWS)).startswith("451")

    site.run("restore", trained_state / "backup")
    eventually(lambda: daemon.metric("store_lost") == 0 and is_tagged())
    assert daemon.report(mail.attached(NEWS)).startswith("250")
    assert daemon.stop() == 0
    eventually(lambda: processes_in(site.folder) == [])
    assert count(site) == 121


def test_pause_fails_while_a_daemon_cannot_come_over_to_the_new_folder(site, daemon):
    os.kill(daemon.process.pid, signal.SIGSTOP)
    try:
        shutil.rmtree(site.folder / "state")
        assert "still runs" in site.run("pause", status=1).err
    finally:
        os.kill(daemon.process.pid, signal.SIGCONT)
