"""The daemon's memory under many connections, large messages and a long run, with two workers.

python -m benchmarks.memory CORPORA [--messages 500000]
"""

import argparse
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.rig import load, mail, usage
from benchmarks.rig.sink import sink
from filterd.daemon.sockets import allow_many_files
from tests.support.processes import Site
from tests.support.smtp import stuffed


def at_once(daemon, clients, raw):
    """Every client is inside DATA before any sends its message."""
    together, wire = threading.Barrier(clients), stuffed(raw)

    def send(_):
        with daemon.connect() as client:
            reply = client.begin()
            together.wait(120)
            if reply.startswith("354"):
                client.socket.sendall(wire)
                reply = client.reply()
            return reply[:3]

    with ThreadPoolExecutor(clients) as threads:
        replies = Counter(threads.map(send, range(clients)))
    peak = max(usage.megabytes(pid, measure="VmHWM") for pid in daemon.workers)
    print(
        f"{clients:,} messages of {len(raw):,} bytes at once: {dict(replies)}; a worker's peak {peak:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", help="a folder that holds spamassassin/index")
    parser.add_argument("--messages", type=int, default=500_000)
    options = parser.parse_args()
    allow_many_files()
    pairs = mail.read(options.corpora, "spamassassin")
    with (
        tempfile.TemporaryDirectory() as folder,
        sink() as (port, _),
        closing(Site(Path(folder), relay=f"127.0.0.1:{port}", workers=2)) as site,
    ):
        site.run("train", "--index", mail.write_index(Path(folder, "taught"), pairs[: mail.TAUGHT]))
        daemon, protocol = site.serve(), load.smtp()
        print(
            f"at rest: a worker's peak {max(usage.megabytes(p, measure='VmHWM') for p in daemon.workers):.0f} MB"
        )
        for tenth in range(1, 11):
            steps = [protocol.steps(raw, f"user{tenth}.{n}@example.org") for n, (_, raw) in enumerate(pairs)]
            load.run(
                daemon.ports["smtp"],
                protocol,
                steps,
                connections=16,
                reuse=tenth % 2,
                count=options.messages // 10,
            )
            pss, redis = (
                usage.megabytes(daemon.process.pid, *daemon.processes),
                daemon.metric("redis_used_bytes") / 2**20,
            )
            print(
                f"after {tenth * options.messages // 10:9,} messages: daemon {pss:.0f} MB (PSS), Redis {redis:.0f} MB",
                flush=True,
            )
        at_once(daemon, 1000, mail.with_attachment(pairs[0][1], 100_000, 1))
        at_once(daemon, 20, mail.with_attachment(pairs[0][1], 46_000_000, 1))


if __name__ == "__main__":
    main()
