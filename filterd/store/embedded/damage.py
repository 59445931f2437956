"""What the data folder remembers of damage: a note for the administrator, and the files as they were found."""

import os
import shutil
import time
from pathlib import Path

KEPT = "damaged-"


class Damage:
    def __init__(self, data: Path) -> None:
        self._data, self._note = data, data / "damage.txt"
        # Present until the tables have been made again from the lessons that are left.
        self.unmended = data / "unmended"

    def record(self, findings: list[str], files: list[Path]) -> None:
        """Call before the files are replaced. They are kept as links, which take no room on a full disk."""
        when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        folder = self._data / f"{KEPT}{when}-{os.urandom(2).hex()}"
        folder.mkdir()
        for file in files:
            os.link(file, folder / file.name)
        with self._note.open("a") as note:
            note.write(f"{', '.join(findings)} (kept in redis/{folder.name})\n")
            note.flush()
            os.fsync(note.fileno())
        self.unmended.touch()

    def report(self) -> str:
        """Empty unless there is damage that no administrator has dealt with."""
        try:
            findings = "; ".join(self._note.read_text(errors="replace").splitlines()[-3:])
        except OSError:
            return ""
        return f"the store's files were damaged, and lessons may be lost: {findings}"

    def dismiss(self) -> None:
        self._note.unlink(missing_ok=True)

    def remove_kept_files(self) -> None:
        for folder in self._data.glob(KEPT + "*"):
            shutil.rmtree(folder)
