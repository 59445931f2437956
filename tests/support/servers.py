"""Private copies of Postfix and Dovecot on loopback, quick to start. mail_site.py has a whole site."""

import imaplib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import trustme

from tests.support.processes import eventually, free_port, listens

DEPLOY = Path(__file__).parents[2] / "deploy"
PASSWORD = "open-sesame"

_POSTFIX_SERVICES = """
smtp inet n - n - - smtpd
submission inet n - n - - smtpd
  -o smtpd_tls_security_level=encrypt
  -o smtpd_sasl_auth_enable=yes
  -o smtpd_sasl_type=dovecot
  -o smtpd_sasl_path=private/auth
  -o smtpd_relay_restrictions=permit_sasl_authenticated,reject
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

_DOVECOT_SETTINGS = {
    "2.3": """
disable_plaintext_auth = no
mail_location = {mailboxes}:~/mail
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/mail/%u allow_all_users=yes
}}
protocol lmtp {{
  mail_plugins = sieve
}}
plugin {{
  sieve_global_extensions = +special-use
  sieve_before = {folder}/mail/before.sieve
}}
""",
    "2.4": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
auth_allow_cleartext = yes
mail_driver = {mailboxes}
mail_path = ~/mail
passdb static {{
  password = {password}
}}
userdb static {{
  allow_all_users = yes
  fields {{
    uid = nobody
    gid = nogroup
    home = {folder}/mail/%{{user}}
  }}
}}
protocol lmtp {{
  mail_plugins = sieve
}}
sieve_global_extensions = special-use
sieve_script junk {{
  type = before
  path = {folder}/mail/before.sieve
}}
""",
}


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

    def start(self, daemon, *steps, main="", ports=None):
        """Each step is an argument for deploy/postfix/setup, or a file there that goes into main.cf."""
        folder = self.folder
        listeners = {10025: "smtp", 10027: "feedback", 10029: "milter"}
        ports = (
            {usual: daemon.ports.get(name) or free_port() for usual, name in listeners.items()}
            | {10026: self.back, 10031: free_port()}
            | (ports or {})
        )
        files = "".join(
            (DEPLOY / "postfix" / step).read_text() for step in steps if step.endswith(".main.cf")
        )

        for name in "etc", "queue", "data":
            (folder / name).mkdir()
        shutil.chown(folder / "data", "postfix")
        self.authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
            folder / "tls.pem"
        )
        (folder / "etc/master.cf").write_text(_POSTFIX_SERVICES)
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
{files}
""")
        for step in steps:
            if not step.endswith(".main.cf"):
                environment = os.environ | {"MAIL_CONFIG": str(folder / "etc")}
                subprocess.run(
                    [DEPLOY / "postfix/setup", step], env=environment, check=True, capture_output=True
                )
        master = with_ports((folder / "etc/master.cf").read_text(), ports)
        master = re.sub(r"(?m)^smtp(?= +inet)", f"127.0.0.1:{self.port}", master)
        master = re.sub(r"(?m)^submission", f"127.0.0.1:{self.submission}", master)
        master = re.sub(r"(?m)^(\S+ +(?:inet|unix) +\S +\S +)y", r"\1n", master)  # no chroot
        (folder / "etc/master.cf").write_text(master)
        # Only the lines from deploy/ have the usual ports.
        own, _, shipped = (folder / "etc/main.cf").read_text().partition("in_flow_delay = 0")
        (folder / "etc/main.cf").write_text(f"{own}in_flow_delay = 0{with_ports(shipped, ports)}\n{main}\n")
        os.utime(folder / "etc/main.cf", (0, 0))  # Or Postfix waits for it to settle.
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

    def start(self, daemon=None, auth_socket=None, mailboxes="maildir", sieve="junk.sieve", more=""):
        """It files spam in Junk. It reports no moves to `daemon`; a MailSite does."""
        folder = self.folder
        (folder / "mail").mkdir()
        shutil.copy(DEPLOY / "dovecot" / sieve, folder / "mail/before.sieve")
        shutil.chown(folder / "mail", "nobody", "nogroup")
        version = subprocess.check_output(["dovecot", "--version"], text=True)[:3]
        own = _DOVECOT_SETTINGS[version].format(folder=folder, mailboxes=mailboxes, password=PASSWORD)
        postfix = (
            f"service auth {{\n unix_listener {auth_socket} {{\n mode = 0666\n }}\n}}" if auth_socket else ""
        )
        (folder / "dovecot.conf").write_text(f"""{own}
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
postmaster_address = postmaster@example.org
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
{more}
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
