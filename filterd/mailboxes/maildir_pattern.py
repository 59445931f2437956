"""Find the users' Maildirs by a pattern such as /var/vmail/{domain}/{local}/Maildir."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from filterd.errors import InputError
from filterd.mailboxes.mailbox import Account
from filterd.mailboxes.maildir import Maildir

_PLACEHOLDER = re.compile(r"\{([^{}/]*)\}")


def accounts(pattern: str) -> list[Account]:
    """One that cannot be read is listed too, and says why when it is opened."""
    parts = Path(pattern).absolute().parts
    if set(_PLACEHOLDER.findall("/".join(parts))) not in ({"user"}, {"domain", "local"}):
        raise InputError(
            f"{pattern}: write {{user}}, or {{domain}} and {{local}}, where each user's name stands in the "
            "path, as in /var/vmail/{domain}/{local}/Maildir"
        )
    # Down to the last name, the administrator made the path. What lies below is the user's.
    last = max(at for at, part in enumerate(parts) if _PLACEHOLDER.search(part))
    below = parts[last + 1 :]
    found: dict[Path, Account] = {}
    # A link to another user's folder is an alias, so the folder's own name comes first.
    for home, names in sorted(_matches(Path(), parts[: last + 1], {}), key=lambda one: _order(one[0])):
        if _may_hold_mail(home.joinpath(*below)):
            user = names.get("user") or f"{names.get('local', home.name)}@{names.get('domain', '')}"
            found.setdefault(Path(os.path.realpath(home)), Account(user, partial(Maildir, home, below)))
    if not found:
        raise InputError(f"no Maildir matches {pattern}")
    return list(found.values())


def _order(home: Path) -> tuple[bool, Path]:
    return os.path.realpath(home) != str(home), home


def _matches(
    top: Path, parts: tuple[str, ...], names: dict[str, str]
) -> Iterator[tuple[Path, dict[str, str]]]:
    if not parts:
        yield top, names
    elif not _PLACEHOLDER.search(parts[0]) and "*" not in parts[0]:
        yield from _matches(top / parts[0], parts[1:], names)
    else:
        try:
            children = os.listdir(top)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            if not names:
                raise InputError(f"cannot read {top}: {error.strerror}") from None
            yield top, {"local": "*"} | names  # One domain must not stop the others.
            return
        shape = re.compile(_expression(parts[0], names))
        for child in children:
            if not child.startswith(".") and child != "lost+found" and (found := shape.fullmatch(child)):
                yield from _matches(top / child, parts[1:], names | found.groupdict())


def _expression(part: str, known: dict[str, str]) -> str:
    pieces, named = [], set()
    for at, piece in enumerate(_PLACEHOLDER.split(part)):
        if at % 2 == 0:
            pieces.append(re.escape(piece).replace(r"\*", ".*"))
        elif piece in known:
            pieces.append(re.escape(known[piece]))
        else:
            pieces.append(f"(?P={piece})" if piece in named else f"(?P<{piece}>.+)")
            named.add(piece)
    return "".join(pieces)


def _may_hold_mail(path: Path) -> bool:
    """Not a user who has had no mail yet, nor a stray file. A folder that is closed to us may."""
    try:
        return any(name in ("cur", "new") or _is_folder(path / name) for name in os.listdir(path))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path / "cur")  # noqa: PTH112 (Path.is_dir may raise)
