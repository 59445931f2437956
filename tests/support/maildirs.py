"""Users' Maildirs, and what a delivery agent and a mail client do to them."""

import itertools
import os
import time

from filterd.store.history import new_ids

DAY = 86400


def stamped(raw, verdict):
    """As filterd would have delivered it."""
    status = f"{'Yes' if verdict == 'spam' else 'No'}, score=0.00 required=5.0 verdict={verdict}"
    return f"X-Spam-Status: {status}\r\nX-Filterd-Id: {new_ids(1)[0]}\r\n".encode() + raw


class Maildirs:
    def __init__(self, top):
        self.top, self.pattern = top, f"{top}/{{user}}"
        self._numbers = itertools.count()

    def folder(self, user, name=""):
        for folder in () if (self.top / user / name / "tmp").exists() else {"", name}:
            for part in "cur", "new", "tmp":
                (self.top / user / folder / part).mkdir(parents=True, exist_ok=True)
        return self.top / user / name

    def put(self, user, raw, folder="", flags=None, days=0):
        """With flags, a mail client has seen it."""
        name = f"{next(self._numbers)}.host"
        path = self.folder(user, folder) / (f"new/{name}" if flags is None else f"cur/{name}:2,{flags}")
        path.write_bytes(raw)
        os.utime(path, (arrived := time.time() - days * DAY, arrived))
        return path

    def move(self, path, folder, flags="S"):
        """Under a new name, as Dovecot does it."""
        user = path.relative_to(self.top).parts[0]
        return path.rename(self.folder(user, folder) / f"cur/{next(self._numbers)}.host:2,{flags}")

    def held(self, user, folder=""):
        return sorted(
            path.read_bytes()
            for part in ("cur", "new")
            for path in (self.top / user / folder).glob(f"{part}/*")
        )

    def picture(self):
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in self.top.rglob("*")}
