"""Readers for the settings that are TOML tables with keys of their own: rules and thresholds."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from filterd.config import values
from filterd.policy.rules import Rule


def unknown_key(key: str, known: Iterable[str]) -> str:
    [nearest] = difflib.get_close_matches(key, list(known), n=1, cutoff=0)
    return f"unknown key {key!r}; did you mean {nearest!r}?"


def read_table(table: Any, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"expected a table, not {table!r}")
    result = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in readers:
            raise ValueError(unknown_key(key, readers))
        try:
            result[key] = readers[key](value)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    return result


def thresholds(table: Any) -> dict[str, float | None]:
    optional = values.or_off(values.number)
    return read_table(table, {"tag_at": values.number, "reject_at": optional, "quarantine_at": optional})


def _address_pattern(value: Any) -> str:
    pattern = values.lower(value)
    if re.search(r"[*?<>\s]|^@?\.", pattern):
        raise ValueError(f"expected user@domain, domain or user@, with no wildcard, not {value!r}")
    return pattern


def rule(table: Any) -> Rule:
    fields = read_table(
        table,
        {
            "name": values.text,
            "action": values.one_of("allow", "deny"),
            "score": values.number,
            "client": values.list_of(values.network),
            "sender": values.list_of(_address_pattern),
            "recipient": values.list_of(_address_pattern),
            "keywords": values.list_of(values.text),
        },
    )
    name = fields.get("name", "")
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,40}", name):
        raise ValueError(f"each rule needs a name of up to 40 letters, digits, '_', '.' or '-', not {name!r}")
    if ("action" in fields) == ("score" in fields):
        raise ValueError(f"rule {name!r} needs either an action or a score")
    if not any(fields.get(key) for key in ("client", "sender", "recipient", "keywords")):
        raise ValueError(f"rule {name!r} needs a client, sender, recipient or keywords to match")
    return Rule(**fields)
