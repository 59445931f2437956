"""Group messages by their words. The fields of `Campaign` are the keys of `topics --json`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from filterd.config import Config
from filterd.errors import InputError
from filterd.lab.matrix import Floats, Integers, Matrix
from filterd.tokens.passages import Reader

WORDS = 10
SUBJECTS = 3
VOCABULARY = 10_000
LSA_DIMENSIONS = 100
_WORD = r"\b[^\W\d_]{2,30}\b"  # Letters only: numbers and codes tell a reader nothing.
_MARKUP = ["http", "https", "www", "com", "html"]


class Document(NamedTuple):
    name: str
    title: str
    text: str
    caught: bool | None  # None if the model gave no verdict.


@dataclass(frozen=True)
class Campaign:
    size: int
    caught: float | None
    words: list[str]
    subjects: list[str]
    messages: list[str]  # The most typical first.


class Wording:
    """The subject and text as the filter reads them: decoded, folded, and with Chinese cut into words."""

    def __init__(self, config: Config) -> None:
        self._reader = Reader(config.words, config.stop_words)

    def __call__(self, raw: bytes) -> str:
        *_, passages = self._reader.read(raw).fields
        return b" ".join(text for place, text in passages if place == "text").decode(errors="ignore")


def campaigns(documents: Sequence[Document], method: str, number: int, seed: int) -> list[Campaign]:
    """Largest first. A message that shares no word with another is in none."""
    stop_words = [*CountVectorizer(stop_words="english").get_stop_words(), *_MARKUP]
    vectorizer = CountVectorizer(
        token_pattern=_WORD, stop_words=stop_words, min_df=2, max_features=VOCABULARY, binary=True
    )
    try:
        present = vectorizer.fit_transform(document.text for document in documents)
    except ValueError:
        raise InputError("too little to group: no two messages share a word") from None
    worded = np.flatnonzero(present.getnnz(axis=1))
    present, words = present[worded], vectorizer.get_feature_names_out()
    weighted = TfidfTransformer().fit_transform(present)
    # A rough fit still makes groups, and copies may leave fewer than were asked for.
    with warnings.catch_warnings(action="ignore"):
        groups = _groups(present, weighted, method, min(number, len(worded) // 2, len(words)), seed)

    found, usual = [], _centre(weighted)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        centre = _centre(weighted[rows])
        members = [
            documents[at] for at in worded[rows[np.argsort(-(weighted[rows] @ centre), kind="stable")]]
        ]
        # Common in the group and rare outside it.
        telling = np.argsort(-centre * centre / (centre + usual), kind="stable")[:WORDS]
        verdicts = [member.caught for member in members if member.caught is not None]
        found.append(
            Campaign(
                len(members),
                sum(verdicts) / len(verdicts) if verdicts else None,
                words[telling[centre[telling] > 0]].tolist(),
                _subjects(members),
                [member.name for member in members],
            )
        )
    return sorted(found, key=lambda campaign: -campaign.size)


def _groups(present: Matrix, weighted: Matrix, method: str, number: int, seed: int) -> Integers:
    if number < 2:
        return np.zeros(present.shape[0], np.intp)
    if method == "lsa":
        # Its axes have signs and are not topics, so the messages are clustered along them.
        axes = TruncatedSVD(min(LSA_DIMENSIONS, *weighted.shape), random_state=seed)
        places = normalize(axes.fit_transform(weighted))
        return np.asarray(KMeans(number, n_init=5, random_state=seed).fit_predict(places))
    if method == "lda":
        shares = LatentDirichletAllocation(number, random_state=seed).fit_transform(present)
    else:
        model = NMF(number, beta_loss="kullback-leibler", solver="mu", init="nndsvda", random_state=seed)
        # Scaled so that each topic's words sum to 1, as in pLSA.
        shares = model.fit_transform(weighted) * model.components_.sum(axis=1)
    return np.asarray(shares.argmax(axis=1))


def _centre(rows: Matrix) -> Floats:
    return np.asarray(rows.mean(axis=0)).ravel()


def _subjects(members: Sequence[Document]) -> list[str]:
    """Spread over the more typical half, since the very first tend to be copies of one message."""
    titles = list(dict.fromkeys(member.title for member in members if member.title))
    return titles[:: max(1, len(titles) // (2 * SUBJECTS))][:SUBJECTS]
