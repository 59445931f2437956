"""Bytes to text, when the label may be missing, wrong or hostile."""

import codecs
import re
from encodings import normalize_encoding
from encodings.aliases import aliases
from functools import lru_cache

# Only these codecs can be chosen, so a label never reaches `hex`, `punycode` or an import.
_AS_LABELLED = [
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, 950, *range(1250, 1259))),
    *(f"iso8859_{part}" for part in (*range(2, 11), 13, 14, 15, 16)),
    *("big5hkscs", "euc_jp", "gb18030", "iso2022_kr", "koi8_r", "koi8_u", "mac_roman"),
    *("utf_8", "utf_16", "utf_16_be", "utf_16_le"),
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
_CHINESE = re.compile(rb"[\xb0-\xf7][\x80-\xfe]{3}")


def to_text(data: bytes, label: bytes = b"") -> str:
    """Decode by the label if it names a charset of mail; otherwise as UTF-8, GBK or Windows-1252."""
    if codec := _codec(label[:40]):
        return data.decode(codec, "replace")
    if data.isascii() or is_utf8(data):
        return data.decode("utf-8", "ignore")
    # Accented letters are valid GBK too, but they come between ASCII letters and seldom four in a row.
    return data.decode("gb18030" if _CHINESE.search(data) else "cp1252", "replace")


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
