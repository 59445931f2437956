"""A next hop that takes everything and keeps nothing, in a process of its own."""

import multiprocessing
import select
import socket
from contextlib import contextmanager, suppress

_REPLIES = {
    b"EHLO": b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n",
    b"DATA": b"354 go\r\n",
    b"QUIT": b"221 bye\r\n",
}


def _serve(listener):
    poll, sockets, tails = select.epoll(), {}, {}  # tails: the last bytes of each message being received
    poll.register(listener, select.EPOLLIN)
    buffer = memoryview(bytearray(1 << 20))
    while True:
        for descriptor, _ in poll.poll():
            if descriptor == listener.fileno():
                sock = listener.accept()[0]
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                sockets[sock.fileno()] = sock
                poll.register(sock, select.EPOLLIN)
                sock.send(b"220 sink\r\n")
                continue
            sock, size = sockets[descriptor], 0
            with suppress(OSError):
                size = sock.recv_into(buffer)
                if descriptor in tails:
                    tails[descriptor] = (tails[descriptor] + buffer[max(0, size - 5) : size])[-5:]
                    if tails[descriptor] == b"\r\n.\r\n":
                        del tails[descriptor]
                        sock.send(b"250 ok\r\n")
                elif lines := bytes(buffer[:size]).splitlines():
                    if lines[-1] == b"DATA":
                        tails[descriptor] = b"\r\n"
                    sock.send(b"".join([_REPLIES.get(line[:4], b"250 ok\r\n") for line in lines]))
            if not size:
                tails.pop(descriptor, None)
                sockets.pop(descriptor).close()


@contextmanager
def sink():
    """Yields its port and process ID."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(listener,), daemon=True)
        process.start()
        try:
            yield listener.getsockname()[1], process.pid
        finally:
            process.terminate()
            process.join()
