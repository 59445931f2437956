"""Can the Authentication-Results of the servers in `authserv_ids` be believed, and do any arrive?"""

import re
import shutil
import subprocess
from collections.abc import Iterator

from filterd.app import ADMINISTRATOR, App, HistoryQuery
from filterd.config import Config
from filterd.doctor.finding import PATIENCE_SECONDS, Finding, fault, ok, warning
from filterd.policy.findings import Name

RECENT = 500  # records
ENOUGH = 50
RECIPE = "See docs/senders.md."
# The same header as a forger might write it.
FORMS = ("Authentication-Results: {}; dmarc=pass", 'authentication-results:(x) "{}" 1; dkim=pass')

_TABLE = re.compile(r"\w+:\{(?:[^{}]|\{[^{}]*\})*\}|[^\s,]+")
_MILTER = re.compile(r"(?:inet|unix|local):[^\s,}]+")


def check(config: Config, app: App | None) -> Iterator[Finding]:
    if not config.authserv_ids:
        return
    if shutil.which("postconf") and _run("postconf", "-h", "mail_version") is not None:
        yield from _postfix(config)
    else:
        yield warning(
            "there is no Postfix here to ask whether forged Authentication-Results are removed",
            f"See that your mail server removes those that name {', '.join(config.authserv_ids)}. {RECIPE}",
        )
    if app and config.history:
        yield from _arriving(app)


def _postfix(config: Config) -> Iterator[Finding]:
    tables = _TABLE.findall(_run("postconf", "-xh", "header_checks") or "")
    for server in config.authserv_ids:
        if all(_is_removed(form.format(name), tables) for form in FORMS for name in (server, server.upper())):
            yield ok(f"Postfix removes forged results that name {server}")
        else:
            yield fault(
                f"Postfix keeps forged results that name {server}, so anyone may pass for a proven sender",
                f"Run `deploy/postfix/setup proof {server}`, and reload Postfix. {RECIPE}",
            )
    for service in (_run("postconf", "-Px") or "").splitlines():
        name, _, value = service.partition(" = ")
        if name.startswith(("smtp/inet/", "smtpd/pass/")) and _bypasses(name.rpartition("/")[2], value):
            yield fault(
                f"on port 25, header_checks do not run before filterd ({service})",
                f"Use the milter, or put filterd after the queue. {RECIPE}",
            )
    if config.milter_listen and config.milter_listen.is_fixed:
        ours = str(config.milter_listen).rpartition("/")[2].rpartition(":")[2]
        milters = _MILTER.findall(_run("postconf", "-xh", "smtpd_milters") or "")
        if len(milters) > 1 and milters[0].endswith(ours):
            yield fault(
                "filterd is Postfix's first milter, so it sees no results", "Put it last in smtpd_milters."
            )


def _bypasses(option: str, value: str) -> bool:
    return bool(value) and (option == "smtpd_proxy_filter" or "no_header_body_checks" in value)


def _is_removed(header: str, tables: list[str]) -> bool:
    """The first table that matches decides."""
    actions = (_run("postmap", "-fq", header, table) for table in tables)
    return next(filter(None, actions), "").upper().startswith(("IGNORE", "STRIP", "REJECT", "DISCARD"))


def _arriving(app: App) -> Iterator[Finding]:
    records = app.history.search(ADMINISTRATOR, HistoryQuery(), size=RECENT).items
    proven = sum(any(name == Name.PROVEN for name, *_ in record.findings) for record in records)
    if proven:
        yield ok(f"{proven} of the last {len(records)} messages had a proven sender")
    elif len(records) >= ENOUGH:
        yield warning(
            f"none of the last {len(records)} messages had a proven sender",
            'See that the verifier runs before filterd, and that "authserv_ids" has the name that it writes.',
        )


def _run(*command: str) -> str | None:
    """What it prints, or None if it fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
