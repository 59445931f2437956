"""What can be done with filterd. Listeners and commands call only this layer, through the names here."""

from filterd.app.access.actors import ADMINISTRATOR, Actor
from filterd.app.application import App
from filterd.app.checked import Checked
from filterd.app.held.held_mail import HeldQuery, NotHeld
from filterd.app.held.links import BadLink, Link
from filterd.app.history import HistoryQuery
from filterd.app.lessons import LessonQuery
from filterd.app.outcomes import Fate
from filterd.app.sync.visit import Pass
from filterd.learning.teaching_rules import Result
from filterd.policy.decision import Action, Verdict
from filterd.policy.findings import Finding
from filterd.policy.marking import Marked
from filterd.store.connection import StoreDown
from filterd.store.held import Held
from filterd.store.history import Record
from filterd.store.lesson import Source
from filterd.store.lessons import TooManyReports

__all__ = [
    "ADMINISTRATOR",
    "Action",
    "Actor",
    "App",
    "BadLink",
    "Checked",
    "Fate",
    "Finding",
    "Held",
    "HeldQuery",
    "HistoryQuery",
    "LessonQuery",
    "Link",
    "Marked",
    "NotHeld",
    "Pass",
    "Record",
    "Result",
    "Source",
    "StoreDown",
    "TooManyReports",
    "Verdict",
]
