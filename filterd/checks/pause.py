"""The administrator's brake."""

from filterd.checks.check import NOTHING, Check, for_everyone
from filterd.learning.local_model import LocalModel
from filterd.policy.findings import Effect, Finding, Name

_PAUSED = for_everyone(Finding(Name.PAUSED, 0.0, "An administrator has paused the filter", Effect.SUSPENDS))


def check_for(local: LocalModel) -> Check:
    return lambda mail, policy: _PAUSED if local.paused else NOTHING
