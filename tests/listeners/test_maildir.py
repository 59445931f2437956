import os
from pathlib import Path

from filterd.delivery.maildir import Maildir
from filterd.policy.marking import Marked
from tests.support import mail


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
    delivery, _ = await maildir.begin(b"MAIL FROM:<a\x1b@example.net> SIZE=1\r\n", {})
    [reply] = await delivery.deliver(Marked(b"A: b\r\n", b"old\r\nbody\r\n", 3), is_junk=False)
    assert reply.startswith(b"250")
    assert synced == [("tmp", b"Return-Path: <a?@example.net>\nA: b\n\nbody\n"), ("new", 1)]


def test_a_delivered_file_has_a_return_path_and_lf_line_ends(site, tmp_path):
    site.configure(relay=f"maildir:{tmp_path}/Maildir")
    daemon, large = site.serve(), mail.ham(100) + b"x\r\n" * 300_000
    for sender, raw in ("bob@example.net", large), ("", mail.ham(101)):
        assert daemon.send(raw, sender=sender).startswith("250")
        [file] = (tmp_path / "Maildir/new").iterdir()
        written = file.read_bytes()
        assert written.startswith(f"Return-Path: <{sender}>\nReceived: ".encode())
        assert written.endswith(raw.replace(b"\r\n", b"\n")) and b"\r" not in written
        file.unlink()
