"""The milter that a site has before filterd comes."""

import socketserver
import struct
import threading

from filterd.listeners.milter import packet


class OtherMilter(socketserver.ThreadingTCPServer):
    """It refuses senders at blocked.example, adds `X-Other-Milter`, and calls "otherspam" in a body spam."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", port), _Session)
        self.senders = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        body = b""
        while length := self.rfile.read(4):
            data = self.rfile.read(int.from_bytes(length))
            command, data, reply = data[:1], data[1:], packet(b"c")
            if command == b"O":
                reply = packet(b"O", data[:4] + struct.pack("!II", 1, 0))  # It may add headers.
            elif command == b"M":
                body, sender = b"", data.split(b"\0")[0].decode().strip("<>")
                self.server.senders.append(sender)
                if sender.endswith("@blocked.example"):
                    reply = packet(b"r")
            elif command == b"B":
                body += data
            elif command == b"E":
                verdict = packet(b"h", b"X-Spam\0Yes\0") if b"otherspam" in body else b""
                reply = packet(b"h", b"X-Other-Milter\0seen\0") + verdict + reply
            elif command in b"DAQK":
                continue
            self.wfile.write(reply)
