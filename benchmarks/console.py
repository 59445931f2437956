"""Time every page of the console over 500,000 records and 50,000 held messages. It fails if one is too slow.

python -m benchmarks.console
"""

import argparse
import html
import os
import random
import re
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx2

from filterd.app import ADMINISTRATOR, Actor
from filterd.app.access.audit import Who
from filterd.app.access.sessions import Kind
from filterd.config import load
from filterd.console.routes import ROUTES
from filterd.console.visit import SESSION
from filterd.store import audit, held, history
from tests.support import mail
from tests.support.console import STAFF_PASSWORD, held_for, receive
from tests.support.engine import OpenEngine
from tests.support.processes import Redis, Site, eventually

LIMIT_SECONDS = 0.5
DAYS, USERS, DOMAINS, SENDERS, LESSONS, REPEATS = 13, 2000, 20, 40_000, 5000, 5
USER = "person7@domain7.example"
CATCH_ALL = "everything@domain0.example"  # It gets a tenth of all the mail.
SMALL_DOMAIN = "tiny.example"  # It has one message, the oldest, as have this sender and this subject.
RARE_SENDER, RARE_SUBJECT = "once@rare.example", "a needle in the haystack"
FURTHER = re.compile('href="([^"]*)">Search further back')


class Maker:
    """Varies a real record, or a real held message."""

    def __init__(self):
        self._random, self._start = random.Random(1), time.time() - DAYS * 86400
        self._words = mail.ham(0, words=4000).decode().split()[50:]

    def fields(self, number, count):
        rng = self._random
        person, sender = rng.randrange(USERS), rng.randrange(SENDERS)
        user = CATCH_ALL if number % 10 == 0 else f"person{person}@domain{person % DOMAINS}.example"
        author, subject = (
            f"news{sender}@mail.shop{sender % 5000}.example",
            " ".join(rng.sample(self._words, 7)),
        )
        if not number:
            user, author, subject = f"only@{SMALL_DOMAIN}", RARE_SENDER, RARE_SUBJECT
        new_id = history.id_at(self._start + number * DAYS * 86400 / count) + rng.randbytes(10).hex()
        return user, {
            "id": new_id,
            "author": author,
            "sender": f"bounce-{number}-{author}",
            "subject": subject,
        }


def fill(engine, records, held_count):
    app, maker = engine.app, Maker()
    run = app.imports.start(ADMINISTRATOR)
    run.learn(
        (label, engine.sample(mail.message(label, n)))
        for n in range(LESSONS // 2)
        for label in ("ham", "spam")
    )
    for person in range(USERS):
        name = f"person{person}@domain{person % DOMAINS}.example"
        app.teaching.learn(Actor.user(name), mail.ham(LESSONS + person), "ham")
        app.lists.add_all(ADMINISTRATOR, "allow", [f"friend{n}@example.net" for n in range(5)], name)
    app.teaching.learn(Actor.user(CATCH_ALL), mail.ham(0), "ham")
    for number in range(audit.MOST_ENTRIES):
        app.audit.note(Who("desk", "help desk", "192.0.2.1"), "allow", USER, f"friend{number}@example.net")

    made = [engine.record(engine.check(make(LESSONS), USER)) for make in (mail.ham, mail.ham, mail.spam)]
    for first in range(0, records, 500):
        batch = []
        for number in range(first, min(records, first + 500)):
            (record, features), (user, fields) = made[number % 3], maker.fields(number, records)
            # As in a full history, only the newest have their features.
            kept = features if number > records * 0.9 else features[:0]
            batch.append((record._replace(users=[user], **fields), kept))
        history.add(engine.db, batch, engine.config.history_size)

    receive(app, raw := mail.spam(LESSONS, words=1000), USER)
    [model] = held_for(app, USER)
    for first in range(0, held_count, 500):
        batch = []
        for number in range(first, min(held_count, first + 500)):
            user, fields = maker.fields(number, held_count)
            batch.append(model._replace(user=user, recipient=user, fingerprint=fields["id"], **fields))
        held.add(engine.db, batch, raw, engine.config.held_size)
    return run.id


def pages(app, import_id):
    """Who asks, and for what."""
    one = held_for(app, USER)[0]
    searches = [
        "",
        f"?sender={RARE_SENDER}",
        "?sender=@nowhere.example",
        "?subject=haystack",
        "?subject=发票",
        "?subject=e&sender=@rare.example",
    ]
    for path in "/mail", "/held":
        for role in "administrator", "help desk", "small help desk", "user", "catch-all":
            yield from ((role, path + search) for search in searches)
        yield "administrator", f"{path}?user={USER}"
        yield "administrator", f"{path}?user=@{SMALL_DOMAIN}"
        yield "administrator", f"{path}?until={time.strftime('%Y-%m-%d', time.localtime(time.time() - 9e5))}"
    yield "administrator", "/mail?verdict=unscored"
    for path in (
        f"/mail/{one.record_id}",
        f"/held/{one.id}",
        f"/held/{one.id}/discard",
        "/senders",
        "/reports",
    ):
        yield from ((role, path) for role in ("administrator", "help desk", "user"))
    yield from (("catch-all", "/reports"), ("small help desk", "/senders"), ("user", "/undo"), ("user", "/"))
    for path in (
        "/overview",
        "/lessons",
        "/lessons?by=import",
        f"/undo?import={import_id}",
        "/explain",
        "/log",
    ):
        yield "administrator", path
    yield "administrator", "/log?user=nobody@example.org"
    links = [f"/link/{app.links.sign(ADMINISTRATOR, *whose)}" for whose in ((USER, one.id), (CATCH_ALL,))]
    for path in "/login", "/static/console.css", f"/enter/{app.sessions.new_link(ADMINISTRATOR)}", *links:
        yield "nobody", path


def actions(app):
    """Who posts what, and where."""
    for one in held_for(app, USER)[:1]:
        yield "user", f"/mail/{one.record_id}/report", {"label": "spam"}
        yield "user", f"/held/{one.id}/release", {"allow": "yes"}
    yield "user", f"/held/{held_for(app, USER)[0].id}/discard", {}
    yield "nobody", f"/link/{app.links.sign(ADMINISTRATOR, USER, held_for(app, USER)[0].id)}", {}
    yield "user", "/senders/add", {"kind": "block", "sender": RARE_SENDER}
    yield "user", "/senders/remove", {"sender": RARE_SENDER}
    yield "user", "/undo", {"shown": time.time()}
    yield "administrator", "/explain", {"message": mail.spam(1).decode()}
    yield from (("administrator", path, {}) for path in ("/pause", "/resume", "/language"))
    yield "nobody", "/login", {"login": "desk", "password": STAFF_PASSWORD}
    yield "nobody", "/logout", {}


def sessions(app):
    for login, domains in ("boss", []), ("desk", ["domain7.example"]), ("small", [SMALL_DOMAIN]):
        app.logins.set_staff(ADMINISTRATOR, login, STAFF_PASSWORD, domains)
    staff = {"administrator": "boss", "help desk": "desk", "small help desk": "small"}
    tokens = {role: app.sessions.begin(Kind.STAFF, login) for role, login in staff.items()}
    users = {"user": USER, "catch-all": CATCH_ALL}
    return (
        tokens | {role: app.sessions.begin(Kind.USER, name) for role, name in users.items()} | {"nobody": ""}
    )


class Clock:
    def __init__(self, daemon, redis):
        self._url = f"http://127.0.0.1:{daemon.ports['console']}"
        self.console = eventually(lambda: daemon.workers[1:])[0]
        self._pids, self._clients = (self.console, redis.process.pid), {}
        self.rows = []

    def log_in(self, role, token):
        client = self._clients[role] = httpx2.Client(base_url=self._url, timeout=60, trust_env=False)
        client.cookies.update({SESSION: token} if token else {})

    def get(self, role, path):
        return self._clients[role].get(path)

    def time(self, role, path, form=None, repeats=1, is_whole=True):
        client, walls, cpus = self._clients[role], [], []
        if form is not None:
            form = form | {"token": re.search(r'name="token" value="(\w+)"', client.get("/login").text)[1]}
        for _ in range(repeats):
            cpu, place, parts = self._cpu(), path, 0
            while place:
                started = time.perf_counter()
                response = client.get(place) if form is None else client.post(place, data=form)
                walls.append(time.perf_counter() - started)
                assert response.status_code in (200, 303), (role, path, response.text)
                # A search that stops short is followed to its end, and all of its CPU time counts.
                further = is_whole and FURTHER.search(response.text)
                place, parts = further and html.unescape(further[1]), parts + 1
            cpus.append(self._cpu() - cpu)
        name = ("GET " if form is None else "POST ") + re.sub(r"[\w.-]{32,}", "…", path)
        name += f"  (in {parts} parts)" if parts > 1 else ""
        self.rows.append((max(walls), statistics.median(cpus), path))
        print(f"{max(walls) * 1000:7.0f} {statistics.median(cpus) * 1000:7.0f}  {role:16}{name}", flush=True)
        return response.text

    def _cpu(self):
        """Seconds that the console and Redis have run. The kernel has a clock for each process."""
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self._pids)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--records", type=int, default=500_000)
    parser.add_argument("--held", type=int, default=50_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        redis = Redis(Path(folder, "redis"))
        settings = {"redis": redis.url, "relay": f"maildir:{folder}/Maildir", "hold_at": 5.0}
        try:
            with (
                OpenEngine.open(load(os.devnull, {}, **settings), follow=False) as engine,
                closing(Site(Path(folder), console_listen="127.0.0.1:0", **settings)) as site,
            ):
                import_id = fill(engine, args.records, args.held)
                rows = measure(engine.app, site, redis, import_id)
        finally:
            redis.kill()
    wall, cpu = max(row[0] for row in rows), max(row[1] for row in rows)
    print(
        f"{len(rows)} requests: the slowest took {wall * 1000:.0f} ms, and the costliest {cpu * 1000:.0f} ms of CPU"
    )
    return int(wall > LIMIT_SECONDS)


def measure(app, site, redis, import_id):
    print(f"{history.size(app._parts.db).records:,} records, {app.held.count(ADMINISTRATOR):,} held messages")
    tokens, clock = sessions(app), Clock(site.serve(), redis)
    for role, token in tokens.items():
        clock.log_in(role, token)
    clock.get("nobody", "/login")  # It has started.
    print("wall ms  CPU ms  (the slowest of five, and the median of the console's and Redis's together)")
    print("Just after a start, while the console reads the history:")
    for path in "/mail", "/mail?subject=haystack", "/overview", "/lessons":
        clock.time("administrator", path, is_whole=False)
    while any(
        "still counting" in clock.get("administrator", path).text for path in ("/overview", "/lessons")
    ):
        time.sleep(1)
    status = Path(f"/proc/{clock.console}/status").read_text()
    megabytes = int(re.search(r"VmRSS:\s*(\d+)", status)[1]) >> 10
    print(
        f"It has read it in {time.clock_gettime(~clock.console << 3 | 2):.1f} s of CPU, and takes {megabytes} MB:"
    )
    assert RARE_SUBJECT in clock.time("administrator", "/mail?subject=haystack")

    for role, path in pages(app, import_id):
        clock.time(role, path, repeats=REPEATS)
    for route in (route for route in ROUTES if route.method == "GET"):
        pattern = re.sub(r"\{\w+\}", "[^/]+", route.path) + r"(\?.*)?"
        assert any(re.fullmatch(pattern, path) for *_, path in clock.rows), f"{route.path} is not timed"
    for role, path, form in actions(app):
        clock.time(role, path, form)
    return clock.rows


if __name__ == "__main__":
    sys.exit(main())
