"""The test string that every spam filter treats as spam."""

import stringzilla

from filterd.checks.check import NOTHING, ForRecipient, Mail, for_everyone
from filterd.policy.decision import Policy
from filterd.policy.findings import Effect, Finding, Name

GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
WITHIN = 16 * 1024

_FOUND = for_everyone(Finding(Name.GTUBE, 1000.0, "It holds the test string for spam filters", Effect.DENIES))


def check(mail: Mail, policy: Policy) -> ForRecipient:
    return _FOUND if stringzilla.contains(mail.raw, GTUBE, 0, WITHIN) else NOTHING
