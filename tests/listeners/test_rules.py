"""Site rules and thresholds in the running daemon."""

import signal

from tests.support import mail
from tests.support.processes import eventually


def test_a_rule_that_fired_shows_in_the_header_the_log_and_explain(site, sink):
    site.configure(rules=[{"name": "bad-net", "client": ["192.0.2.0/24"], "action": "deny"}])
    daemon = site.serve()
    with daemon.connect() as client:
        client.say("XFORWARD ADDR=192.0.2.7")
        client.send(mail.ham(100))
    seen = mail.headers(sink.deliveries[0].raw)
    assert seen["X-Spam-Flag"] == "YES" and "tests=bad-net" in seen["X-Spam-Status"]
    eventually(lambda: "rules=bad-net" in daemon.log and site.json("history"))
    assert "bad-net" in site.run("explain", "--id", seen["X-Filterd-Id"]).out
    assert "bad-net" in site.run("explain", "-", "--client", "192.0.2.7", stdin=mail.ham(100)).out


def test_quarantine_takes_the_place_of_the_recipients(site, sink):
    site.configure(quarantine="held@example.org")
    daemon = site.serve()
    with daemon.connect(hello="LHLO") as client:
        assert (
            client.send(mail.spam(100), ["a@example.org", "b@example.org"])[:3] == client.reply()[:3] == "250"
        )
    [held] = sink.deliveries
    assert held.recipients == ["held@example.org"] and held.raw.endswith(mail.spam(100))
    sink.answer = lambda line: "550 no such user" if b"held@" in line else None
    assert daemon.send(mail.spam(100)).startswith("451")


def test_sighup_reloads_and_a_bad_file_leaves_the_old_rules(site):
    daemon = site.serve("--workers", "2")

    def verdicts():
        return {daemon.post("/v1/check?user=a@lax.example", mail.spam(100))["verdict"] for _ in range(12)}

    site.configure(thresholds={"lax.example": {"tag_at": 900}})
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: verdicts() == {"unsure"})

    site.configure(thresholds=None, rules=[{"name": "x", "sendr": ["a@b"], "score": 1}])
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "not reloaded" in daemon.log)
    assert "did you mean 'sender'" in daemon.log and verdicts() == {"unsure"}
    assert daemon.metric("errors_total", stage="reload") == 1
