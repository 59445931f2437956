"""Bytes to text, when the label may be missing, wrong or hostile."""

import codecs
from encodings import normalize_encoding
from encodings.aliases import aliases
from functools import lru_cache

from turbohtml.detect import Detection, detect

# Only these codecs can be chosen, so a label never reaches `hex`, `punycode` or an import.
_AS_LABELLED = [
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, 950, *range(1250, 1259))),
    *(f"iso8859_{part}" for part in (*range(2, 11), 13, 14, 15, 16)),
    *("big5hkscs", "euc_jp", "gb18030", "iso2022_kr", "koi8_r", "koi8_u", "mac_roman"),
    *("utf_7", "utf_8", "utf_16", "utf_16_be", "utf_16_le", "utf_32", "utf_32_be", "utf_32_le"),
]
# Mail programs name the old standard and send its later superset.
_CODECS = {name: name for name in _AS_LABELLED} | {
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso2022_jp": "iso2022_jp_ext",
    "latin_1": "cp1252",
    "shift_jis": "cp932",
    "tis_620": "cp874",
    "windows_874": "cp874",
    "x_gbk": "gb18030",
}
# In these, ASCII bytes may stand for something else.
_NOT_ASCII = frozenset(
    name for name in _CODECS.values() if name.startswith(("iso2022", "utf_7", "utf_16", "utf_32"))
)
_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_FEW_BYTES = 12
# So few bytes fit many charsets, and these are by far the likeliest to come without a label.
_OF_FEW_BYTES = Detection(language="Chinese", excluded=frozenset({"windows-1250", "iso-8859-2"}))
_ASCII = bytes(range(128))
_SURROGATES = dict.fromkeys(range(0xD800, 0xE000))


def to_text(data: bytes, label: bytes = b"") -> str:
    """Decode by a byte order mark, by the label if it names a charset of mail, as UTF-8, or as a browser would."""
    if not data.startswith(_MARKS) or b"32" in label:
        if codec := _codec(label[:40]):
            if codec not in _NOT_ASCII and data.isascii():
                return data.decode()  # Many times faster than by a table.
            text = data.decode(codec, "replace")
            return text.translate(_SURROGATES) if codec == "utf_7" else text
        if b"\x1b" not in data and (data.isascii() or is_utf8(data)):
            return data.decode("utf-8", "ignore")
    # It honours <meta>, and otherwise guesses from the bytes.
    is_few = len(data.translate(None, _ASCII)) <= _FEW_BYTES
    found = detect(data, _OF_FEW_BYTES if is_few else None)
    return data.decode(
        found.codec if found.codec and found.encoding != "replacement" else "cp1252", "replace"
    )


def is_utf8(data: bytes) -> bool:
    """A long text may lack the end of its last character, which a size limit can cut in two."""
    try:
        codecs.utf_8_decode(data, "strict", len(data) < 1000)
    except UnicodeDecodeError:
        return False
    return True


@lru_cache(maxsize=256)
def _codec(label: bytes) -> str | None:
    name = normalize_encoding(label.decode("ascii", "ignore").lower())
    return _CODECS.get(aliases.get(name, name))
