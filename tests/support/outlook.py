"""Write Outlook's .msg files: streams (MS-OXMSG) in a compound file (MS-CFB)."""

import struct

END, FREE, OF_THE_TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD
KEYS = {"headers": 0x007D, "subject": 0x0037, "sender": 0x0C1F, "text": 0x1000}


def msg(html=b"", attachment="", code_page=65001, narrow=None, **texts):
    """`narrow` names a codec, for the older kind of file that is not in Unicode."""

    def text(key, value):
        kind, codec = ("001E", narrow) if narrow else ("001F", "utf-16-le")
        return {f"__substg1.0_{key:04X}{kind}": value.encode(codec)}

    streams = {"__properties_version1.0": bytes(32) + struct.pack("<HHIQ", 3, 0x3FDE, 6, code_page)}
    streams |= text(0x001A, "IPM.Note")
    for name, value in texts.items():
        streams |= text(KEYS[name], value)
    if html:
        streams["__substg1.0_10130102"] = html
    if attachment:
        streams["__attach_version1.0_#00000000"] = text(0x3707, attachment)
    return compound_file(streams)


def saved(raw):
    """A plain-text message as Outlook saves it."""
    head, _, body = raw.decode().partition("\r\n\r\n")
    return msg(headers=head + "\r\n\r\n", text=body)


class _Sectors:
    def __init__(self, size):
        self.size, self.data, self.table = size, b"", []

    def add(self, data):
        first, count = len(self.table), -(-len(data) // self.size)
        self.data += data.ljust(count * self.size, b"\0")
        self.table += [*range(first + 1, first + count), END][:count]
        return first if count else END

    def packed_table(self):
        return struct.pack(f"<{len(self.table)}I", *self.table)


def compound_file(tree):
    """Up to 60 KB, which one sector of the allocation table covers. A dict in the tree is a storage."""
    large, small, entries = _Sectors(512), _Sectors(64), [None]

    def entry(name, kind, sibling, child, start, size):
        name = (name + "\0").encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", name, len(name), kind, 1, FREE, sibling, child, start, size)

    def add(storage):
        sibling = FREE
        for name, value in storage.items():
            if isinstance(value, dict):
                entries.append(entry(name, 1, sibling, add(value), 0, 0))
            else:
                start = (small if len(value) < 4096 else large).add(value)
                entries.append(entry(name, 2, sibling, FREE, start, len(value)))
            sibling = len(entries) - 1
        return sibling

    entries[0] = entry("Root Entry", 5, FREE, add(tree), large.add(small.data), len(small.data))
    small_table, directory = large.add(small.packed_table()), large.add(b"".join(entries))
    large.table.append(OF_THE_TABLE)
    head = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    head += struct.pack(
        "<9I", 1, directory, 0, 4096, small_table, directory - small_table, END, 0, len(large.table) - 1
    )
    return head.ljust(512, b"\xff") + large.data + large.packed_table().ljust(512, b"\xff")
