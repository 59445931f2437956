"""Readers for setting values. Each takes a TOML value or a string, and raises ValueError with the cause."""

import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from filterd.mail.addresses import parse_domain
from filterd.mail.envelope import Network

T = TypeVar("T")

NEXT_HOPS = "HOST:PORT, unix:PATH, lmtp://HOST:PORT, lmtp:unix:PATH or maildir:PATH"
LONGEST_SOCKET_PATH = 107  # Linux's sun_path, less its final zero


class TcpEndpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def is_fixed(self) -> bool:
        """Port 0 is whichever is free, so only the daemon knows it."""
        return self.port != 0


@dataclass(frozen=True)
class UnixEndpoint:
    path: str

    host = "localhost"  # the name that its certificate must have
    is_loopback = is_fixed = True

    def __str__(self) -> str:
        return f"unix:{self.path}"


Endpoint = TcpEndpoint | UnixEndpoint


class Relay(NamedTuple):
    protocol: str  # smtp, lmtp or maildir
    target: Endpoint | Path

    def __str__(self) -> str:
        if isinstance(self.target, TcpEndpoint):
            return f"{self.protocol}://{self.target}"
        return f"{self.protocol}:{self.target}".removeprefix("smtp:")


class ImapServer(NamedTuple):
    endpoint: TcpEndpoint
    starts_with_tls: bool


def text(value: Any) -> str:
    if not isinstance(value, str) or not value or not value.isprintable():
        raise ValueError("expected one line of text")
    return value


def path(value: Any) -> Path:
    return Path(os.path.expanduser(text(value)))  # noqa: PTH111  # Path's own raises on an unknown user.


def boolean(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"expected true or false, not {value!r}")
    return word in ("true", "yes", "on", "1")


def number(value: Any) -> float:
    try:
        result = float(str(value))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(f"expected a number such as 5.0, not {value!r}")
    return result


def positive(value: Any) -> float:
    if (result := number(value)) <= 0:
        raise ValueError(f"expected a number above 0, not {value!r}")
    return result


def count(value: Any) -> int:
    if not re.fullmatch(r"[0-9]+", str(value).strip()) or int(value) < 1:
        raise ValueError(f"expected a whole number of at least 1, not {value!r}")
    return int(value)


def size(value: Any) -> int:
    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*(?:([kmg])i?)?b?", str(value).strip().lower())
    if not found or float(found[1]) == 0:
        raise ValueError(f'expected a size such as "64MB", not {value!r}')
    return int(float(found[1]) * 1024 ** " kmg".index(found[2] or " "))


def size_as_text(size: int) -> str:
    """As a config would have it."""
    for unit, shift in ("GB", 30), ("MB", 20), ("KB", 10):
        if size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return str(size)


def seconds(value: Any) -> float:
    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*([smhdw]?)", str(value).strip().lower())
    if not found or float(found[1]) == 0:
        raise ValueError(f'expected a time such as "30s", "5m", "12h" or "14d", not {value!r}')
    return float(found[1]) * {"m": 60, "h": 3600, "d": 86400, "w": 604800}.get(found[2], 1)


def endpoint(value: Any) -> Endpoint:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", str(value))
    if found and int(found[3]) <= 65535:
        return TcpEndpoint(found[1] or found[2], int(found[3]))
    scheme, _, rest = str(value).partition(":")
    if scheme != "unix" or not rest:
        raise ValueError(f"expected HOST:PORT such as 127.0.0.1:10025, or unix:PATH, not {value!r}")
    if len(bytes(file := path(rest).absolute())) > LONGEST_SOCKET_PATH:
        raise ValueError(f"the path of a socket may have {LONGEST_SOCKET_PATH} bytes, and {file} has more")
    return UnixEndpoint(str(file))


def relay(value: Any) -> Relay:
    scheme, _, rest = text(value).partition(":")
    if scheme == "maildir" and rest:
        return Relay(scheme, path(rest))
    is_named = scheme in ("smtp", "lmtp") and rest.startswith(("//", "unix:"))
    protocol, target = (scheme, rest.removeprefix("//")) if is_named else ("smtp", value)
    try:
        return Relay(protocol, endpoint(target))
    except ValueError:
        if target.startswith("unix:"):
            raise
        raise ValueError(f"expected {NEXT_HOPS}, not {value!r}") from None


def imap_server(value: Any) -> ImapServer:
    if found := re.fullmatch(r"imap(s?)://(.+?)(:[0-9]+)?/?", text(value)):
        with suppress(ValueError):
            server = endpoint(found[2] + (found[3] or (":993" if found[1] else ":143")))
            if isinstance(server, TcpEndpoint):
                return ImapServer(server, bool(found[1]))
    raise ValueError("expected imaps://HOST or imap://HOST, with a port or without, and with no login")


def network(value: Any) -> Network:
    return ip_network(text(value), strict=False)


def lower(value: Any) -> str:
    return text(value).lower()


def address(value: Any) -> str:
    if not re.fullmatch(r"[^\s<>@]+@[^\s<>@]+", text(value)):
        raise ValueError(f"expected a mail address, not {value!r}")
    return str(value)


def web_address(value: Any) -> str:
    if not re.fullmatch(r"https?://[^\s/?#<>\"]+[^\s?#<>\"]*", text(value)):
        raise ValueError(f"expected a URL such as https://mail.example.org/filterd, not {value!r}")
    return str(value).rstrip("/")


def domain(value: Any) -> str:
    if re.search(r"[*@\s]|^\.|^$", name := parse_domain(text(value).removeprefix("@"))):
        raise ValueError(f"expected a domain such as example.org, with no wildcard, not {value!r}")
    return name


def address_extension(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", word := text(value).removeprefix("+")):
        raise ValueError(f'expected a word such as "Junk", not {value!r}')
    return word


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (word := str(value).lower()) not in choices:
            raise ValueError(f"expected {' or '.join(choices)}, not {value!r}")
        return word

    return read


def or_off(read: Callable[[Any], T]) -> Callable[[Any], T | None]:
    return lambda value: None if value is False or str(value).lower() == "off" else read(value)


def list_of(read: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    """A TOML array, or a string with commas as in the environment."""

    def read_all(value: Any) -> tuple[T, ...]:
        if isinstance(value, str):
            value = [item.strip() for item in value.split(",") if item.strip()]
        if not isinstance(value, list | tuple):
            raise ValueError(f"expected a list, not {value!r}")
        return tuple(read(item) for item in value)

    return read_all


def table_of(read_key: Callable[[Any], str], read: Callable[[Any], T]) -> Callable[[Any], dict[str, T]]:
    """A TOML table, or `key=value,key=value` as in the environment."""

    def read_all(value: Any) -> dict[str, T]:
        if isinstance(value, str):
            value = dict(item.partition("=")[::2] for item in list_of(text)(value))
        if not isinstance(value, dict):
            raise ValueError(f"expected a table, not {value!r}")
        return {read_key(key): read(item) for key, item in value.items()}

    return read_all
