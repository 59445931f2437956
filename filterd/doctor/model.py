"""Is the stored model fit to score?"""

from collections.abc import Iterator

from filterd.app.engine import Engine
from filterd.doctor.finding import Finding, fault, ok, warning
from filterd.store import redis_admin

FEW_LESSONS = 50
TRAIN = "Run `filterd train --ham PATH --spam PATH` with a few hundred recent messages of each."


def check(engine: Engine) -> Iterator[Finding]:
    config, head, model = engine.config, engine.local.head, engine.local.model
    shares = engine.writer.shares(head)
    spam = sum(share.lessons for share in shares if share.label in model.settings.spam_classes)
    ham = sum(share.lessons for share in shares) - spam
    learned = f"{ham:,} ham and {spam:,} spam"
    if not model.trained:
        yield fault(f"untrained, with {learned}, so mail passes unscored", TRAIN)
    elif min(ham, spam) < FEW_LESSONS:
        yield warning(f"trained on only {learned}, so little will be tagged", TRAIN)
    else:
        yield ok(f"trained on {learned}")
    if head.paused:
        yield fault("paused, so all mail passes untagged", "Run `filterd resume` once the model is mended.")

    for difference in engine.writer.terms.differences(head):
        yield fault(difference, "Every host and command that uses this store needs the same settings.")

    needed = engine.writer.limit(head) + (config.history_size if config.history else 0)
    if 0 < (most := redis_admin.memory(engine.db)[1]) < needed:
        yield warning(
            f"lessons and history may grow to {needed >> 20:,} MB, but Redis's maxmemory is {most >> 20:,} MB",
            'Raise maxmemory, or lower "history_size", or run `filterd budget SIZE`.',
        )
