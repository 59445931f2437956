"""The scores from which mail is tagged, held, quarantined or refused, for the site, a domain or a user."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from filterd.mail.addresses import Address
from filterd.mail.aliases import Person

OFF = math.inf  # A score that no message reaches.

Table = Mapping[str, float]  # Some of the fields of Thresholds.


class Thresholds(NamedTuple):
    tag_at: float
    reject_at: float = OFF
    quarantine_at: float = OFF
    hold_at: float = OFF


@dataclass(frozen=True)
class ThresholdTables:
    """A user's table overrides their domain's, which overrides the site's, one setting at a time."""

    site: Table
    own: Mapping[Address, Table] = field(default_factory=dict)
    has_quarantine: bool = False

    def of(self, recipient: Person | None) -> Thresholds:
        if not self.own or not recipient:
            return self.usual
        user, address = recipient.user, Address(*recipient.address[:2])
        return self.under(Address("", user.domain), Address("", address.domain), user, address)

    @cached_property
    def usual(self) -> Thresholds:
        return self.under()

    def under(self, *names: Address) -> Thresholds:
        table = dict(self.site)
        for name in names:
            table.update(self.own.get(name, {}))
        # With a quarantine address and no score for it, all spam goes there.
        quarantine_at = table.get("quarantine_at", table["tag_at"]) if self.has_quarantine else OFF
        return Thresholds(
            table["tag_at"], table.get("reject_at", OFF), quarantine_at, table.get("hold_at", OFF)
        )

    def every(self) -> Iterator[tuple[Address | None, Thresholds]]:
        yield None, self.usual
        for name in self.own:
            yield name, self.under(Address("", name.domain), name)
