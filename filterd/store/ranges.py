"""Count and read stretches of a sorted set that is in text order."""

from collections.abc import Sequence

from filterd.store.connection import Connection

Range = tuple[str, str]  # From the first, up to but not including the second.


def counts(db: Connection, key: str, ranges: Sequence[Range]) -> list[int]:
    with db.client() as client, client.pipeline(transaction=False) as pipeline:
        for low, high in ranges:
            pipeline.zlexcount(key, f"[{low}", f"({high}")
        return list(pipeline.execute())


def first(db: Connection, key: str, within: Range, most: int) -> list[str]:
    with db.client() as client:
        return [
            entry.decode() for entry in client.zrangebylex(key, f"[{within[0]}", f"({within[1]}", 0, most)
        ]
