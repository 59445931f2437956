"""Is the stored model fit to score?"""

from collections.abc import Iterator

from filterd.app.status import Status
from filterd.config import Config
from filterd.doctor.finding import Finding, fault, ok, warning

FEW_LESSONS = 50
TRAIN = "Run `filterd train --ham PATH --spam PATH` with a few hundred recent messages of each."


def check(status: Status, config: Config) -> Iterator[Finding]:
    spam = sum(count for label, count in status.lessons.items() if label in status.spam_classes)
    ham = status.lessons.total() - spam
    learned = f"{ham:,} ham and {spam:,} spam"
    if not status.trained:
        yield fault(f"untrained, with {learned}, so mail passes unscored", TRAIN)
    elif min(ham, spam) < FEW_LESSONS:
        yield warning(f"trained on only {learned}, so little will be tagged", TRAIN)
    else:
        yield ok(f"trained on {learned}")
    if status.paused:
        yield fault("paused, so all mail passes untagged", "Run `filterd resume` once the model is mended.")

    for difference in status.differences:
        yield fault(difference, "Every host and command that uses this store needs the same settings.")

    needed = status.budget_bytes + (config.history_size if config.history else 0)
    if 0 < (most := status.redis_limit) < needed:
        yield warning(
            f"lessons and history may grow to {needed >> 20:,} MB, but Redis's maxmemory is {most >> 20:,} MB",
            'Raise maxmemory, or lower "history_size", or run `filterd budget SIZE`.',
        )
