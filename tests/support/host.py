"""A throwaway copy of this machine, in which a test can use the real paths and ports."""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
NAME = "mx.example.org"
_CLONE_NEWNET = 0x40000000

# Writes to /etc and /var go to memory. When its input closes, this process ends, and all others with it.
_INIT = f"""
mount -t tmpfs -o mode=755 tmpfs /run
for folder in /etc /var; do
  mkdir -p /run/layers$folder/upper /run/layers$folder/work
  mount -t overlay -o lowerdir=$folder,upperdir=/run/layers$folder/upper,workdir=/run/layers$folder/work overlay $folder
done
echo {NAME} >/proc/sys/kernel/hostname
ip link set lo up
echo ready
cat >/dev/null
exit
"""


class Host:
    """It has its own processes, /etc, /var and /run, and a network that is only loopback. /tmp is shared."""

    checkout = CHECKOUT

    def __init__(self):
        spaces = ["--mount", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._process = subprocess.Popen(
            ["unshare", *spaces, "sh", "-ec", _INIT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._process.stdout.readline() == b"ready\n", "cannot make the namespaces"
        pid = self._process.pid
        self.pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def path(self, name):
        return Path(f"/proc/{self.pid}/root{name}")

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)

    def append(self, name, text):
        with self.path(name).open("a") as file:
            file.write(text)

    def run(self, script, status=0, stdin=b""):
        """Run shell lines as root, in the checkout. Returns what they print, errors too if they are to fail."""
        enter = ["nsenter", "--target", str(self.pid), "--mount", "--net", "--uts", "--pid", "--root"]
        done = subprocess.run(
            [*enter, "sh", "-ec", f"cd '{self.checkout}'\n{script}"],
            input=stdin,
            capture_output=True,
            env={"PATH": "/run/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"},
        )
        out, err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert done.returncode == status, f"{script}\n{out}\n{err}"
        return out + err if status else out

    @contextmanager
    def network(self):
        """Sockets that this thread makes meanwhile are the host's, and stay so."""
        with Path("/proc/thread-self/ns/net").open() as ours, Path(f"/proc/{self.pid}/ns/net").open() as its:
            _enter(its)
            try:
                yield
            finally:
                _enter(ours)

    def close(self):
        self._process.communicate()


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
