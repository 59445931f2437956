"""Label mail by classification EM: score it, learn the surest, and score it again.

The model is filterd's own, so what converges here is what the store will hold. Soft EM on a textbook model
did no better than the labels alone: it drifts to topics, and mail has many more than two.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from filterd.bayes import Model
from filterd.engine.engine import Engine
from filterd.engine.teacher import Sample
from filterd.errors import InputError
from filterd.store import lessons
from filterd.store.lesson import Source

# The share of each class that each round believes. It starts low, as an early mistake breeds more.
ROUNDS = (0.03, 0.06, 0.12, 0.25, 0.45, 0.65, 0.85)
SPAM_CAUTION = 0.6  # Of that share. Ham taken for spam is the costly mistake.

Taught = tuple[str, Sample]


def starting_point(
    engine: Engine, labelled: Sequence[Taught], unlabelled: Iterable[Sample]
) -> tuple[Model, list[Sample]]:
    """The stored model as it will be with the labelled mail, and the messages that nobody has labelled.

    Earlier guesses at these messages are left out of it, or they would vouch for themselves.
    """
    model = Model(engine.copy.model.settings)
    for label, column in engine.copy.model.columns().items():
        model.add(label, *column)
    new = {sample.identity: (label, sample) for label, sample in labelled}
    unknown = {sample.identity: sample for sample in unlabelled if sample.identity not in new}
    identities = [*new, *unknown]
    for at in range(0, len(identities), lessons.PAGE):
        for lesson in lessons.about(engine.db, identities[at : at + lessons.PAGE]):
            now = lesson.now
            repeated = now.source is Source.ADMINISTRATOR and lesson.identity in new
            if repeated and new[lesson.identity][0] == now.label:
                del new[lesson.identity]
            elif repeated or now.source is Source.GUESS:
                model.add(now.label, lesson.features, (-now.plain, -now.hard))
            else:
                unknown.pop(lesson.identity, None)
    for label, sample in new.values():
        model.add(label, sample.features, model.weigh(label, sample.features))
    # An identity is a hash, so this mixes the classes however the mailbox was sorted.
    return model, [unknown[identity] for identity in sorted(unknown)]


def guess(
    model: Model, samples: Sequence[Sample], progress: Callable[[Sequence[float]], Iterable[float]] = iter
) -> list[Taught]:
    """The last round's labels. The model is left as it was."""
    if not model.trained:
        raise InputError("--unlabelled needs some ham and some spam to start from; add --ham and --spam")
    guesses: list[Taught] = []
    for share in progress(ROUNDS):
        added = []
        for label, sample in guesses:
            weights = model.weigh(label, sample.features)
            model.add(label, sample.features, weights)
            added.append((label, sample.features, weights))
        guesses = _surest(model, samples, share)
        for label, features, weights in added:
            model.add(label, features, [-weight for weight in weights])
    return guesses


def _surest(model: Model, samples: Sequence[Sample], share: float) -> list[Taught]:
    sign, labels = model.settings.sign, model.labels
    ranked: dict[str, list[tuple[float, int]]] = {label: [] for label in labels}
    for place, sample in enumerate(samples):
        score = model.score(sample.features)
        for label in labels if len(labels) == 2 else [model.category(sample.features)]:
            if score * sign(label) > 0:
                ranked[label].append((-abs(score), place))
    chosen: dict[int, str] = {}
    for label, own in ranked.items():
        most = math.floor(len(own) * share * (SPAM_CAUTION if sign(label) > 0 else 1))
        chosen |= {place: label for _, place in sorted(own)[:most]}
    return [(chosen[place], samples[place]) for place in sorted(chosen)]
