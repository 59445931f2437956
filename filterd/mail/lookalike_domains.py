"""Which domain names a reader could take for each other."""

import re
import unicodedata
from functools import lru_cache

from filterd.mail.domains import registered

SHORTEST_IMITATED = 4  # letters. Shorter names are alike by chance.
_ALIKE = str.maketrans("01i35", "olles", "-_")
_DOUBLED = re.compile(r"(.)\1+")


@lru_cache(maxsize=16384)
def skeleton(domain: str) -> str:
    """The same for names that a hurried reader takes for the same.

    >>> {skeleton(name) for name in ("mybank.example", "rny-bánk.example", "mybannk.example")}
    {'mybank.example'}
    """
    if not domain.isascii():
        domain = "".join(map(_as_ascii, unicodedata.normalize("NFKD", domain)))
    return _DOUBLED.sub(r"\1", domain.replace("rn", "m").replace("vv", "w").translate(_ALIKE))


def _as_ascii(char: str) -> str:
    from confusable_homoglyphs.confusables import confusables_data

    if char.isascii() or unicodedata.combining(char):
        return char * char.isascii()
    twins = (twin["c"] for twin in confusables_data.get(char, ()))
    return str(next((twin.lower() for twin in twins if twin.isascii() and twin.isalnum()), char))


@lru_cache(maxsize=16384)
def names_shown(domain: str) -> tuple[str, ...]:
    """Skeletons of what a reader may take for the owner: also bank.example, in bank.example.login.test."""
    own = registered(domain)
    labels = domain.removesuffix(own).split(".")[:-1]
    fronts = (
        ".".join(labels[start:end]) for end in range(2, min(len(labels), 4) + 1) for start in range(end - 1)
    )
    names = dict.fromkeys(map(skeleton, (own, *fronts)))
    return tuple(name for name in names if name.find(".") >= SHORTEST_IMITATED)
