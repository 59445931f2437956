"""What the jobs of the application layer work with."""

from filterd.app.access.actors import Rights
from filterd.config import Config
from filterd.config.alias_files import AliasFiles
from filterd.learning.local_model import LocalModel
from filterd.learning.publisher import Publisher
from filterd.learning.recorder import Recorder
from filterd.learning.samples import Sampler
from filterd.learning.store_opening import model_file
from filterd.learning.teacher import Teacher
from filterd.learning.upkeep import Upkeep
from filterd.learning.writer import Writer
from filterd.senders.local_tables import LocalTables
from filterd.store.connection import Connection
from filterd.tokens import Tokenizer


class Parts:
    def __init__(self, config: Config, db: Connection, tokenizer: Tokenizer | None = None) -> None:
        self.config, self.db = config, db
        self.policy = config.policy()
        self.aliases = config.aliases
        self.alias_files = AliasFiles(config.aliases, config.alias_files)
        self.rights = Rights(self.aliases)
        self.tokenizer = tokenizer or config.tokenizer()
        self.local = LocalModel(db, config, model_file(config))
        self.writer = Writer(db, self.local, config)
        self.teacher = Teacher(db, self.local, self.writer, config)
        self.senders = LocalTables(db)
        self.publisher = Publisher(db, self.local, self.writer, self.senders)
        self.recorder = Recorder(db, config)
        self.upkeep = Upkeep(db, self.local, self.writer, self.recorder)

    def sampler(self) -> Sampler:
        return Sampler(self.tokenizer, self.policy.subject_tag, self.config.authserv_ids)
