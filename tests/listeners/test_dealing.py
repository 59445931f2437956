"""Connections that stay open are spread evenly over the workers."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path

from tests.support import mail
from tests.support.processes import eventually, is_running


def held_by_each(daemon):
    """How many open connections to the proxy each worker has."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    port = f":{daemon.ports['smtp']:04X}"
    ours = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(port) and row[3] == "01"}
    return [
        sum(os.path.realpath(file).rpartition("/")[2] in ours for file in Path(f"/proc/{pid}/fd").iterdir())
        for pid in daemon.workers
    ]


def test_each_worker_gets_its_share_and_so_does_one_that_was_replaced(site, sink):
    daemon = site.serve("--workers", "3")
    with ExitStack() as stack:
        clients = []
        for share in range(1, 7):
            clients += [stack.enter_context(daemon.connect()) for _ in range(3)]
            eventually(lambda: held_by_each(daemon) == [share] * 3, 5)  # noqa: B023
        assert all(client.send(mail.ham(100)).startswith("250") for client in clients)
        assert all(b"([127.0.0.1])" in delivery.raw for delivery in sink.deliveries)

        os.kill(killed := daemon.workers[0], signal.SIGKILL)
        eventually(lambda: not is_running(killed) and daemon.metric("worker_restarts_total") == 1)
        eventually(lambda: daemon.metric("workers") == 3)
        assert all(stack.enter_context(daemon.connect()).send(mail.ham(101))[:3] == "250" for _ in range(6))
        eventually(lambda: held_by_each(daemon) == [6] * 3, 5)
