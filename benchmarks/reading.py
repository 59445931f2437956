"""Reproduce the figures on disguises and recent mail in docs/accuracy.md.

    python -m benchmarks.reading CORPORA [--only SECTION ...]

CORPORA holds the folders spamassassin and modern-mix, each with an `index`.
"""

import argparse
import random
import re
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from benchmarks.accuracy import TAG_AT, TAUGHT, Lesson, lessons, messages, one_minus_roca, rates, taught
from filterd.bayes import Model, Settings
from filterd.mail import mime
from filterd.tokens import Tokenizer
from tests.support import disguises

TEXTS = 150
FILLER = 3000  # Characters.
RECENT_TAUGHT = 1000
CATCH = 0.97

tokenizer = Tokenizer()
VISIBLE: dict[str, Callable[[str, str], str]] = {
    "3 KB of ham below the text": lambda text, filler: disguises.part(f"{text}\n\n{filler}"),
    "300 bytes of ham above it": lambda text, filler: disguises.part(f"{filler[:300]}\n\n{text}"),
    "3 KB of ham above it": lambda text, filler: disguises.part(f"{filler}\n\n{text}"),
}


def plain_texts(mail: list[tuple[str, bytes]], side: str, shortest: int) -> list[str]:
    """In ASCII and without the marks of HTML, so that they can stand in any disguise."""
    firsts = (mime.parse(raw).parts[0] for label, raw in mail if label == side)
    texts = (part.text for part in firsts if part.media_type == "text/plain")
    return [re.sub(r"[^\n -~]|[<>&]", " ", text)[:FILLER] for text in texts if len(text) >= shortest]


def disguised(corpora: Path) -> None:
    model, later = (
        taught(lessons(corpora / "spamassassin")[:TAUGHT]),
        messages(corpora / "spamassassin")[TAUGHT:],
    )

    def is_tagged(body: str) -> bool:
        return model.score(tokenizer.features(disguises.message(body))) >= TAG_AT

    fillers = plain_texts(later, "ham", FILLER)
    pitches = [text for text in plain_texts(later, "spam", 600)[:TEXTS] if is_tagged(disguises.part(text))]

    def still_tagged(dress: Callable[[str, str], str]) -> float:
        return mean(is_tagged(dress(text, fillers[at % len(fillers)])) for at, text in enumerate(pitches))

    found = {name: still_tagged(dress) for name, dress in disguises.DISGUISES.items()}
    print(
        f"{len(pitches)} tagged texts in {len(found)} disguises: {mean(found.values()):.1%} stay tagged. The worst:"
    )
    for name in sorted(found, key=found.__getitem__)[:8]:
        print(f"  {found[name]:4.0%}  {name}")
    for name, dress in VISIBLE.items():
        print(f"With {name}: {still_tagged(dress):.0%}")


def without_artefacts(raw: bytes, chance: random.Random) -> bytes:
    """The classes of modern-mix come from different sources. This takes out what gives the source away.

    The spam's links were made harmless and its names redacted, the ham has placeholders, and nearly all the
    ham is a single part.
    """
    parts = [part for part in mime.parse(raw).parts if part.text]
    part = next(
        (part for part in parts if part.media_type == "text/html"),
        parts[0] if parts else mime.Part("text/plain"),
    )
    text = re.sub("hxxp", "http", part.text.replace("[.]", "."), flags=re.I)
    for placeholder in r"redacted|\balex\b", r"example(?=\.[a-z])":
        text = re.sub(placeholder, "".join(chance.choices("abcdefghiklmnoprstu", k=7)), text, flags=re.I)
    return disguises.part(text, f"{part.media_type}; charset=utf-8").encode()


def recent(corpora: Path) -> None:
    folder, chance = corpora / "modern-mix", random.Random(0)
    kinds = [line.split("-", 1)[1] for line in (folder / "index").read_text().splitlines()]
    cleaned = [(label, tokenizer.features(without_artefacts(raw, chance))) for label, raw in messages(folder)]
    for title, every in ("modern-mix", lessons(folder)), ("Without its sources' artefacts", cleaned):
        model, scores = Model(Settings()), []
        for label, features in every:
            scores.append((label, model.score(features)))
            model.add(label, features, model.weigh(label, features))
        print(f"{title}: (1-ROCA)% {one_minus_roca(scores):.3f}, {rates(scores)}")
        for kind in sorted(set(kinds) - {"spam"}):
            left_out(kind, list(zip(kinds, every, strict=True)))


def left_out(kind: str, every: list[tuple[str, Lesson]]) -> None:
    model = taught(lesson for own, lesson in every[:RECENT_TAUGHT] if own != kind)
    ham = [model.score(features) for own, (_, features) in every if own == kind]
    spam = sorted(model.score(features) for own, (_, features) in every[RECENT_TAUGHT:] if own == "spam")
    strict = spam[round((1 - CATCH) * len(spam))]
    print(
        f"  Never taught {kind}: {mean(score >= TAG_AT for score in ham):.0%} of it tagged, with"
        f" {mean(score >= TAG_AT for score in spam):.1%} of the spam;"
        f" {mean(score >= strict for score in ham):.0%} with {CATCH:.0%} of the spam"
    )


def main() -> None:
    sections = {one.__name__: one for one in (disguised, recent)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=[*sections], default=[*sections])
    arguments = parser.parse_args()
    for name in arguments.only:
        sections[name](arguments.corpora)


if __name__ == "__main__":
    main()
