"""Write a store and a backup with a released filterd, and note what that release says of them.

In a checkout of the release: PYTHONPATH=. python -P PATH/TO/write_store.py PATH/TO/tests/upgrade/VERSION
"""

import json
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import mail
from tests.support.processes import Site, eventually
from tests.support.smtp import Sink

USERS = ["alice@example.org", '"bob"@example.org', "张三@xn--fsqu00a.example", "carol@example.org."]


def write(site, target):
    folders = {
        label: mail.write_folder(site.folder / label, (mail.message(label, n, words=20) for n in range(25)))
        for label in ("spam", "ham")
    }
    site.run("train", "--spam", folders["spam"], "--ham", folders["ham"])
    site.run("erase", "nobody@example.org", "--yes")  # It folds the journal, and rewrites Redis's files.
    daemon = site.serve()
    for number, user in enumerate(USERS):
        for topic in "spam", "ham":
            assert (
                daemon.send(mail.message(topic, 100 + number, words=20), user, "zoë@shop.example")[0] == "2"
            )
        for label in "ham", "spam":
            report = mail.attached(mail.message(f"news{number}", 0, words=20))
            assert daemon.report(report, label, user)[0] == "2"
    assert daemon.send(mail.GTUBE, USERS[:2])[0] == "2"
    assert daemon.report(mail.spam(200, words=20), "trap@example.org")[0] == "2"
    eventually(lambda: len(site.json("history")) == 2 * len(USERS) + 1)
    daemon.stop()

    said = {"lessons": site.json("lessons"), "history": site.json("history"), "status": site.status()}
    said["status"] = {name: said["status"][name] for name in ("lessons", "features")}
    target.mkdir()
    (target / "said.json").write_text(json.dumps(said, indent=1) + "\n")
    site.run("backup", target / "backup")
    shutil.copytree(site.folder / "state/redis/appendonlydir", target / "appendonlydir")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Sink()) as sink:
        settings = {"relay": sink.address, "traps": ["trap@example.org"]}
        with closing(Site(Path(folder), **settings)) as site:
            write(site, Path(sys.argv[1]))
