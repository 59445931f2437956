"""filterd doctor finds each fault, says how to mend it, and delivers nothing."""

import re

import pytest

from tests.support import mail
from tests.support.processes import TOKEN, eventually, free_port


def fix_ports(site, *more):
    names = ("listen", "feedback_listen", "http_listen", *more)
    site.configure(**{name: f"127.0.0.1:{free_port()}" for name in names})


def doctor(site, *args, status=1):
    done = site.run("doctor", *args, status=status)
    assert not re.search(r"(?m)^(FAULT|warning) .*\n(?! {19}\S)", done.out), "a finding has no remedy"
    assert TOKEN not in done.out + done.err
    return done.out


def says(out, level, topic, words):
    return re.search(rf"(?m)^{level} +{topic} +.*{words}", out)


def test_a_sound_site_passes_and_mail_is_delivered_only_when_asked(site, sink):
    fix_ports(site, "spamd_listen", "milter_listen")
    site.configure(api_token=TOKEN)
    daemon = site.serve()
    out = doctor(site, status=0)
    assert out.endswith("0 faults, 0 warnings\n") and not sink.deliveries
    assert daemon.metric("messages_total", verdict="spam") == 2
    assert daemon.metric("errors_total") == 0

    doctor(site, "--send-to", "admin@example.org", status=0)
    [delivery] = sink.deliveries
    assert delivery.recipients == ["admin@example.org"] and mail.headers(delivery.raw)["X-Spam-Flag"]
    sink.answer = lambda line: "550 no such user" if line.upper().startswith(b"RCPT") else None
    assert says(doctor(site, "--send-to", "typo@example.org"), "FAULT", "GTUBE", "no such user")

    site.configure(api_token="another-token")
    out = doctor(site)
    assert says(out, "FAULT", "GTUBE", "FILTERD_API_TOKEN") and "another-token" not in out
    site.configure(api_token=TOKEN)
    site.run("pause")
    eventually(lambda: daemon.metric("paused"))
    out = doctor(site)
    assert says(out, "FAULT", "model", "paused") and says(out, "FAULT", "GTUBE", "unscored")


def test_every_fault_of_a_new_site_is_named_in_one_run(new_site):
    fix_ports(new_site)
    new_site.configure(relay=f"127.0.0.1:{free_port()}", clients=["0.0.0.0/0"])
    out = doctor(new_site)
    assert says(out, "FAULT", "config", "can relay") and says(out, "FAULT", "model", "untrained")
    assert says(out, "FAULT", "next hop", "cannot connect") and says(out, "FAULT", "daemon", "not running")
    assert says(out, "ok", "store", "on disk") and says(out, "ok", "GTUBE", "in this process")


def test_settings_that_would_stop_the_daemon(new_site):
    fix_ports(new_site)
    out = doctor(new_site, "--relay", f"maildir:{new_site.config}/mail")
    assert says(out, "FAULT", "next hop", "cannot write")
    new_site.configure(tls_cert=new_site.folder / "missing.pem", relay_tls="verify")
    out = doctor(new_site)
    assert says(out, "FAULT", "config", "missing.pem") and says(out, "FAULT", "next hop", "no STARTTLS")


@pytest.mark.parametrize(
    ("lines", "found"),
    [
        (
            ["maxmemory 100mb", "maxmemory-policy allkeys-lru"],
            [("FAULT", "store", "nothing on disk"), ("FAULT", "store", "lru"), ("warning", "model", "grow")],
        ),
        (
            ["appendonly yes", "maxmemory 1"],
            [("warning", "store", "everysec"), ("FAULT", "store", "of its maxmemory")],
        ),
        (['rename-command CONFIG ""'], [("warning", "store", "keeps no log")]),
        (['rename-command INFO ""'], [("warning", "store", "does not let")]),
    ],
)
def test_a_redis_that_would_lose_lessons(new_site, start_redis, lines, found):
    fix_ports(new_site)
    out = doctor(new_site, "--redis", start_redis(*lines).url)
    assert all(says(out, *finding) for finding in found), out


def test_a_wrong_password_is_named_and_not_shown(new_site, start_redis):
    fix_ports(new_site)
    new_site.configure(redis_password="hunter3")
    out = doctor(new_site, "--redis", start_redis("requirepass hunter1").url.replace("//", "//:hunter2@"))
    assert says(out, "FAULT", "store", "password") and "hunter" not in out
    assert says(out, "ok", "next hop", "answers")


def test_what_only_the_daemon_knows(shared_site, redis):
    fix_ports(shared_site)
    elsewhere = shared_site.serve(FILTERD_REDIS_PREFIX="elsewhere")
    assert says(doctor(shared_site), "FAULT", "daemon", "uses another")
    elsewhere.stop()

    daemon = shared_site.serve()
    redis.client.flushall()
    eventually(lambda: daemon.metric("store_lost"))
    assert says(doctor(shared_site), "FAULT", "daemon", "no longer holds")
    redis.kill()
    eventually(lambda: not daemon.metric("store_up"))
    assert says(doctor(shared_site), "FAULT", "daemon", "cannot reach Redis")
