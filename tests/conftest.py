import itertools
import os
import shutil
from contextlib import ExitStack, closing

import pytest

from filterd.config import load
from tests.support import mail
from tests.support.engine import OpenEngine
from tests.support.processes import Redis, Site
from tests.support.servers import Dovecot, Postfix
from tests.support.smtp import Sink

LESSONS = 60  # of each class, in a trained site


@pytest.fixture(scope="session")
def trained_state(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("trained"))
    spam = mail.write_folder(site.folder / "spam", map(mail.spam, range(LESSONS)))
    ham = mail.write_folder(site.folder / "ham", map(mail.ham, range(LESSONS)))
    site.run("train", "--spam", spam, "--ham", ham)
    site.run("backup", site.folder / "backup")
    return site.folder


@pytest.fixture
def sink():
    with closing(Sink()) as sink:
        yield sink


@pytest.fixture
def new_site(tmp_path, sink):
    """An untrained site that relays to the sink."""
    with closing(Site(tmp_path / "site", relay=sink.address)) as site:
        yield site
        for daemon in site.daemons:
            print(daemon.log[-2000:])
            assert "unexpected failure" not in daemon.log or getattr(site, "expects_bugs", False)


@pytest.fixture
def site(new_site, trained_state):
    shutil.copytree(trained_state / "state", new_site.folder / "state")
    return new_site


@pytest.fixture
def daemon(site):
    return site.serve()


@pytest.fixture
def start_redis(tmp_path):
    numbers = itertools.count()
    with ExitStack() as stack:

        def start(*lines, **options):
            server = Redis(tmp_path / f"redis{next(numbers)}", *lines, **options)
            stack.callback(server.kill)
            return server

        yield start


@pytest.fixture
def redis(start_redis):
    return start_redis("appendonly yes", "appendfsync always")


@pytest.fixture
def shared_site(new_site, redis, trained_state):
    """A trained site on an outside Redis."""
    new_site.configure(redis=redis.url, redis_timeout="2s")
    new_site.run("restore", trained_state / "backup")
    return new_site


@pytest.fixture
def open_engine(start_redis):
    url = start_redis().url
    with ExitStack() as stack:

        def open_one(follow=False, **settings):
            config = load(os.devnull, {}, **{"redis": url} | settings)
            return stack.enter_context(OpenEngine.open(config, follow=follow))

        yield open_one


@pytest.fixture
def postfix(sink):
    with closing(Postfix(sink)) as server:
        yield server


@pytest.fixture
def dovecot():
    with closing(Dovecot()) as server:
        yield server
