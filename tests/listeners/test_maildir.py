import os
from pathlib import Path

from filterd.delivery.maildir import Maildir
from filterd.policy.marking import Marked


async def test_the_file_and_then_its_folder_are_synced_before_the_250(tmp_path, monkeypatch):
    maildir, synced, fsync = Maildir(tmp_path), [], os.fsync
    maildir.create()

    def watch(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        synced.append(
            (path.parent.name, path.read_bytes()) if path.is_file() else (path.name, len([*path.iterdir()]))
        )
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watch)
    [reply] = await maildir.deliver(Marked(b"A: b\r\n", b"old\r\nbody\r\n", 3), is_junk=False)
    assert reply.startswith(b"250")
    assert synced == [("tmp", b"A: b\r\n\r\nbody\r\n"), ("new", 1)]
