"""Redis stopped, hung, full, absent, emptied or killed."""

import os
import signal
import subprocess

import pytest
import trustme

from tests.support import mail
from tests.support.processes import environment, eventually, free_port, processes_in

NEWS = mail.message("newsletter", 1)


def verdict(daemon, sink, raw=None):
    assert daemon.send(raw or mail.spam(100)).startswith("250")
    return mail.headers(sink.deliveries[-1].raw)["X-Spam-Status"].split("verdict=")[1].split()[0]


def stores_reports(daemon):
    return daemon.report(mail.attached(NEWS)).startswith("250")


@pytest.mark.parametrize("fault", ["stopped", "hung", "full"])
def test_mail_is_scored_feedback_waits_and_all_recovers(shared_site, redis, sink, fault):
    shared_site.run("train", "--ham", "-", "--user", "alice@example.org", stdin=mail.ham(900))
    daemon = shared_site.serve()
    begin, end = {
        "stopped": (redis.kill, redis.start),
        "hung": (redis.hang, redis.wake),
        "full": (
            lambda: redis.client.config_set("maxmemory", 1),
            lambda: redis.client.config_set("maxmemory", 0),
        ),
    }[fault]
    before = daemon.score(NEWS)
    begin()
    assert verdict(daemon, sink) == "spam"
    assert daemon.report(mail.attached(NEWS)).startswith("451")
    assert daemon.http("/v1/learn/spam", NEWS)[0] == 503
    assert daemon.score(NEWS) == before
    if fault != "full":
        eventually(lambda: daemon.metric("store_up") == 0 and daemon.metric("model_lag_seconds") > 0)
    end()
    eventually(lambda: stores_reports(daemon) and daemon.metric("store_up") == 1)
    assert daemon.score(NEWS) == shared_site.score(NEWS) > before
    assert shared_site.status()["lessons"] == {"ham": 61, "spam": 61}


@pytest.mark.parametrize("setting", ["pass", "defer"])
def test_redis_absent_at_start(shared_site, redis, sink, setting):
    redis.kill()
    shared_site.configure(without_model=setting)
    daemon = shared_site.serve()
    if setting == "pass":
        assert verdict(daemon, sink) == "unscored"
    else:
        assert daemon.send(mail.spam(100)).startswith("451") and not sink.deliveries
    redis.start()
    eventually(lambda: daemon.metric("model_trained") == 1)
    assert verdict(daemon, sink) == "spam"


@pytest.mark.parametrize("remedy", ["restore", "reset"])
def test_an_emptied_redis_raises_an_alert_until_an_administrator_acts(
    shared_site, redis, sink, trained_state, remedy
):
    daemon = shared_site.serve()
    redis.client.flushall()
    assert daemon.report(mail.attached(NEWS)).startswith("451")
    for command in ["status"], ["train", "--ham", "-"], ["verify", "--rebuild"], ["backup", "-"]:
        assert "filterd restore" in shared_site.run(*command, stdin=mail.ham(1), status=1).err
    assert not stores_reports(shared_site.serve())
    shared_site.run("pause")
    eventually(lambda: verdict(daemon, sink) == "unscored")
    shared_site.run("resume")
    eventually(lambda: verdict(daemon, sink) == "spam")
    eventually(lambda: daemon.metric("store_lost") == 1)
    assert verdict(daemon, sink) == "spam" and not stores_reports(daemon) and "filterd restore" in daemon.log

    shared_site.run(remedy, *([trained_state / "backup"] if remedy == "restore" else ["--yes"]))
    eventually(lambda: daemon.metric("store_lost") == 0)
    assert stores_reports(daemon) and verdict(daemon, sink) == ("spam" if remedy == "restore" else "unscored")


def test_a_copy_that_missed_a_trimmed_journal_reloads(shared_site, tmp_path):
    daemon = shared_site.serve()
    [worker] = daemon.workers
    os.kill(worker, signal.SIGSTOP)
    shared_site.run(
        "train",
        "--spam",
        mail.write_folder(tmp_path / "m", (mail.message("newsletter", n) for n in range(9))),
    )
    shared_site.run("erase", "nobody@example.org", "--yes")  # This folds.
    os.kill(worker, signal.SIGCONT)
    eventually(lambda: daemon.score(NEWS) == shared_site.score(NEWS))


@pytest.mark.parametrize("victims", [[b"redis-server"], [b"keeper"], [b"redis-server", b"keeper"]])
def test_the_embedded_redis_is_restarted_with_every_lesson(site, daemon, victims):
    assert stores_reports(daemon)
    old = processes_in(site.folder)
    for process, name in [(process, (process / "cmdline").read_bytes()) for process in old]:
        if (b"keeper" if b"keeper" in name else b"redis-server") in victims:
            os.kill(int(process.name), signal.SIGKILL)
    eventually(lambda: len(now := processes_in(site.folder)) == 2 and now != old)
    eventually(lambda: daemon.report(mail.attached(NEWS)) == "250 2.0.0 Ok: 1 unchanged")
    assert daemon.stop() == 0
    eventually(lambda: processes_in(site.folder) == [])


def test_redis_passwords_and_tls_work_and_stay_out_of_sight(new_site, start_redis, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "tls.pem"
    )
    start_redis(
        "requirepass hunter2",
        f"tls-port {port}",
        f"tls-cert-file {pem}",
        f"tls-key-file {pem}",
        "tls-auth-clients no",
    )
    new_site.configure(redis=f"rediss://:hunter2@127.0.0.1:{port}")
    refused = new_site.run("status", status=1).err
    assert "certificate verify failed" in refused
    new_site.configure(redis=f"rediss://:hunter2@127.0.0.1:{port}?ssl_ca_certs={tmp_path}/ca.pem")
    daemon = new_site.serve()
    assert stores_reports(daemon)
    status = new_site.run("status")
    assert "hunter2" not in refused + daemon.log + status.out + status.err + str(new_site.status())

    new_site.configure(redis=f"rediss://127.0.0.1:{port}?ssl_ca_certs={tmp_path}/ca.pem")
    assert subprocess.call(new_site.command("status"), env=environment(FILTERD_REDIS_PASSWORD="hunter2")) == 0
