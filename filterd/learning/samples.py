"""From messages to what is learned of them."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import NamedTuple

from filterd.errors import TemporaryError
from filterd.mail import identity, outlook, stamp, wrapper
from filterd.mail.headers import Head
from filterd.mail.proof import prove
from filterd.store.lesson import Features
from filterd.tokens import Tokenizer

PAGE_MESSAGES, PAGE_BYTES = 64, 4 << 20
FEW_PAGES = 4  # For fewer, other processes would cost more than they save.
MOST_PROCESSES = 3  # More would outrun the learning, which goes one lesson at a time.

Page = list[tuple[str, bytes]]  # labels and messages


class Sample(NamedTuple):
    identity: str
    features: Features
    sender: str = ""  # whose record it counts for


def as_taught(raw: bytes, subject_tag: str | None) -> bytes:
    """The message that a copy stands for, without what Outlook, SpamAssassin or filterd made of it."""
    return stamp.as_received(wrapper.opened(outlook.as_mail(raw)), subject_tag)


class Sampler(NamedTuple):
    tokenizer: Tokenizer
    subject_tag: str | None
    believed: Collection[str]  # authserv_ids

    def samples(self, raws: Sequence[bytes]) -> list[Sample]:
        heads = [Head(as_taught(raw, self.subject_tag)) for raw in raws]
        return [
            Sample(
                identity.identity(head),
                one.features,
                prove(head, self.believed).party if self.believed else "",
            )
            for head, one in zip(heads, self.tokenizer.read(heads), strict=True)
        ]


def in_bulk(sampler: Sampler, mail: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, Sample]]:
    """In order, and read on the other cores. It forks, so the caller must have no threads at work."""
    global _sampler
    _sampler, pages = sampler, _pages(mail)
    first = list(islice(pages, FEW_PAGES))
    if len(first) < FEW_PAGES:
        yield from chain.from_iterable(map(_read, first))
        return
    processes = min(MOST_PROCESSES, len(os.sched_getaffinity(0)))
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _follow_parent)
    ahead: deque[Future[list[tuple[str, Sample]]]] = deque()
    try:
        for page in chain(first, pages):
            ahead.append(pool.submit(_read, page))
            if len(ahead) > 4 * processes:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()
    except BrokenProcessPool:
        raise TemporaryError("a process that was reading the mail was killed; run this again") from None
    finally:
        pool.shutdown(cancel_futures=True)


_sampler: Sampler  # What the forked processes inherit.


def _read(page: Page) -> list[tuple[str, Sample]]:
    labels, raws = zip(*page, strict=True)
    return list(zip(labels, _sampler.samples(raws), strict=True))


def _pages(mail: Iterable[tuple[str, bytes]]) -> Iterator[Page]:
    page, size = Page(), 0
    for label, raw in mail:
        page.append((label, raw))
        size += len(raw)
        if len(page) == PAGE_MESSAGES or size > PAGE_BYTES:
            yield page
            page, size = [], 0
    if page:
        yield page


def _follow_parent() -> None:
    """An orphan would hold the state folder's lock, and so keep its Redis running."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)  # The learning is what the command waits for.
    threading.Thread(target=watch, daemon=True).start()
