"""Bytes to text, when the label may be missing, wrong or hostile."""

import codecs
from contextlib import suppress
from encodings import normalize_encoding
from encodings.aliases import aliases

# Only these codecs can be chosen, so a label never reaches `hex`, `punycode` or an import.
_AS_LABELLED = [
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, 950, *range(1250, 1259))),
    *(f"iso8859_{part}" for part in (*range(2, 11), 13, 14, 15, 16)),
    *("big5hkscs", "euc_jp", "gb18030", "iso2022_kr", "koi8_r", "koi8_u", "mac_roman"),
    *("utf_7", "utf_8", "utf_16", "utf_16_be", "utf_16_le"),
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
_ASCII = bytes(range(128))


def to_text(data: bytes, label: bytes = b"") -> str:
    """Decode by the label if it names a charset of mail; otherwise as UTF-8, GBK or Windows-1252."""
    name = normalize_encoding(label[:40].decode("ascii", "ignore").lower()) if label else ""
    if codec := _CODECS.get(aliases.get(name, name)):
        return data.decode(codec, "replace")
    with suppress(UnicodeDecodeError):
        return codecs.utf_8_decode(data)[0]  # Forgives a last character that a size limit cut in two.
    text = data.decode("gb18030", "replace")
    # An accent and the next letter are valid GBK too, but in Chinese both bytes are nearly always high.
    chinese = len(text) - len(text.encode("ascii", "ignore"))
    if len(data.translate(None, _ASCII)) > 1.6 * chinese:
        return text
    return data.decode("cp1252", "replace")
