"""Put the settings together: a flag beats the environment, which beats the file."""

import dataclasses
import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filterd.config.schema import FORGET, Config
from filterd.config.toml_tables import RENAMED, read_table
from filterd.errors import InputError
from filterd.policy.thresholds import OFF

SYSTEM_FILE = Path("/etc/filterd/filterd.toml")
READERS = {field.name: field.metadata["read"] for field in dataclasses.fields(Config)}


def load(file: Path | str | None = None, environment: Mapping[str, str] = os.environ, **flags: Any) -> Config:
    file = (
        file or environment.get("FILTERD_CONFIG") or (SYSTEM_FILE if os.path.lexists(SYSTEM_FILE) else None)
    )
    settings: dict[str, Any] = {}
    for layer in (_from_file(Path(file)) if file else {}, _from_environment(environment), _from_flags(flags)):
        if "state_dir" in layer:
            # Asking for a folder means the store in it, whatever a weaker layer says.
            settings.pop("redis", None)
        settings.update(layer)
    config = Config(**settings)
    if "tag_at" not in settings:
        scores = config.tag_at, config.reject_at, config.hold_at
        config = dataclasses.replace(config, tag_at=min(score for score in scores if score is not None))
    _check(config)
    return config


def _from_file(file: Path) -> dict[str, Any]:
    try:
        return read_table(tomllib.loads(file.read_text(encoding="utf-8-sig")), READERS)
    except OSError as error:
        raise InputError(f"cannot read the config {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{file}: {error}") from None


def _from_environment(environment: Mapping[str, str]) -> dict[str, Any]:
    settings = {}
    for name, value in environment.items():
        if not name.startswith("FILTERD_") or name == "FILTERD_CONFIG" or not value:
            continue
        key = name.removeprefix("FILTERD_").lower()
        if (key := RENAMED.get(key, key)) in READERS:
            settings[key] = _read(key, value, name)
        # Only near misses are errors: Kubernetes sets FILTERD_PORT and the like for a service of that name.
        elif nearest := difflib.get_close_matches(key, READERS, n=1, cutoff=0.75):
            raise InputError(f"unknown variable {name}; did you mean FILTERD_{nearest[0].upper()}?")
    return settings


def _from_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    flags = {RENAMED.get(key, key): value for key, value in flags.items()}
    if unknown := flags.keys() - READERS.keys():
        raise InputError(f"unknown setting {min(unknown)!r}")
    return {
        key: _read(key, os.fspath(value) if isinstance(value, Path) else value, "--" + key.replace("_", "-"))
        for key, value in flags.items()
        if value is not None
    }


def _read(key: str, value: Any, source: str) -> Any:
    try:
        return READERS[key](value)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None


def _check(config: Config) -> None:
    """What no single value shows."""
    for name, own in config.policy().thresholds.every():
        where, table = (f" for {name}", config.thresholds[name]) if name else ("", vars(config))
        for key, at in own._asdict().items():
            if at < own.tag_at:
                raise InputError(
                    f"{key} ({at:g}) is below tag_at ({own.tag_at:g}){where}; it acts on spam only"
                )
        if table.get("quarantine_at") not in (None, OFF) and not config.quarantine:
            raise InputError(f"quarantine_at{where} needs a quarantine address")
    if config.tls_key and not config.tls_cert:
        raise InputError("tls_key needs tls_cert")
    if config.relay_ca and config.relay_tls == "off":
        raise InputError('relay_ca has no effect with relay_tls = "off"; remove one of them')
    if config.max_in_flight < config.max_message_size:
        raise InputError("max_in_flight must be at least max_message_size")
    if config.classes.get("ham", "ham") != "ham" or config.classes.get("spam", "spam") != "spam":
        raise InputError("classes: ham and spam cannot change sides")
    if FORGET in config.classes:
        raise InputError("classes: 'forget' is the address that takes a report back; choose another name")
    if unknown := config.feedback_names.keys() - {*config.labels, FORGET}:
        raise InputError(f"feedback_names: {min(unknown)!r} is neither a class nor 'forget'")
    if "{" in config.redis_prefix or "}" in config.redis_prefix:
        raise InputError("redis_prefix: braces are added for you; leave them out")
