"""Make damaged append-only files loadable again, with every change in them that can still be read.

The keeper calls this while no server runs.
"""

import mmap
import os
import re
import subprocess
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from filterd.store.embedded import log_sums
from filterd.store.embedded.damage import Damage

FOLDER = "appendonlydir"
MANIFEST = f"{FOLDER}/appendonly.aof.manifest"
LONGEST_MANIFEST = 1 << 16  # Redis writes a line for each file, and has two or three.

_FILE = re.compile(r"appendonly\.aof\.(\d+)\.(base\.rdb|base\.aof|incr\.aof)")
_ENTRY = re.compile(rf"file ({_FILE.pattern}) seq \d+ type (?P<type>[bih])( \w+ \d+)*\n")
_COMMAND = re.compile(rb"\*([1-9]\d{0,8})\r\n(?=\$\d\d?\r\n([A-Za-z]+)\r\n)")
_ARGUMENT = re.compile(rb"\$(\d{1,10})\r\n")
_TRANSACTION = re.compile(rb"\*1\r\n\$5\r\n(?i:MULTI)\r\n")


def listed(data: Path) -> list[Path] | None:
    """The files that Redis would load. None if the manifest is missing or unreadable."""
    names = _listed_names(data)
    return None if names is None else [data / FOLDER / name for name in names]


def is_in_place(data: Path) -> bool:
    """Whether what a running server writes would be found again. Every call to the store asks this twice."""
    for _ in range(2):  # A rewrite may remove a file just after the manifest was read.
        names = _listed_names(data)
        if names and all(os.access(f"{data}/{FOLDER}/{name}", os.F_OK) for name in names):
            return True
    return False


def _listed_names(data: Path) -> tuple[str, ...] | None:
    try:
        manifest = os.open(f"{data}/{MANIFEST}", os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        return _names_in(os.read(manifest, LONGEST_MANIFEST))
    finally:
        os.close(manifest)


@lru_cache(maxsize=1)
def _names_in(manifest: bytes) -> tuple[str, ...] | None:
    lines = manifest.decode(errors="replace").splitlines(keepends=True)
    entries = [entry for line in lines if (entry := _ENTRY.fullmatch(line))]
    if not lines or len(entries) < len(lines):
        return None
    return tuple(entry[1] for entry in entries if entry["type"] != "h")


def salvage(data: Path, program: str, complaint: str | None = None) -> bool:
    """Returns whether anything was damaged. `complaint` is the log of a server that has just failed."""
    present, named = _present(data), listed(data)
    summed = [file.with_suffix("") for file in (data / FOLDER).glob("*" + log_sums.SUFFIX)]
    expected = named if named is not None else summed
    findings = [f"{file.name} is missing" for file in expected if not file.exists()]
    if named is None:
        # A first start that was killed leaves empty files, and no manifest.
        is_sound = not (data / MANIFEST).exists() and not any(file.stat().st_size for file in present)
    else:
        # A manifest that was cut at the end of a line leaves out the newest file.
        is_sound = not any(file not in named and file.stat().st_size for file in present[-1:])
        is_sound &= not (complaint and re.search(r"(?i)(invalid|reading the) AOF manifest", complaint))
    if not is_sound:
        findings.append("the manifest is damaged")
    files = present if findings else named or []

    readable: dict[Path, list[range]] = {}
    for file in files:
        if (parts := _readable(file, program, complaint)) is not None:
            readable[file] = parts
            whole = max(file.stat().st_size, log_sums.length(file))
            findings.append(f"{whole - sum(map(len, parts)):,} of {whole:,} bytes of {file.name} are lost")
    if not findings:
        return False

    manifest = data / MANIFEST
    Damage(data).record(findings, [*readable, *([manifest] if manifest.exists() else [])])
    for file, parts in readable.items():
        _replace(file, _bytes_of(file, parts))
    for file in summed:
        if file in readable or not file.exists():
            log_sums.beside(file).unlink()
    if files:
        _replace(manifest, map(_entry, files))
    else:
        manifest.unlink(missing_ok=True)
    return True


def _present(data: Path) -> list[Path]:
    """The newest base, then the increments in order."""
    found = sorted(
        (int(name[1]), file) for file in (data / FOLDER).glob("*") if (name := _FILE.fullmatch(file.name))
    )
    bases = [file for _, file in found if ".base." in file.name]
    return bases[-1:] + [file for _, file in found if file not in bases]


def _entry(file: Path) -> bytes:
    _, _, number, kind, _ = file.name.split(".")
    return f"file {file.name} seq {number} type {kind[0]}\n".encode()


def _readable(file: Path, program: str, complaint: str | None) -> list[range] | None:
    """The parts to keep, or None if the file is whole."""
    size, changed = file.stat().st_size, log_sums.changed(file)
    is_hurt = bool(changed) or size < log_sums.length(file)
    if not is_hurt and complaint is None:
        return None
    if not size:
        return [] if is_hurt else None
    if file.suffix == ".rdb":  # A snapshot loads whole or not at all.
        return [] if _is_bad_snapshot(file, program) else None
    unknown = {name.upper().encode() for name in re.findall(r"Unknown command '(\w+)'", complaint or "")}
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text:
        parts = [part for part in _changes(text, unknown) if not _overlaps(part, changed)]
    return parts if is_hurt or sum(map(len, parts)) < size else None


def _is_bad_snapshot(file: Path, program: str) -> bool:
    # The server is also its own checker, when called by that name.
    name = Path(program).name.replace("server", "check-rdb")
    check = subprocess.run([name, file], executable=program, capture_output=True, check=False)
    # One that a later Redis wrote is sound, and needs that Redis back.
    return check.returncode != 0 and not re.search(rb"handle RDB format version [1-9]", check.stdout)


def _overlaps(part: range, spans: list[range]) -> bool:
    after = bisect_right(spans, part.start, key=lambda span: span.stop)
    return after < len(spans) and spans[after].start < part.stop


def _changes(text: mmap.mmap, unknown: Collection[bytes]) -> Iterator[range]:
    """Each whole transaction, and each whole command outside one."""
    at, opened, seen_transaction = 0, None, False
    while at < len(text):
        name, end = _command(text, at)
        if not name or name in unknown:
            # Half a transaction is of no use. A base has none, so there any command will do.
            following = (_TRANSACTION if seen_transaction else _COMMAND).search(text, at + 1)
            at, opened = following.start() if following else len(text), None
            continue
        if name == b"MULTI":
            opened, seen_transaction = at, True
        elif name == b"EXEC":
            if opened is not None:
                yield range(opened, end)
            opened = None
        elif opened is None:
            yield range(at, end)
        at = end


def _command(text: mmap.mmap, at: int) -> tuple[bytes, int]:
    """Its name and its end. The name is empty if no whole command starts here."""
    if not (command := _COMMAND.match(text, at)):
        return b"", at
    at = command.end()
    for _ in range(int(command[1])):
        if not (argument := _ARGUMENT.match(text, at)):
            return b"", at
        at = argument.end() + int(argument[1]) + 2
        if text[at - 2 : at] != b"\r\n":
            return b"", at
    return command[2].upper(), at


def _bytes_of(file: Path, parts: list[range]) -> Iterator[bytes]:
    with file.open("rb") as data:
        for part in parts:
            data.seek(part.start)
            yield data.read(len(part))


def _replace(file: Path, pieces: Iterable[bytes]) -> None:
    draft = file.with_name("salvaged")
    with draft.open("wb") as out:
        out.writelines(pieces)
        out.flush()
        os.fsync(out.fileno())
    draft.replace(file)
