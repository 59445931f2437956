"""An index, as the TREC spam track wrote them: a label and a path on each line."""

import io
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from filterd.corpus import files, labelled_rows
from filterd.corpus.item import Item, Tell, failure
from filterd.errors import InputError

_GAP = r"(?:\s*[,;|]\s*|\s+)"
_LABEL = r"[\"']?(?P<label>[^\s,;|\"']+)[\"']?"
_PATH = r"(?P<quote>[\"']?)(?P<path>[^\0]+?)(?P=quote)"
_LABEL_FIRST = re.compile(f"{_LABEL}{_GAP}{_PATH}[\\s,;]*")
_LABEL_LAST = re.compile(f"{_PATH}{_GAP}{_LABEL}[\\s,;]*")
_LONGEST_LINE = 4096  # PATH_MAX


def index(path: str, *, problem: Tell, note: Tell) -> list[Item]:
    """List the messages in the index's order. Its paths are relative to its own folder."""
    folder = Path(path).parent
    found: list[tuple[str, Path, float]] = []
    faults: list[str] = []
    titles: list[int] = []
    for number, line in _lines(labelled_rows.read_text(path)):
        readings = _readings(line)
        try:
            found.append(_locate(folder, readings))
        except InputError as error:
            if found or faults or any(_is_entry(*reading) for reading in readings):
                faults.append(f"{path}:{number}: {error}")
            else:
                titles.append(number)
    if not found:
        # One line, not thousands: the index has been moved, or is not an index.
        cause = f" ({faults[0]})" if faults else ""
        raise InputError(
            f"{path}: no line is a label and the path of a message, relative to the index{cause}"
        )
    for number in titles:
        note(f"{path}:{number}: taken as a heading")
    for fault in faults:
        problem(fault)
    labels = labelled_rows.labels([word for word, _, _ in found])
    return [files.whole_file(file, label, time) for label, (_, file, time) in zip(labels, found, strict=True)]


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = re.sub(r'^"([^"]*)"$', r"\1", line.strip())  # As a spreadsheet saves a single column.
        if line.strip(",;") and not line.startswith("#"):
            yield number, line


def _readings(line: str) -> list[tuple[str, str]]:
    """The ways to take a line as (label, path), the likelier first."""
    if len(line) > _LONGEST_LINE:
        return []
    matches = (pattern.fullmatch(line) for pattern in (_LABEL_FIRST, _LABEL_LAST))
    readings = [(match["label"], match["path"]) for match in matches if match]
    return sorted(readings, key=lambda reading: not labelled_rows.known_label(reading[0]))


def _is_entry(label: str, name: str) -> bool:
    """False for a title such as "Spam corpus, May 2026"."""
    return "/" in name or (labelled_rows.known_label(label) is not None and (label.islower() or "." in name))


def _locate(folder: Path, readings: list[tuple[str, str]]) -> tuple[str, Path, float]:
    causes = []
    for label, name in readings:
        for file in map(folder.joinpath, (name, name.replace("\\", "/"))):
            try:
                status = file.stat()
            except OSError as error:
                causes.append(failure(file, error))
                continue
            if not stat.S_ISREG(status.st_mode):
                raise InputError(f"{file}: not a file; each line names one message")
            if not status.st_size:
                raise InputError(f"{file}: the file is empty")
            return label, file, status.st_mtime
    raise InputError(causes[0] if causes else "expected a label and a path, as in `spam data/1.eml`")
