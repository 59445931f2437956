"""Wrong lessons, pause, find, undo, resume: on two daemons that share a model."""

from tests.support import mail
from tests.support.processes import eventually


def test_a_bad_day(shared_site, sink, tmp_path):
    site = shared_site
    site.configure(reject_at=500)
    daemons = [site.serve(), site.serve()]
    invoice = mail.message("invoice", 500)

    def tagged(raw):
        assert all(daemon.send(raw).startswith("250") for daemon in daemons)
        return [mail.headers(delivery.raw)["X-Spam-Flag"] == "YES" for delivery in sink.deliveries[-2:]]

    before = daemons[0].score(invoice)
    site.run(
        "train",
        "--spam",
        mail.write_folder(tmp_path / "inbox", (mail.message("invoice", n) for n in range(40))),
    )
    assert tagged(invoice) == [True, True]

    site.run("pause")
    eventually(lambda: all(daemon.metric("paused") for daemon in daemons))
    assert tagged(invoice) == tagged(mail.GTUBE) == [False, False]
    assert float(mail.headers(sink.deliveries[-1].raw)["X-Spam-Score"]) == 0
    assert daemons[0].report(mail.attached(invoice), "ham").startswith("451")
    assert daemons[0].post("/v1/learn/ham", mail.ham(700)) == daemons[0].post("/v1/learn/ham", mail.ham(701))
    assert (
        daemons[0].post("/v1/forget", mail.ham(700))
        == daemons[0].post("/v1/forget", mail.ham(701))
        == {"result": "forgotten"}
    )
    daemons[1].stop()
    daemons[1] = site.serve()
    assert (
        site.status()["paused"] and daemons[1].metric("paused") and tagged(mail.spam(100)) == [False, False]
    )

    junked = site.json("history", "--verdict", "spam", "--since", "1h")
    assert [record["message_id"] for record in junked] == [mail.headers(invoice)["Message-ID"]] * 2
    site.run("undo", "--import", site.json("lessons", "--label", "spam")[-1]["import"], "--yes")
    site.run("resume")
    eventually(lambda: not any(daemon.metric("paused") for daemon in daemons))
    assert [daemon.score(invoice) for daemon in daemons] == [before, before]
    assert tagged(mail.spam(100)) == [True, True]
    assert daemons[0].report(mail.attached(invoice), "ham").startswith("250")
