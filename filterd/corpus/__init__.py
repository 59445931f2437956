"""Read the files that users hand us: messages, mailboxes, indexes and tables."""

from filterd.corpus.folders import messages
from filterd.corpus.indexes import index
from filterd.corpus.item import Item
from filterd.corpus.order import by_date, interleave
from filterd.corpus.tables import table
from filterd.corpus.text import printable

__all__ = ["Item", "by_date", "index", "interleave", "messages", "printable", "table"]
