"""TLS contexts from the settings."""

import ssl
from pathlib import Path

from filterd.errors import InputError


def for_server(cert: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not cert:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise InputError(f"cannot use tls_cert {cert} with tls_key {key or cert}: {error.strerror}") from None
    return context


def for_client(authorities: Path | None, setting: str = "relay_ca") -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authorities)
    except OSError as error:
        raise InputError(f"cannot use {setting} {authorities}: {error.strerror}") from None
