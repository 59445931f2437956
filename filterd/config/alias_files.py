"""Read who is behind shared addresses from Postfix's `virtual` and `aliases` files, or Exim's."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filterd.errors import InputError
from filterd.mail import addresses
from filterd.mail.addresses import Address
from filterd.mail.aliases import Aliases

LOOK_SECONDS = 1.0

_CONTINUATION = re.compile(r"\n[ \t]+")
_WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^\s,;"])+')
_NAME = re.compile(r'("[^"]*"[^\s:]*|[^\s:,;]+)[\s:,;]+(.*)')


class AliasFiles:
    """The config's aliases, with the shared addresses of these files as they stand."""

    def __init__(self, aliases: Aliases, files: Sequence[Path]) -> None:
        self._configured = self._current = aliases
        self._files = files
        self._changed: list[int] = []
        self._looked = -LOOK_SECONDS

    def current(self) -> Aliases:
        """While a file cannot be read, what it last said stands. `serve` and `doctor` read them strictly."""
        if self._files and time.monotonic() - self._looked >= LOOK_SECONDS:
            self._looked = time.monotonic()
            with suppress(OSError, InputError):
                if (changed := [file.stat().st_mtime_ns for file in self._files]) != self._changed:
                    shared = {
                        name: members for file in self._files[::-1] for name, members in read(file).items()
                    }
                    self._current = Aliases(self._configured.same, {**shared, **self._configured.shared})
                    self._changed = changed
        return self._current


def read(file: Path) -> dict[Address, tuple[Address, ...]]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"alias_files: cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"alias_files: {file} is not UTF-8 text; name the file that `postmap` reads")
    kept = (line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#"))
    table: dict[Address, tuple[Address, ...]] = {}
    for line in _CONTINUATION.sub(" ", "\n".join(kept)).splitlines():
        if not (found := _NAME.match(line.strip())):
            continue
        name = _mailbox(found[1])
        # Commands, files and lists of addresses that lie elsewhere have no reader that we can name.
        words = (word for word in _WORD.findall(found[2]) if not word.lstrip('"').startswith(("|", "/", ":")))
        members = tuple(member for word in words if (member := _mailbox(word.removeprefix("\\"))).local)
        # A catch-all is left out: Postfix uses it only for addresses that it does not know, and we cannot tell.
        if name.local and members:
            table.setdefault(name, members)
    return table


def _mailbox(text: str) -> Address:
    return addresses.parse(text)._replace(extension="")
