"""A load generator that costs little: every byte is prepared beforehand, and one epoll loop sends it.

A conversation is a list of steps. Each step is bytes to send, and a pattern that the whole answer must
match before the next is sent. Anything else stalls, and the run fails.
"""

import itertools
import re
import select
import socket
import struct
import time
from dataclasses import dataclass, field

from filterd.listeners.milter import packet
from tests.support.clients import OPTIONS, milter_message
from tests.support.processes import TOKEN
from tests.support.smtp import stuffed

STALL_SECONDS = 60
USER = "alice@example.org"


def _ends(pattern):
    return re.compile(rb"(?s).*" + pattern).fullmatch


_OK, _GO_AHEAD = _ends(rb"(?<![^\n])250 [^\n]*\n"), _ends(rb"(?<![^\n])354 [^\n]*\n")


@dataclass
class Protocol:
    """`opening` and `closing` are the steps around the messages of a connection."""

    steps: object
    opening: list = field(default_factory=list)
    closing: list = field(default_factory=list)


def smtp(pipelined=True):
    """Here and for the milter, `user` may be several, with spaces between."""

    def steps(raw, user=USER, sender="someone@example.net"):
        envelope = [
            f"MAIL FROM:<{sender}>\r\n".encode(),
            *(f"RCPT TO:<{to}>\r\n".encode() for to in user.split()),
        ]
        start = [(b"".join(envelope) + b"DATA\r\n", _GO_AHEAD)]
        in_turn = [*((line, _OK) for line in envelope), (b"DATA\r\n", _GO_AHEAD)]
        return [*(start if pipelined else in_turn), (stuffed(raw), _OK)]

    opening = [(b"", _ends(rb"220 [^\n]*\n")), (b"EHLO load.example\r\n", _OK)]
    return Protocol(steps, opening, [(b"QUIT\r\n", _ends(rb"221 [^\n]*\n"))])


def http(path, status="200"):
    done = re.compile(rb"(?s)HTTP/1.[01] (?:%s.*\}\n?|204.*\r\n\r\n)" % status.encode()).fullmatch

    def steps(raw, user=USER):
        head = f"POST {path.format(user=user)} HTTP/1.1\r\nHost: load\r\nAuthorization: Bearer {TOKEN}\r\n"
        return [(f"{head}Content-Length: {len(raw)}\r\n\r\n".encode() + raw, done)]

    return Protocol(steps)


def spamd():
    def steps(raw, user=USER):
        head = f"CHECK SPAMC/1.5\r\nUser: {user}\r\nContent-length: {len(raw)}\r\n\r\n"
        return [(head.encode() + raw, _ends(rb"EX_OK\r\n.*\r\n\r\n"))]

    return Protocol(steps)


def milter():
    """Both milters ask to be spared every reply but the last."""
    connect = packet(b"C", b"load.example\x004" + struct.pack("!H", 25) + b"192.0.2.1\0")
    verdict = _ends(rb"\0\0\0\x01[ac]")

    def steps(raw, user=USER):
        return [(connect + milter_message(raw, user), verdict)]

    return Protocol(steps, [(OPTIONS, re.compile(rb"(?s)\0\0\0.O.{12,}").fullmatch)], [(packet(b"Q"), None)])


@dataclass
class Outcome:
    seconds: float
    cpu: float
    latencies: list

    @property
    def rate(self):
        return len(self.latencies) / self.seconds

    @property
    def p99(self):
        return sorted(self.latencies)[len(self.latencies) * 99 // 100]


def run(
    port, protocol, conversations, *, connections, reuse, seconds=None, count=None, rate=None, until=None
):
    """Send for that long, that many, or until that is true.

    With `rate`, messages start on a fixed beat, and any wait counts.
    """
    poll, active, latencies = select.epoll(), {}, []
    started, cpu = time.perf_counter(), time.process_time()
    work = enumerate(itertools.islice(itertools.cycle(conversations), count))
    idle = [None] * connections  # each is an open socket, or None

    def talk(sock, steps, due):
        """Yields its socket, and then each time that it waits for it."""
        if not sock:
            sock = socket.create_connection(("127.0.0.1", port))
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            poll.register(sock, select.EPOLLIN)
            steps = protocol.opening + steps
        yield sock
        for data, is_whole in steps if reuse else steps + protocol.closing:
            sent = sock.send(data) if data else 0
            while sent < len(data):
                poll.modify(sock, select.EPOLLOUT)
                yield
                sent += sock.send(memoryview(data)[sent:])
                poll.modify(sock, select.EPOLLIN)
            answer = b""
            while is_whole and not (answer and is_whole(answer)):
                yield
                if not (more := sock.recv(65536)):
                    raise RuntimeError(f"port {port} closed after {answer[-200:]!r}")
                answer += more
        latencies.append(time.perf_counter() - due)
        del active[sock.fileno()]
        idle.append(sock if reuse else sock.close())

    upcoming = next(work)
    while upcoming or active:
        now, wait = time.perf_counter(), STALL_SECONDS
        while upcoming and idle:
            due = started + upcoming[0] / rate if rate else now
            if due > now:
                wait = due - now
                break
            talker = talk(idle.pop(0), upcoming[1], due)
            active[next(talker).fileno()] = talker
            next(talker, None)
            is_over = until() if until else seconds and now - started >= seconds
            upcoming = None if is_over else next(work, None)
        # epoll counts in milliseconds, which is too coarse for the beat.
        if wait < STALL_SECONDS:
            select.select([poll], [], [], wait)
        events = poll.poll(wait if wait == STALL_SECONDS else 0)
        if not events and wait == STALL_SECONDS:
            raise RuntimeError(f"port {port} gave no proper answer")
        for descriptor, _ in events:
            next(active[descriptor], None)
    elapsed = time.perf_counter() - started
    for sock in filter(None, idle):
        sock.close()
    return Outcome(elapsed, time.process_time() - cpu, latencies)
