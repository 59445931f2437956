"""filterd for other Python programs. docs/api.md shows how to call it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from filterd.app import ADMINISTRATOR, App, Checked, Result
from filterd.config import FORGET, Config, load


class Engine:
    """Whoever can open the store is its administrator. The calls block, and are safe from any thread."""

    def __init__(self, app: App) -> None:
        self._app, self.config = app, app.config

    @classmethod
    @contextmanager
    def open(cls, config: Config | None = None, *, follow: bool = True, **settings: Any) -> Iterator[Self]:
        """Load the model. With `follow`, keep up with what others learn for as long as it is open."""
        with App.open(config or load(**settings)) as app:
            app.load_model()
            if follow:
                app.start_upkeep()
            yield cls(app)

    def check(self, raw: bytes, user: str | None = None, sender: str = "", client: str = "") -> Checked:
        """Score a message, or a delivered copy of one, as it would be for that recipient."""
        return self._app.filtering.check(ADMINISTRATOR, raw, user, sender, client)

    def learn(self, raw: bytes, label: str, user: str | None = None) -> Result:
        """Teach as that user, or as the administrator. The lesson is stored when this returns."""
        return self._app.teaching.learn(ADMINISTRATOR, raw, label, user)

    def forget(self, raw: bytes, user: str | None = None) -> Result:
        return self.learn(raw, FORGET, user)
