"""docs/senders.md with real verifiers in front of a real Postfix. The test host's network is only loopback."""

import base64
import subprocess

import dkim
import pytest

from tests.app.test_senders import sent_by
from tests.pipelines.test_arrangements import connect
from tests.support import mail
from tests.support.mail_site import ALICE, OUTSIDER
from tests.support.processes import eventually

PAGE = "senders.md"
SUPPLIER, SHOP, BANK, TWIN = (
    "sales@supplier.example",
    "news@shop.example",
    "info@bank.example",
    "info@bannk.example",
)
FORGED = b"Authentication-Results: mx.example.org; dmarc=pass header.from=bank.example\r\n"
FORGED += b'authentication-results:\r\n\t(ours) "MX.example.org" 1; spf=pass smtp.mailfrom=bank.example\r\n'
FORGED += (
    b"Received-SPF: pass (mx.example.org: domain of info@bank.example) envelope-from=info@bank.example\r\n"
)
# In place of systemd, which this host does not run.
SYSTEMCTL = """#!/bin/sh
install -d -o "$(id -un "_$2" 2>/dev/null || echo "$2")" "/run/$2"
case $2 in rspamd) exec rspamd -u _rspamd -g _rspamd ;; *) exec "$2" ;; esac >/dev/null 2>&1
"""


@pytest.fixture(scope="module")
def key():
    private = subprocess.check_output(["openssl", "genrsa", "-traditional", "1024"])
    public = subprocess.check_output(["openssl", "rsa", "-pubout", "-outform", "DER"], input=private)
    return private, f"v=DKIM1; k=rsa; p={base64.b64encode(public).decode()}"


def signed(key, author, raw, **headers):
    raw = sent_by(author, raw, None, **headers)
    return dkim.sign(raw, b"s", author.partition("@")[2].encode(), key[0]) + raw


def start(mail_site, arrangement, key):
    site = mail_site.start(before="postconf -X smtpd_milters" if arrangement == "milter" else "")
    connect(site, arrangement)
    site.host.write("/run/bin/systemctl", SYSTEMCTL)
    site.run("chmod +x /run/bin/systemctl")
    records = [
        f"s._domainkey.{author.partition('@')[2]} {key[1]}\n" for author in (SUPPLIER, SHOP, BANK, TWIN)
    ]
    site.host.write("/etc/opendkim-keys", "".join(records))
    site.host.append("/etc/opendkim.conf", "TestPublicKeys /etc/opendkim-keys\n")
    return site


def serve_dns(site, key):
    """On the host's own loopback, with no server behind it."""
    lines = ["no-resolv", "no-hosts", "listen-address=127.0.0.1", "bind-interfaces", "local=/#/"]
    lines += [f'txt-record=s._domainkey.bank.example,"{key[1]}"', 'txt-record=bank.example,"v=spf1 -all"']
    site.host.write(
        "/run/dnsmasq.conf", "\n".join([*lines, 'txt-record=_dmarc.bank.example,"v=DMARC1; p=none"\n'])
    )
    site.run(
        "rm -f /etc/resolv.conf; echo nameserver 127.0.0.1 >/etc/resolv.conf; dnsmasq -C /run/dnsmasq.conf"
    )


def outcome(site, raw, sender="someone@example.net"):
    """The folder that it lands in, and the names of the findings other than the model's."""
    assert site.receive(raw, sender=sender).startswith("250")
    site.wait_for_empty_queue()
    wanted = mail.headers(raw)["Message-ID"].encode()
    [(folder, copy)] = [
        (name, copy) for name in ("INBOX", "Junk") for copy in site.messages(name) if wanted in copy
    ]
    report = mail.headers(copy)["X-Spam-Report"] or ""
    return folder, *(
        name for line in report.splitlines() if (name := line.split()[2]) not in ("BAYES", "PERSONAL")
    )


def test_the_three_stories_and_three_forgeries_with_opendkim(mail_site, key):
    site = start(mail_site, "milter", key)
    site.follow(PAGE, "OpenDKIM")
    site.configure(authserv_ids=["mx.example.org"])
    assert "FAULT    senders   Postfix keeps forged results" in site.run("filterd doctor", status=1)
    site.follow(PAGE, "Tell filterd")
    assert "ok       senders   Postfix removes forged results" in site.run("filterd doctor || true")

    question = mail.ham(200)
    assert site.submit(question, SUPPLIER).startswith("250")
    asked = mail.headers(question)["Message-ID"]
    reply = sent_by(SUPPLIER, mail.spam(101), None, In_Reply_To=asked)
    eventually(lambda: site.json("check", "-", "--user", ALICE, stdin=reply)[0]["verdict"] == "ham")
    site.run(f"filterd allow {SHOP} --user {ALICE}")
    site.run("sleep 1")  # The time that the docs allow.
    assert outcome(site, reply) == ("INBOX", "REPLY")
    assert outcome(site, signed(key, SUPPLIER, mail.spam(102))) == ("INBOX", "PROVEN", "CORRESPONDENT")
    assert outcome(site, signed(key, SHOP, mail.spam(103), In_Reply_To=asked)) == (
        "INBOX",
        "PROVEN",
        "ALLOWED",
    )

    def statement(copy):
        return mail.spam(104, copy=copy, words=400)

    assert outcome(site, signed(key, BANK, statement(0))) == ("Junk", "PROVEN")
    site.move("Junk", "INBOX")
    assert outcome(site, signed(key, BANK, statement(1))) == ("INBOX", "PROVEN", "REPUTATION")
    assert outcome(site, signed(key, BANK, statement(2)) + b"Changed\r\n") == ("Junk", "PROOF_FAILED")

    assert outcome(site, FORGED + sent_by(BANK, statement(3), None)) == ("Junk", "PROOF_FAILED")
    assert outcome(site, sent_by("eve@evil.example", mail.spam(105), None, In_Reply_To=asked)) == ("Junk",)
    assert outcome(site, signed(key, TWIN, statement(4))) == ("Junk", "PROVEN", "LOOKALIKE")
    assert "own header check" in site.receive(b"Subject: forbidden\r\n\r\nHello\r\n")


@pytest.mark.parametrize(
    ("verifiers", "arrangement"), [(["OpenDKIM", "OpenDMARC"], "after the queue"), (["Rspamd"], "milter")]
)
def test_dmarc_results_reach_filterd_and_forged_ones_do_not(mail_site, key, verifiers, arrangement):
    site = start(mail_site, arrangement, key)
    serve_dns(site, key)
    if verifiers == ["Rspamd"]:
        site.other_milter.close()  # It has Rspamd's port.
        site.host.write("/etc/rspamd/local.d/options.inc", "disable_hyperscan = true;\nlocal_addrs = [];\n")
    for heading in *verifiers, "Tell filterd":
        site.follow(PAGE, heading)
    site.run(f"filterd allow {BANK}; sleep 1")
    eventually(lambda: verifiers != ["Rspamd"] or (site._listens(11332) and site._listens(11333)), 120)
    assert outcome(site, signed(key, BANK, mail.spam(100))) == ("INBOX", "PROVEN", "ALLOWED")
    assert outcome(site, FORGED + sent_by(BANK, mail.spam(101), None), BANK) == ("Junk", "PROOF_FAILED")
    reasons = [record["findings"][1]["reason"] for record in site.json("history")]
    assert all("DMARC" in reason for reason in reasons) and f"client={OUTSIDER}" in site.log("filterd")
