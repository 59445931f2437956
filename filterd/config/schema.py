"""Every setting, with its reader, default and help. Flags and docs/configuration.md are made from this."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filterd.config import accounts, toml_tables
from filterd.config import values as v
from filterd.config.values import Endpoint, ImapServer, Relay
from filterd.errors import InputError
from filterd.mail.addresses import Address
from filterd.mail.aliases import Aliases
from filterd.mail.envelope import LOOPBACK, Network
from filterd.policy.decision import Policy
from filterd.policy.rules import Rule
from filterd.policy.thresholds import Thresholds, ThresholdTables

if TYPE_CHECKING:
    from filterd.bayes import Settings
    from filterd.tokens import Tokenizer

T = TypeVar("T")

FORGET = "forget"  # Stands where a class would, to take a report back.
SYSTEM_STATE_DIR = Path("/var/lib/filterd")
LOCAL = [str(network) for network in LOOPBACK]


def setting(topic: str, read: Callable[[Any], T], default: object, about: str) -> T:
    """`default` is written as it would be in the file."""
    return field(
        default_factory=lambda: None if default is None else read(default),  # type: ignore[return-value]
        metadata={"topic": topic, "read": read, "default": default, "about": about},
    )


NETWORKS = v.list_of(v.network)
LISTENER = v.or_off(v.endpoint)


# fmt: off
@dataclass(frozen=True, repr=False)  # No repr: it holds secrets.
class Config:
    redis: str | None = setting("Store", v.text, None,
        "URL of an outside Redis. Unset, filterd runs a private one in the state folder.")
    redis_password: str | None = setting("Store", v.text, None,
        "Password for that Redis, to keep it out of the URL and the process list.")
    redis_prefix: str = setting("Store", v.text, "filterd",
        "Starts every key. Daemons with the same Redis and prefix share one model.")
    redis_timeout: float = setting("Store", v.seconds, "5s",
        "How long to wait for an answer from Redis.")
    state_dir: Path | None = setting("Store", v.path, None,
        "Folder of the private Redis and of the model file. Unset: `/var/lib/filterd` for root or where "
        "that exists, otherwise `~/.local/state/filterd`.")
    budget: int | None = setting("Store", v.size, None,
        "Most memory that lessons and tables may take in Redis. The store starts with 1GB and remembers "
        "a larger value. Once it holds lessons, only `filterd budget` lowers it.")

    events: str = setting("Model", v.one_of("multinomial", "bernoulli"), "multinomial",
        "Event model: `multinomial` or `bernoulli`.")
    training: str = setting("Model", v.one_of("adaptive", "textbook"), "adaptive",
        "`adaptive` weighs each lesson by how much it surprises; `textbook` weighs all alike and "
        "scores by the plain posterior.")
    alpha: float | None = setting("Model", v.positive, None,
        "Smoothing. Unset, each kind of training has its own; for `textbook` it is 1 (Laplace).")
    classes: dict[str, str] = setting("Model", v.table_of(v.text, v.one_of("spam", "ham")), {},
        'More classes, and the side that each counts for: `{ phishing = "spam", newsletter = "ham" }`.')
    words: tuple[str, ...] = setting("Model", v.list_of(v.text), [],
        "Chinese words to add to jieba's dictionary.")
    stop_words: tuple[str, ...] = setting("Model", v.list_of(v.text), [],
        "Words, in any language, that never become tokens.")

    tag_at: float = setting("Verdicts", v.number, 5.0,
        "Score from which mail is spam. Unless you set it, a lower `reject_at` or `hold_at` lowers it too.")
    reject_at: float | None = setting("Verdicts", v.or_off(v.number), None,
        "Score from which mail is refused. Leave it unset behind a queue, where a refusal bounces "
        "to a forged sender.")
    quarantine: str | None = setting("Verdicts", v.address, None,
        "Address that gets spam in place of its recipients.")
    quarantine_at: float | None = setting("Verdicts", toml_tables.score_or_off, None,
        "Score from which mail goes to `quarantine`. Unset, all spam does; with `off`, none.")
    hold_at: float | None = setting("Verdicts", v.or_off(v.number), None,
        "Score from which mail is held in the store, until it is released or expires.")
    subject_tag: str | None = setting("Verdicts", v.text, None,
        'Text to put before the subject of spam, such as `"[SPAM]"`. It breaks DKIM signatures.')
    thresholds: dict[Address, dict[str, float]] = setting("Verdicts", toml_tables.thresholds, {},
        "`tag_at`, `hold_at`, `reject_at` and `quarantine_at` for a domain or a user.")
    rules: tuple[Rule, ...] = setting("Verdicts", v.list_of(toml_tables.rule), [],
        "Site rules, as `[[rules]]` tables.")
    observe: bool = setting("Verdicts", v.boolean, False,
        "Add only `X-Filterd-*` headers, remove none, and never reject or redirect.")
    without_model: str = setting("Verdicts", v.one_of("pass", "defer"), "pass",
        "What happens to mail while neither Redis nor the model file gives a model: `pass` it unscored, or `defer` it.")

    authserv_ids: tuple[str, ...] = setting("Senders", v.list_of(v.lower), [],
        "Names of the servers whose `Authentication-Results` are believed. Forged ones must be removed first.")
    correspondents: bool = setting("Senders", v.boolean, True,
        "Remember to whom each user writes, so that the replies are not junked.")
    correspondent_age: float = setting("Senders", v.seconds, "365d",
        "How long an address is remembered after the user last wrote to it.")

    listen: Endpoint | None = setting("SMTP proxy", LISTENER, "127.0.0.1:10025",
        "Where mail comes in, by SMTP or LMTP. Any listener can be `unix:PATH` or `off`, "
        "and port 0 is any free port.")
    relay: Relay | None = setting("SMTP proxy", v.relay, None,
        "Where mail goes on: `HOST:PORT`, `unix:PATH`, `lmtp://HOST:PORT`, `lmtp:unix:PATH` or `maildir:PATH`.")
    hostname: str | None = setting("SMTP proxy", v.text, None,
        "Name in greetings and `Received`. Unset, the machine's name.")
    clients: tuple[Network, ...] = setting("SMTP proxy", NETWORKS, [],
        "Networks beside loopback that may relay to any address, and use the milter and spamd.")
    domains: tuple[str, ...] = setting("SMTP proxy", v.list_of(v.domain), [],
        "Our own domains: any client may send mail to these, and only their users get digests.")
    xforward_peers: tuple[Network, ...] = setting("SMTP proxy", NETWORKS, LOCAL,
        "Networks whose XFORWARD is believed.")
    proxy_peers: tuple[Network, ...] = setting("SMTP proxy", NETWORKS, [],
        "Load balancers, which must start each connection to `listen` with a PROXY header.")
    tls_cert: Path | None = setting("SMTP proxy", v.path, None,
        "PEM certificate chain. With it, both SMTP listeners offer STARTTLS.")
    tls_key: Path | None = setting("SMTP proxy", v.path, None,
        "PEM private key, unless `tls_cert` holds it.")
    relay_tls: str = setting("SMTP proxy", v.one_of("auto", "verify", "off"), "auto",
        "`verify` requires STARTTLS and a valid certificate of the next hop; `off` sends in the clear; "
        "`auto` is `off` on loopback and `verify` elsewhere.")
    relay_ca: Path | None = setting("SMTP proxy", v.path, None,
        "PEM file of the authorities trusted for the next hop. Unset, the system's.")
    relay_timeout: float = setting("SMTP proxy", v.seconds, "60s",
        "How long to wait for the next hop to connect or to answer a command.")
    relay_data_timeout: float = setting("SMTP proxy", v.seconds, "10m",
        "How long it may take to read a message, and then again to answer the final dot.")

    feedback_listen: Endpoint | None = setting("Feedback", LISTENER, "127.0.0.1:10027",
        "Where reports come in.")
    feedback_clients: tuple[Network, ...] = setting("Feedback", NETWORKS, LOCAL,
        "Networks that may report without logging in. Their envelope sender is believed.")
    feedback_accounts: tuple[str, ...] = setting("Feedback", v.list_of(accounts.account), [*accounts.USUAL],
        "Accounts of this host, beside root and filterd's own, that may do so. Names or user IDs.")
    feedback_passwords: Path | None = setting("Feedback", v.path, None,
        "File of logins for SMTP AUTH over TLS, as `filterd password` writes them.")
    feedback_names: dict[str, str] = setting("Feedback", v.table_of(v.text, v.lower), {},
        'Other local parts for reports: `{ spam = "junk", ham = "notjunk", forget = "oops" }`.')
    traps: tuple[str, ...] = setting("Feedback", v.list_of(v.address), [],
        "Spam-trap addresses. Mail for them on the feedback listener is learned whole, as spam.")
    reports_per_hour: int = setting("Feedback", v.count, 2000,
        "Most lessons that one user or trap may give in an hour. More are deferred.")
    user_quota: int = setting("Feedback", v.count, 25,
        "Most lessons of one class, in any 30 days, that one user or trap adds to the shared model. "
        "It rises to 1% of the administrator's lessons of that class, once that is more.")
    aliases: Aliases = setting("Feedback", toml_tables.aliases, {},
        'Addresses, logins or `@domains` that are the same user: `{ "al@example.org" = "alice@example.org" }`. '
        "A list names the readers of a shared address.")
    alias_files: tuple[Path, ...] = setting("Feedback", v.list_of(v.path), [],
        "The mail server's `virtual` and `aliases` files, which say who reads the mail of a shared address.")
    learn_outgoing: bool = setting("Feedback", v.boolean, False,
        "Learn as ham what logged-in users send through the milter, unless it looks like spam.")

    maildirs: str | None = setting("Mailboxes", v.text, None,
        "Path of a user's Maildir, with `{user}`, or with `{domain}` and `{local}`, where their name stands.")
    imap: str | None = setting("Mailboxes", v.text, None,
        "In place of `maildirs`: `imaps://LOGIN@HOST`, or `imap://LOGIN@HOST`, with STARTTLS except on loopback.")
    imap_password: str | None = setting("Mailboxes", v.text, None,
        "Password of that login.")
    imap_users: Path | None = setting("Mailboxes", v.path, None,
        "File with a user on each line. With it the login is a master user, and reads their mailboxes.")
    imap_ca: Path | None = setting("Mailboxes", v.path, None,
        "PEM file of the authorities trusted for the IMAP server, here and in `console_imap`. Unset, the system's.")
    sweep: bool = setting("Mailboxes", v.boolean, False,
        "Have `filterd sync` move to Junk the unread copies, under two days old, of what was reported as spam.")

    http_listen: Endpoint | None = setting("Other listeners", LISTENER, "127.0.0.1:10028",
        "Where metrics, health checks and the API are served.")
    api_token: str | None = setting("Other listeners", v.text, None,
        "Bearer token for the API's POSTs, which are off while it is unset.")
    milter_listen: Endpoint | None = setting("Other listeners", LISTENER, None,
        "Where Postfix or Sendmail reaches the milter.")
    junk_extension: str | None = setting("Other listeners", v.address_extension, None,
        "When recipients differ, the milter readdresses those for whom mail is spam to `user+THIS@domain`.")
    spamd_listen: Endpoint | None = setting("Other listeners", LISTENER, None,
        "Where `spamc`, Exim or Haraka reaches filterd.")
    spamd_learn: bool = setting("Other listeners", v.boolean, False,
        "Let spamd clients teach with TELL. They can name any user.")

    console_listen: Endpoint | None = setting("Console", LISTENER, None,
        "Where the web console is served. Unset, it is off.")
    console_url: str | None = setting("Console", v.web_address, None,
        "Where users reach the console, such as `https://mail.example.org/filterd`. A digest's links start with it.")
    console_proxies: tuple[Network, ...] = setting("Console", NETWORKS, LOCAL,
        "Networks of the web proxies in front of it, whose `X-Forwarded-For` is believed.")
    console_imap: ImapServer | None = setting("Console", v.or_off(v.imap_server), None,
        "The server that checks users' passwords: `imaps://HOST`, or `imap://HOST`, with STARTTLS except on "
        "loopback. Unset, only staff can log in.")
    console_domain: str | None = setting("Console", v.domain, None,
        "The users' domain, if that server's logins are bare names or it ignores a login's domain.")

    held_age: float = setting("Held mail", v.seconds, "30d",
        "How long a message is held. A change applies to mail that is held from then on.")
    held_size: int = setting("Held mail", v.size, "1GB",
        "Most memory that held mail may take in Redis, apart from `budget`. More is tagged and delivered.")
    held_message_size: int = setting("Held mail", v.size, "25MB",
        "Largest message that is held. A larger one is tagged and delivered.")
    digest_from: str | None = setting("Held mail", v.address, None,
        "The address in a digest's `From`. Unset, `postmaster` at the user's domain.")
    digest_language: str = setting("Held mail", v.one_of("en", "zh"), "en",
        "The digest's language: `en` for English or `zh` for Chinese.")

    history: bool = setting("History", v.boolean, True,
        "Keep a record of each verdict. Inline forwards and `filterd history` need it.")
    history_size: int = setting("History", v.size, "1GB",
        "Most memory that records may take in Redis, apart from `budget`.")
    history_subjects: bool = setting("History", v.boolean, True,
        "Keep each message's subject in its record.")
    history_age: float = setting("History", v.seconds, "14d",
        "How long a record is kept.")

    workers: int | None = setting("Limits", v.count, None,
        "Worker processes. Unset, one per core.")
    max_message_size: int = setting("Limits", v.size, "64MB",
        "Largest message, at every listener.")
    max_recipients: int = setting("Limits", v.count, 1000,
        "Most recipients of one message.")
    max_connections: int = setting("Limits", v.count, 1000,
        "Most open connections to each listener, per worker.")
    max_in_flight: int = setting("Limits", v.size, "256MB",
        "Most bytes of mail that one worker holds at a time.")
    idle_timeout: float = setting("Limits", v.seconds, "5m",
        "How long a client may stay silent. A whole message may take twelve times as long.")
    # fmt: on

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(("ham", "spam", *self.classes)))

    def check_labels(self, labels: Iterable[str]) -> None:
        if unknown := set(labels) - set(self.labels):
            known = ", ".join(self.labels)
            raise InputError(
                f"unknown class {min(unknown)!r}; use one of {known}, or add it to [classes] in the config"
            )

    @cached_property
    def report_addresses(self) -> dict[str, str]:
        """The class, or "forget", that each local part on the feedback listener stands for."""
        return {self.feedback_names.get(label, label.lower()): label for label in (*self.labels, FORGET)}

    def policy(self) -> Policy:
        site = {name: getattr(self, name) for name in Thresholds._fields}
        given = {name: score for name, score in site.items() if score is not None}
        tables = ThresholdTables(given, self.thresholds, has_quarantine=bool(self.quarantine))
        return Policy(tables, self.rules, self.quarantine, self.subject_tag, self.observe)

    @property
    def our_name(self) -> str:
        return self.hostname or os.uname().nodename

    @cached_property
    def trusted_clients(self) -> tuple[Network, ...]:
        return LOOPBACK + self.clients

    @property
    def state_folder(self) -> Path:
        if self.state_dir:
            return self.state_dir.absolute()
        if os.geteuid() == 0 or SYSTEM_STATE_DIR.exists():
            return SYSTEM_STATE_DIR
        return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "filterd")

    # These two import late, so that commands which need no NumPy start quickly.
    def tokenizer(self) -> Tokenizer:
        from filterd.tokens import Tokenizer

        return Tokenizer(self.words, self.stop_words)

    def bayes(self) -> Settings:
        from filterd.bayes import Settings

        spam = frozenset({"spam", *(name for name, side in self.classes.items() if side == "spam")})
        return Settings(self.events, self.training, self.alpha, spam)  # type: ignore[arg-type]
