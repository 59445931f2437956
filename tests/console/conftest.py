import pytest

from tests.support import mail
from tests.support.console import Console


@pytest.fixture
def open_console(open_engine, tmp_path):
    """Its model is trained. It holds spam, and releases it into tmp_path/Maildir."""

    def open_one(**settings):
        engine = open_engine(**{"relay": f"maildir:{tmp_path}/Maildir", "hold_at": 5.0} | settings)
        for number in range(0 if engine.app.is_trained else 30):
            engine.learn(mail.spam(number), "spam")
            engine.learn(mail.ham(number), "ham")
        return Console(engine.app)

    return open_one


@pytest.fixture
def console(open_console):
    return open_console()
