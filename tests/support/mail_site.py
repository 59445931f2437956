"""A whole mail site: Debian's Postfix and Dovecot with settings of their own, to which the docs add filterd.

mail_site.start()                                  # The `mail_site` fixture is trained, and not yet started.
mail_site.follow("arrangements.md", "Postfix milter")
mail_site.follow("dovecot.md", "Set it up")
mail_site.receive(raw)
[copy] = mail_site.wait_for("Junk")
mail_site.move("Junk", "INBOX")
assert mail_site.lessons() == [(ALICE, "ham")]
"""

import base64
import imaplib
import json
import re
import shlex
import shutil
import ssl
import sys
import tomllib
from contextlib import ExitStack, closing

import trustme

from tests.support import manual
from tests.support.host import CHECKOUT, NAME
from tests.support.other_milter import OtherMilter
from tests.support.processes import TOKEN, _toml, eventually
from tests.support.servers import PASSWORD
from tests.support.smtp import Client, Sink

ALICE, BOB, HELP_DESK = "alice@example.org", "bob@example.org", "help@example.org"
OUTSIDER = "192.0.2.5"  # On the host's own loopback.
OWN_SETTINGS = CHECKOUT / "tests/support/site"
CONFIG = "/etc/filterd/filterd.toml"
LOGS = {name: f"/var/log/{name}.log" for name in ("postfix", "dovecot", "filterd")}


class MailSite:
    """It takes mail for ALICE, BOB and HELP_DESK. Their Maildirs are /var/vmail/ADDRESS/Maildir.

    Mail to other domains ends in `outside.deliveries`. tests/support/site/ has the site's own settings.
    """

    def __init__(self, host):
        self.host, self._stack, self._authority = host, ExitStack(), trustme.CA()
        self.dovecot_version = host.run("dovecot --version")[:3]
        with host.network():
            self.outside = self._stack.enter_context(closing(Sink(2525)))
            self.other_milter = self._stack.enter_context(closing(OtherMilter(11332)))

    # --- Setting it up

    def install_filterd(self, state=None):
        """As systemd/install would, from the code under test. `state` is a state folder to begin with."""
        host = self.host
        host.run("rm -rf /etc/filterd /var/lib/filterd")
        host.write(CONFIG, (CHECKOUT / "deploy/filterd.toml").read_text())
        host.write("/etc/filterd/secrets.env", f"FILTERD_API_TOKEN='{TOKEN}'\n")
        environment = f"FILTERD_API_TOKEN={TOKEN} FILTERD_WORKERS=1 PYTHONPATH='{CHECKOUT}'"
        host.write("/run/bin/filterd", f'#!/bin/sh\n{environment} exec {sys.executable} -B -m filterd "$@"\n')
        host.path("/run/bin/filterd").chmod(0o755)
        if state:
            shutil.copytree(state, host.path("/var/lib/filterd"))
        else:
            host.path("/var/lib/filterd").mkdir()

    def start(self, users="virtual", postscreen=True, own_sieve=True, before=""):
        """Start Postfix and Dovecot. `users` may be "local", and `before` is shell lines to run first."""
        host, certificate = self.host, self._authority.issue_cert("localhost")
        host.write("/run/site/cert.pem", certificate.cert_chain_pems[0].bytes().decode())
        host.write("/run/site/key.pem", certificate.private_key_pem.bytes().decode())
        shutil.copytree(OWN_SETTINGS, host.path("/run/site"), dirs_exist_ok=True)
        host.run(
            f"users={users} postscreen={postscreen} own_sieve={own_sieve} version={self.dovecot_version}\n"
            f"password={PASSWORD} name={NAME} outsider={OUTSIDER}\n. /run/site/set-up\n{before}"
        )
        self._start_servers()
        eventually(lambda: self._listens(25) and self._listens(143))
        return self

    def _start_servers(self):
        self.host.run("(dovecot; /usr/lib/postfix/sbin/master -w) >/dev/null 2>&1")

    def follow(self, page, heading):
        """Do as the code blocks under that heading say: run shell lines, and apply filterd's settings."""
        for language, text in manual.blocks(page, heading):
            if language == "toml":
                self.configure(**tomllib.loads(text))
            else:
                assert language == "sh"
                self.run(text)

    def run(self, script, **options):
        """Run shell lines. If they reload a server, wait until it has its new settings."""
        marks = {"postfix": "reload -- version", "dovecot": "SIGHUP received"}
        asked = {"postfix": script.count("postfix reload"), "dovecot": script.count("doveadm reload")}
        wanted = {name: self.log(name).count(marks[name]) + count for name, count in asked.items() if count}
        out = self.host.run(script, **options)
        eventually(lambda: all(self.log(name).count(marks[name]) >= count for name, count in wanted.items()))
        return out

    def configure(self, **settings):
        """Change filterd's settings, and start it anew. None removes a setting."""
        settings = tomllib.loads(self.host.path(CONFIG).read_text()) | settings
        lines = (f"{key} = {_toml(value)}\n" for key, value in settings.items() if value is not None)
        self.host.write(CONFIG, "".join(lines))
        self.stop_filterd()
        self.start_filterd()

    def start_filterd(self):
        starts = self.log("filterd").count("ready ")
        self.host.run(f"filterd serve >>{LOGS['filterd']} 2>&1 & echo $! >/run/filterd.pid")
        eventually(lambda: self.log("filterd").count("ready ") > starts, 60)

    def stop_filterd(self):
        if (file := self.host.path("/run/filterd.pid")).exists():
            pid = int(file.read_text())
            self.host.run(f"kill {pid}; rm /run/filterd.pid")
            eventually(lambda: not self.host.path(f"/proc/{pid}").exists())

    # --- Sending

    def receive(self, raw, to=ALICE, sender="someone@example.net"):
        """Mail from outside, on port 25. Returns Postfix's last reply."""
        with self.host.network(), Client(25, source=OUTSIDER) as client:
            return client.send(raw, to, sender)

    def submit(self, raw, to, sender=ALICE, login=ALICE):
        """Mail from a user, on port 587."""
        context = ssl.create_default_context()
        self._authority.configure_trust(context)
        with self.host.network(), Client(587) as client:
            client.start_tls(context)
            if login:
                secret = base64.b64encode(f"\0{login}\0{PASSWORD}".encode())
                assert client.say(b"AUTH PLAIN " + secret).startswith("235")
            return client.send(raw, to, sender)

    # --- Mailboxes

    def imap(self, user=ALICE):
        with self.host.network():
            client = imaplib.IMAP4("127.0.0.1", timeout=60)
        client.login(user, PASSWORD)
        return client

    def messages(self, folder, user=ALICE):
        with self.imap(user) as imap:
            status, [count] = imap.select(imap_name(folder), readonly=True)
            if status != "OK" or count == b"0":
                return []
            return [part[1] for part in imap.fetch("1:*", "BODY.PEEK[]")[1] if isinstance(part, tuple)]

    def wait_for(self, folder, count=1, user=ALICE):
        """The folder's messages, once Postfix has nothing left to deliver. There must be `count`."""
        self.wait_for_empty_queue()
        found = self.messages(folder, user)
        assert len(found) == count, f"{folder} has {len(found)} messages"
        return found

    def wait_for_empty_queue(self):
        # Twice, since a message may pass from one folder of the queue to another while they are read.
        eventually(lambda: not self.queued() and not self.queued())

    def queued(self):
        folders = (self.host.path(f"/var/spool/postfix/{name}") for name in _QUEUES)
        return [file for folder in folders for file in folder.rglob("*") if file.is_file()]

    def move(self, source, target, user=ALICE, which="*"):
        """Move the newest message, or those of an IMAP sequence set. The target is made if need be."""
        with self.imap(user) as imap:
            imap.create(imap_name(target))
            assert imap.select(imap_name(source))[0] == "OK"
            assert imap.xatom("MOVE", which, imap_name(target))[0] == "OK"

    def append(self, folder, *raws, user=ALICE):
        with self.imap(user) as imap:
            imap.create(imap_name(folder))
            for raw in raws:
                assert imap.append(imap_name(folder), None, None, raw)[0] == "OK"

    # --- Asking filterd

    def json(self, *args, stdin=b""):
        out = self.host.run(shlex.join(["filterd", *map(str, args), "--json"]), stdin=stdin)
        return [json.loads(line) for line in out.splitlines()]

    def lessons(self):
        """Who has taught what, among users."""
        return sorted((one["reporter"], one["label"]) for one in self.json("lessons", "--source", "user"))

    def log(self, name):
        """Of "postfix", "dovecot" or "filterd"."""
        file = self.host.path(LOGS[name])
        return file.read_text(errors="replace") if file.exists() else ""

    def complaints(self):
        """What Postfix and Dovecot have logged as a fault."""
        return re.findall(
            r"(?m)^.*\b(?:warning|error|fatal|panic|Error|Fatal|Panic): .*|^.*status=(?:bounced|deferred).*",
            self.log("postfix") + self.log("dovecot"),
        )

    def _listens(self, port):
        # Connecting would leave a line in the log.
        return f":{port:04X} 00000000:0000 0A" in self.host.path("/proc/1/net/tcp").read_text()

    def close(self):
        for name in LOGS:
            print(f"--- {name}\n{self.log(name)[-8000:]}")
        self._stack.close()


_QUEUES = ("maildrop", "incoming", "active", "deferred")


def imap_name(folder):
    """Quoted, and in modified UTF-7 (RFC 3501, section 5.1.3)."""

    def encode(run):
        return "&" + base64.b64encode(run[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"

    name = re.sub(r"[^ -~]+", encode, folder.replace("&", "&-"))
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
