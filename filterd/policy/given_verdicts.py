"""Read the verdict that a message already bears: ours, or another filter's."""

import re

from filterd.mail import stamp
from filterd.policy.decision import Verdict

_STAMPED_VERDICT = re.compile(rb"^x-(?:spam|filterd)-status:[^:]*\sverdict=(\w+)", re.M)
_OTHER_SAYS_SPAM = re.compile(
    rb"\n(?:x-spam(?:-flag|-status)?:\s*+(?:yes|true)"
    rb"|x-rspamd-action:\s*+(?:reject|add.header|rewrite.subject)"
    rb"|x-spamd-result:\s*+default: true)",
    re.IGNORECASE,
)


def other_verdict(raw: bytes) -> str:
    """Rspamd's or SpamAssassin's. Rspamd marks only spam, so no mark means ham."""
    return "spam" if _OTHER_SAYS_SPAM.search(stamp.top(raw)) else "ham"


def stamped_verdict(raw: bytes) -> Verdict | None:
    """What our stamp on a delivered copy says."""
    if not stamp.stamp_id(raw):
        return None
    # The ID ends our stamp. What stands below it is the sender's.
    stated = _STAMPED_VERDICT.findall(stamp.top(raw).lower().partition(b"\nx-filterd-id:")[0])[-1:]
    return next((verdict for verdict in Verdict if [verdict.encode()] == stated), None)
