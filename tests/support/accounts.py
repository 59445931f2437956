"""Sockets that belong to another account. The tests run as root."""

import codecs
import os
import socket
from contextlib import contextmanager


@contextmanager
def acting_as(uid):
    codecs.lookup("idna")  # Connecting loads this codec, which the account may not be able to read.
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def socket_of(uid, family):
    with acting_as(uid):
        return socket.socket(family)
