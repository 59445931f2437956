"""Readers for the settings that are TOML tables with keys of their own: rules, thresholds and aliases."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from filterd.config import values
from filterd.mail import addresses
from filterd.mail.addresses import Address
from filterd.mail.aliases import Aliases
from filterd.policy.findings import Name
from filterd.policy.rules import Rule
from filterd.policy.thresholds import OFF, Thresholds

T = TypeVar("T")

RENAMED = {"user_pull": "user_quota"}
MATCHABLE = [name for name in Name if name not in (Name.BAYES, Name.PAUSED)]


def unknown_key(key: str, known: Iterable[str]) -> str:
    [nearest] = difflib.get_close_matches(key, list(known), n=1, cutoff=0)
    return f"unknown key {key!r}; did you mean {nearest!r}?"


def read_table(table: Any, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"expected a table, not {table!r}")
    result = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if (key := RENAMED.get(key, key)) not in readers:
            raise ValueError(unknown_key(key, readers))
        if key in result:
            raise ValueError(f"{key} is set twice")
        try:
            result[key] = readers[key](value)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    return result


def score_or_off(value: Any) -> float:
    score = values.or_off(values.number)(value)
    return OFF if score is None else score


def thresholds(table: Any) -> dict[Address, dict[str, float]]:
    def read(own: Any) -> dict[str, float]:
        if isinstance(own, dict) and any(isinstance(value, dict) for value in own.values()):
            raise ValueError('a name with a dot needs quotes, as in [thresholds."example.org"]')
        return read_table(own, dict.fromkeys(Thresholds._fields, score_or_off) | {"tag_at": values.number})

    def name(text: Any) -> Address:
        if not (address := _address_pattern(text)).domain or address.extension:
            raise ValueError(f"expected user@domain or a domain, not {text!r}")
        return address

    return _by_address(table, name, read)


def aliases(table: Any) -> Aliases:
    """A list names the readers of a shared address. Anything else is another name of one user."""

    def name(text: Any) -> Address:
        return addresses.parse(_without_wildcard(text))._replace(extension="")

    def read(value: Any) -> list[Address] | Address:
        return [*map(name, value)] if isinstance(value, list) else name(value)

    same, shared = {}, {}
    for alias, target in _by_address(table, name, read).items():
        if isinstance(target, Address) and alias.is_domain == target.is_domain:
            same[alias] = target
        elif isinstance(target, list) and not any(one.is_domain for one in (alias, *target)):
            shared[alias] = tuple(target)
        else:
            raise ValueError(f"{alias}: an @domain can only be another name of an @domain")
    return Aliases(same, shared)


def _by_address(table: Any, name: Callable[[Any], Address], read: Callable[[Any], T]) -> dict[Address, T]:
    result: dict[Address, T] = {}
    for written, value in values.table_of(values.text, read)(table).items():
        if result.setdefault(name(written), value) != value:
            raise ValueError(f"{written} is there twice, in two spellings")
    return result


def _without_wildcard(value: Any) -> str:
    if re.search(r"[*?<>\s]|^@?\.|^@$", text := values.text(value)):
        raise ValueError(f"expected user@domain, domain or user@, with no wildcard, not {value!r}")
    return text


def _address_pattern(value: Any) -> Address:
    text = _without_wildcard(value)
    return addresses.parse(text if "@" in text else f"@{text}")


def _address_patterns(value: Any) -> frozenset[Address]:
    return frozenset(values.list_of(_address_pattern)(value))


def _header_conditions(table: Any) -> tuple[tuple[str, tuple[str, ...]], ...]:
    def name(text: Any) -> str:
        if not re.fullmatch(r"[!-9;-~]+", word := values.text(text).removesuffix(":")):
            raise ValueError(f"expected a header's name, not {text!r}")
        return word

    def texts(value: Any) -> tuple[str, ...]:
        listed = value if isinstance(value, list) else [value]
        if not listed or not all(isinstance(text, str) for text in listed):
            raise ValueError(f'expected some text that it holds, or "" for any, not {value!r}')
        return tuple(" ".join(text.casefold().split()) for text in listed)

    return tuple(values.table_of(name, texts)(table).items())


def _finding_names(value: Any) -> frozenset[str]:
    names = frozenset(name.upper() for name in values.list_of(values.text)(value))
    if unknown := names - set(MATCHABLE):
        raise ValueError(f"expected some of {', '.join(MATCHABLE)}, not {min(unknown)!r}")
    return names


def rule(table: Any) -> Rule:
    fields = read_table(
        table,
        {
            "name": values.text,
            "action": values.one_of("allow", "deny"),
            "score": values.number,
            "client": values.list_of(values.network),
            "sender": _address_patterns,
            "recipient": _address_patterns,
            "keywords": values.list_of(values.text),
            "headers": _header_conditions,
            "findings": _finding_names,
        },
    )
    name = fields.get("name", "")
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,40}", name):
        raise ValueError(f"each rule needs a name of up to 40 letters, digits, '_', '.' or '-', not {name!r}")
    if name in Name.__members__:
        raise ValueError(f"the rule name {name!r} is that of one of filterd's own findings; choose another")
    if ("action" in fields) == ("score" in fields):
        raise ValueError(f"rule {name!r} needs either an action or a score")
    conditions = [
        key for key in ("client", "sender", "recipient", "keywords", "headers", "findings") if key in fields
    ]
    if not conditions:
        raise ValueError(f"rule {name!r} needs a client, sender, recipient, keywords, headers or findings")
    if empty := [key for key in conditions if not fields[key]]:
        raise ValueError(f"rule {name!r} has an empty {empty[0]}; list something, or leave it out")
    return Rule(**fields)
