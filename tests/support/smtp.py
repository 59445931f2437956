"""An SMTP client and a next hop that work on raw bytes, so that tests see exactly what is on the wire."""

import re
import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass


def stuffed(raw):
    return re.sub(rb"(?:\A|(?<=\r\n))\.", b"..", raw) + b".\r\n"


class Client:
    def __init__(self, port, hello="EHLO", source="127.0.0.1", preamble=b""):
        self.socket = socket.create_connection(("127.0.0.1", port), 60, (source, 0))
        self.file = self.socket.makefile("rb")
        self.socket.sendall(preamble)
        self.greeting = self.reply()
        self.extensions = self.say(f"{hello} client.example") if hello and self.greeting[:3] == "220" else ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.file.close()
        self.socket.close()

    def reply(self):
        """Empty once the server has closed."""
        lines = [self.file.readline()]
        while lines[-1][3:4] == b"-":
            lines.append(self.file.readline())
        return b"".join(lines).decode().rstrip()

    def say(self, line):
        self.socket.sendall((line if isinstance(line, bytes) else line.encode()) + b"\r\n")
        return self.reply()

    def begin(self, to="alice@example.org", sender="someone@example.net"):
        """Up to the 354, or the first refusal."""
        recipients = [to] if isinstance(to, str) else to
        for line in f"MAIL FROM:<{sender}>", *(f"RCPT TO:<{one}>" for one in recipients), "DATA":
            if (reply := self.say(line))[:1] not in ("2", "3"):
                break
        return reply

    def finish(self, raw):
        self.socket.sendall(stuffed(raw))
        return self.reply()

    def send(self, raw, to="alice@example.org", sender="someone@example.net"):
        reply = self.begin(to, sender)
        return self.finish(raw) if reply.startswith("354") else reply

    def start_tls(self, context):
        assert self.say("STARTTLS").startswith("220")
        self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self.file = self.socket.makefile("rb")
        self.extensions = self.say("EHLO client.example")


@dataclass
class Delivery:
    commands: list
    wire: bytes

    @property
    def raw(self):
        return re.sub(rb"(?m)^\.", b"", self.wire)

    @property
    def recipients(self):
        return [line[9 : line.index(b">")].decode() for line in self.commands if line[:4].upper() == b"RCPT"]


class Sink(socketserver.ThreadingTCPServer):
    """Set `answer` to change a reply. It gets each command, b"" for the greeting and b"." for the end
    of a message, and returns the reply, None for the usual one, or CUT to close the connection."""

    CUT = object()
    daemon_threads = allow_reuse_address = True
    request_queue_size = 2048

    def __init__(self, port=0, tls=None):
        super().__init__(("127.0.0.1", port), _Session)
        self.port, self.tls = self.server_address[1], tls
        self.address = f"127.0.0.1:{self.port}"
        self.extensions = ["PIPELINING", "8BITMIME", "SMTPUTF8", "DSN", "XFORWARD NAME ADDR PROTO HELO"]
        self.deliveries, self.connections = [], []
        self.answer = lambda line: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def hang_up(self):
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.shutdown()
        self.server_close()
        self.hang_up()

    def handle_error(self, request, client_address):
        pass  # Tests cut connections on purpose.


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def reply(self, line, usual):
        answer = self.server.answer(line)
        if answer is Sink.CUT:
            raise ConnectionAbortedError
        self.connection.sendall((answer or usual).encode() + b"\r\n")
        return (answer or usual)[0] in "23"

    def handle(self):
        sink, commands, lmtp = self.server, [], False
        sink.connections.append(self.connection)
        self.reply(b"", "220 sink")
        while line := self.rfile.readline().rstrip(b"\r\n"):
            verb = line.split()[0].upper()
            if verb in (b"EHLO", b"LHLO"):
                lmtp = verb == b"LHLO"
                offered = ["sink", *sink.extensions, *(["STARTTLS"] if sink.tls else [])]
                self.reply(line, "".join(f"250-{word}\r\n" for word in offered) + "250 HELP")
            elif verb == b"STARTTLS":
                self.reply(line, "220 go")
                self.connection = sink.tls.wrap_socket(self.connection, server_side=True)
                self.rfile = self.connection.makefile("rb")
            elif verb == b"DATA":
                if self.reply(
                    line,
                    "354 go" if any(c.upper().startswith(b"RCPT") for c in commands) else "554 no recipients",
                ):
                    self.receive(commands, lmtp)
                    commands = []
            elif verb == b"QUIT":
                return
            elif self.reply(line, "250 ok"):
                commands = [] if verb == b"RSET" else [*commands, line]

    def receive(self, commands, lmtp):
        lines = []
        # As lax as the worst servers, which take a dot after a bare LF for the end.
        while (line := self.rfile.readline()).rstrip(b"\r\n") != b".":
            if not line:
                raise ConnectionAbortedError
            lines.append(line)
        self.server.deliveries.append(delivery := Delivery(commands, b"".join(lines)))
        for _ in delivery.recipients if lmtp else range(1):
            self.reply(b".", "250 2.0.0 queued as 42")
