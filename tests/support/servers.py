"""Private copies of Postfix and Dovecot on loopback, running the files in deploy/."""

import imaplib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import trustme

from tests.support.processes import TOKEN, eventually, free_port, listens

DEPLOY = Path(__file__).parents[2] / "deploy"
PASSWORD = "open-sesame"

_POSTFIX_SERVICES = """
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
relay unix - - n - - smtp
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


def open_folder():
    """Servers that drop root cannot reach pytest's own folders."""
    folder = Path(tempfile.mkdtemp(prefix="filterd-test-"))
    folder.chmod(0o755)
    return folder


def with_ports(text, ports):
    return re.sub(r"(?<=:)1[01]\d\d\d\b", lambda found: str(ports.get(int(found[0]), found[0])), text)


class Postfix:
    """Takes mail for example.org, and sends all mail on to the sink. It never looks anything up in DNS."""

    def __init__(self, sink):
        self.folder, self._sink = open_folder(), sink
        self.port, self.submission, self.back = free_port(), free_port(), free_port()
        self.authority = trustme.CA()
        self.auth_socket = self.folder / "queue/private/auth"
        self._process = None

    def start(self, daemon, *snippets, main="", ports=None):
        folder = self.folder
        doors = {10025: "smtp", 10027: "feedback", 10029: "milter"}
        ports = (
            {usual: daemon.ports.get(door) for usual, door in doors.items()}
            | {10026: self.back}
            | (ports or {})
        )
        text = {"main.cf": "", "master.cf": ""}
        for name in snippets:
            text[name.partition(".")[2]] += with_ports((DEPLOY / "postfix" / name).read_text(), ports)
        master = text["master.cf"]
        if not re.search(r"(?m)^smtp +inet", master):
            master += "smtp inet n - n - - smtpd\n"
        master = re.sub(r"(?m)^smtp(?= +inet)", f"127.0.0.1:{self.port}", master)
        master = re.sub(r"(?m)^submission", f"127.0.0.1:{self.submission}", master)
        master = re.sub(r"(?m)^(\S+ +(?:inet|unix) +\S +\S +)y", r"\1n", master)  # no chroot

        for name in "etc", "queue", "data":
            (folder / name).mkdir()
        shutil.chown(folder / "data", "postfix")
        self.authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
            folder / "tls.pem"
        )
        (folder / "etc/master.cf").write_text(_POSTFIX_SERVICES + master)
        (folder / "etc/main.cf").write_text(f"""
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
mynetworks = 127.0.0.9
relay_domains = example.org
relayhost = [127.0.0.1]:{self._sink.port}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_tls_chain_files = {folder}/tls.pem
alias_maps =
notify_classes =
in_flow_delay = 0
{text["main.cf"]}
{main}
""")
        # This makes the folders of the queue.
        subprocess.run(["postfix", "-c", folder / "etc", "check"], check=True)
        daemons = subprocess.check_output(
            ["postconf", "-c", folder / "etc", "-h", "daemon_directory"], text=True
        )
        self._process = subprocess.Popen([f"{daemons.strip()}/master", "-c", folder / "etc"])
        eventually(lambda: listens(self.port))
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def close(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
            print(self.log)
        shutil.rmtree(self.folder, ignore_errors=True)


class Dovecot:
    """Any user can log in with PASSWORD."""

    def __init__(self):
        self.folder, self.imap, self.lmtp = open_folder(), free_port(), free_port()
        self._process = None

    def start(self, daemon, auth_socket=None, mailboxes="maildir", sieve="junk.sieve"):
        folder, scripts = self.folder, self.folder / "filterd"
        shutil.copytree(DEPLOY / "dovecot", scripts)
        for file in scripts.iterdir():
            text = with_ports(file.read_text(), {10028: daemon.ports["http"]}).replace(
                "/junk.sieve", f"/{sieve}"
            )
            file.write_text(text.replace("/etc/dovecot/filterd", str(scripts)))
        (scripts / "token").write_text(f"Authorization: Bearer {TOKEN}\n")
        (folder / "mail").mkdir()
        for path in folder / "mail", scripts, *scripts.iterdir():
            shutil.chown(path, "nobody", "nogroup")
        postfix = (
            f"service auth {{\n unix_listener {auth_socket} {{\n mode = 0666\n }}\n}}" if auth_socket else ""
        )
        (folder / "dovecot.conf").write_text(f"""
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
disable_plaintext_auth = no
mail_location = {mailboxes}:~/mail
postmaster_address = postmaster@example.org
passdb {{
  driver = static
  args = password={PASSWORD}
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/mail/%u allow_all_users=yes
}}
namespace inbox {{
  inbox = yes
  mailbox Junk {{
    auto = create
  }}
  mailbox Trash {{
    auto = create
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {self.imap}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {self.lmtp}
  }}
}}
{postfix}
!include {scripts}/filterd.conf
""")
        self._process = subprocess.Popen(["dovecot", "-F", "-c", folder / "dovecot.conf"])
        eventually(lambda: listens(self.imap) and listens(self.lmtp))
        return self

    def login(self, user):
        client = imaplib.IMAP4("127.0.0.1", self.imap)
        client.login(user, PASSWORD)
        return client

    def doveadm(self, *args):
        return subprocess.check_output(
            ["doveadm", "-c", self.folder / "dovecot.conf", *map(str, args)], text=True
        )

    def close(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
            print((self.folder / "log").read_text())
        shutil.rmtree(self.folder, ignore_errors=True)
