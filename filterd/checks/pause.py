"""The administrator's brake."""

from filterd.checks.check import Check, for_everyone
from filterd.learning.local_model import LocalModel
from filterd.policy.findings import Effect, Finding

_PAUSED = for_everyone(Finding("PAUSED", 0.0, "An administrator has paused the filter", Effect.SUSPENDS))
_RUNNING = for_everyone()


def check_for(local: LocalModel) -> Check:
    return lambda mail, policy: _PAUSED if local.paused else _RUNNING
