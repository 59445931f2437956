"""The mail that the benchmarks send."""

import base64
import random
from pathlib import Path

from filterd import corpus
from filterd.net.dots import with_crlf
from tests.support import mail

TAUGHT = 3000


def read(corpora, name):
    """(label, message) pairs, with the line ends that they have on the wire."""
    items = corpus.index(str(Path(corpora, name, "index")), problem=print, note=print)
    return [(item.label, with_crlf(item.read().removesuffix(b"\n") + b"\n")) for item in items]


def write_index(folder, pairs):
    mail.write_folder(folder, (raw for _, raw in pairs))
    (folder / "index").write_text(
        "".join(f"{label} {number:05d}.eml\n" for number, (label, _) in enumerate(pairs))
    )
    return folder / "index"


def with_attachment(raw, size, seed):
    blob = base64.encodebytes(random.Random(seed).randbytes(size)).replace(b"\n", b"\r\n")
    text = mail.part(b"text/plain", raw.partition(b"\r\n\r\n")[2])
    return mail.multipart(text, mail.part(b"application/pdf", blob, b"Content-Transfer-Encoding: base64"))
