"""What users have done with each proven sender's mail. It is read off the lessons, so undo and erase reach it."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from filterd.mail import lookalike_domains
from filterd.mail.aliases import Aliases
from filterd.store.lesson import Source, Step
from filterd.store.lessons import Vote, vote_of
from filterd.store.packing import Bytes

MOST_CREDIT, MOST_BLAME = 15.0, 5.0
POINTS_PER_USER = 4.0
LONE_USER_POINTS = 2.0  # One user is not the site.
SPAM_OUTWEIGHS = 2.0  # A sender that some users want and others report is left to its words.
WEAK = 0.5  # What it counts that a user kept mail, beside a report.
ADMINISTRATOR_USERS = 3  # The most users that the administrator's lessons stand for.

_VOTES, _ALIKE = "votes ", "alike "  # How the keys in the file begin.
_REPORTS = (Source.USER, Source.TRAP, Source.ADMINISTRATOR)


class _Standing(NamedTuple):
    points: float  # for a user who has said nothing
    wanted_by: set[str]  # the users whose last report on this sender was ham
    reported_by: set[str]  # and spam
    is_wanted: bool  # by anyone, even weakly


class Reputation:
    """Not thread-safe: the model's lock covers it. Applying a step twice is harmless."""

    def __init__(
        self, aliases: Aliases, votes: Iterable[Vote] = (), filed: Mapping[str, Bytes] | None = None
    ) -> None:
        """`filed` is what `to_file` gave. A sender's part of it is read when that sender is first met."""
        self._aliases, self._filed = aliases, filed or {}
        self._votes: dict[str, dict[str, Vote]] = {}  # by sender, then by lesson
        self._alike: dict[str, set[str]] = {}  # senders by skeleton
        self._standings: dict[str, _Standing] = {}
        for vote in votes:
            self._add(vote)

    def __bool__(self) -> bool:
        """Whether any sender may have a record."""
        return bool(self._votes or self._filed)

    def to_file(self) -> dict[str, Bytes]:
        votes = {_VOTES + sender: [*own.values()] for sender, own in self._votes.items()}
        changed = votes | {_ALIKE + skeleton: sorted(senders) for skeleton, senders in self._alike.items()}
        found = {key: data for key, data in self._filed.items() if key not in changed}
        return found | {key: json.dumps(rows).encode() for key, rows in changed.items() if rows}

    def apply(self, step: Step) -> None:
        if not (vote := vote_of(step.lesson)):
            return
        self._standings.pop(vote.sender, None)
        if step.sign > 0:
            self._add(vote)
        elif (own := self._votes_on(vote.sender)).pop(vote.key, None) and not own:
            self._senders_like(lookalike_domains.skeleton(vote.sender)).discard(vote.sender)

    def points(self, sender: str, user: str) -> float:
        """For that user, their own last word outweighs everyone else's."""
        standing = self._standing(sender)
        if user in standing.reported_by:
            return MOST_BLAME
        return -MOST_CREDIT if user in standing.wanted_by else standing.points

    def is_reported_by(self, sender: str, user: str) -> bool:
        return user in self._standing(sender).reported_by

    def is_wanted(self, sender: str) -> bool:
        return self._standing(sender).is_wanted

    def is_trusted(self, sender: str, user: str) -> bool:
        """By that user, or by more than one other."""
        return self.points(sender, user) < -LONE_USER_POINTS

    def has_twin(self, skeleton: str, user: str) -> bool:
        """Whether a sender in good standing has a name like this."""
        twins = self._senders_like(skeleton)
        return any(self.is_trusted(twin, user) for twin in twins)

    def _add(self, vote: Vote) -> None:
        skeleton = lookalike_domains.skeleton(vote.sender)
        self._votes.setdefault(vote.sender, self._votes_on(vote.sender))[vote.key] = vote
        self._alike.setdefault(skeleton, self._senders_like(skeleton)).add(vote.sender)

    def _votes_on(self, sender: str) -> dict[str, Vote]:
        if sender not in self._votes and (data := self._filed.get(_VOTES + sender)):
            votes = (Vote(name, Source(source), *rest) for name, source, *rest in json.loads(bytes(data)))
            self._votes[sender] = {vote.key: vote for vote in votes}
        return self._votes.get(sender, {})

    def _senders_like(self, skeleton: str) -> set[str]:
        if skeleton not in self._alike and (data := self._filed.get(_ALIKE + skeleton)):
            self._alike[skeleton] = set(json.loads(bytes(data)))
        return self._alike.get(skeleton, set())

    def _standing(self, sender: str) -> _Standing:
        if sender not in self._standings:
            if not self or not (votes := self._votes_on(sender)):
                return _NONE
            self._standings[sender] = self._tally(votes.values())
        return self._standings[sender]

    def _tally(self, votes: Iterable[Vote]) -> _Standing:
        last: dict[str, Vote] = {}  # Each user has one voice: their last report, or else what they last kept.
        taught = Counter[bool]()
        for vote in sorted(votes, key=lambda vote: (vote.source in _REPORTS, vote.time)):
            if vote.source is Source.ADMINISTRATOR:
                taught[vote.is_spam] += 1
            # Mail left in Junk would only echo our verdict.
            elif vote.source in _REPORTS or not vote.is_spam:
                last[str(self._aliases.user(vote.reporter))] = vote
        voices = {side: float(min(ADMINISTRATOR_USERS, taught[side])) for side in (False, True)}
        for vote in last.values():
            voices[vote.is_spam] += 1 if vote.source in _REPORTS else WEAK
        ham, spam = voices[False], voices[True]
        if ham > SPAM_OUTWEIGHS * spam:
            points = -min(MOST_CREDIT, POINTS_PER_USER * (ham - SPAM_OUTWEIGHS * spam))
        else:
            points = min(MOST_BLAME, max(0.0, spam - SPAM_OUTWEIGHS * ham))
        if len(last) + bool(taught) == 1 and not taught:
            points = max(-LONE_USER_POINTS, min(0.0, points))
        said = {user: vote.is_spam for user, vote in last.items() if vote.source is Source.USER}
        wanted_by = {user for user, is_spam in said.items() if not is_spam}
        return _Standing(points, wanted_by, said.keys() - wanted_by, ham > 0)


_NONE = _Standing(0.0, set(), set(), False)
