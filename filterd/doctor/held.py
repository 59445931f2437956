"""Is there room for held mail, and will its recipients hear of it?"""

from collections.abc import Iterator

from filterd.app.status import Status
from filterd.config import Config
from filterd.config.values import size_as_text
from filterd.doctor.finding import Finding, ok, warning

NEARLY_FULL = 0.8  # as in the alert


def check(status: Status, config: Config) -> Iterator[Finding]:
    if not config.policy().holds and not status.held.messages:
        return
    used = status.held.bytes / config.held_size
    text = f"{status.held.messages:,} held, in {used:.0%} of held_size ({size_as_text(config.held_size)})"
    if used > NEARLY_FULL:
        yield warning(f"{text}; what does not fit is tagged and delivered", 'Raise "held_size" or "hold_at".')
    else:
        yield ok(text)
    if 0 < status.redis_limit < status.redis_bytes - status.held.bytes + config.held_size:
        yield warning(
            "held mail can fill Redis before it reaches held_size, and then feedback waits",
            'Raise maxmemory, or lower "held_size".',
        )
    if not (config.console_url and config.domains):
        yield warning(
            "no digest can be sent, so nobody is told of their held mail",
            'Set "console_url" and "domains", and enable filterd-digest.timer.',
        )
