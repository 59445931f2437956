"""filterd.Engine with its insides showing, for tests and benchmarks of the store and of learning."""

from filterd import Engine
from filterd.app import ADMINISTRATOR, Fate, LessonQuery, outcomes


class OpenEngine(Engine):
    def __init__(self, app):
        super().__init__(app)
        self.app = app

    def __getattr__(self, name):
        return getattr(self.app._parts, name)

    def sample(self, raw):
        return self.sampler().samples([raw])[0]

    def reporter(self, user):
        return self.rights.reporter(ADMINISTRATOR, user)

    def undo(self, **query):
        lessons = self.app.lessons
        return lessons.undo(ADMINISTRATOR, lessons.plan_undo(ADMINISTRATOR, LessonQuery(**query)))

    def record(self, checked):
        """As the history would keep it, with its features."""
        return outcomes.record_of(self.app._parts, checked, Fate("smtp")), checked.mail.reading.features
