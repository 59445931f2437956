"""Outlook's .msg files, as reports and for training."""

import base64
import struct

import pytest

from filterd.errors import InputError
from filterd.mail import mime
from filterd.mail.outlook import as_mail
from tests.support import mail, outlook
from tests.support.processes import eventually

NEWS = mail.message("newsletter", 1)
WORD_FILE = outlook.compound_file({"WordDocument": b"text"})


def report(data, name=b"Offer.MSG"):
    kind, encoding = b"application/octet-stream; name=" + name, b"Content-Transfer-Encoding: base64"
    return mail.multipart(mail.part(kind, base64.encodebytes(data).replace(b"\n", b"\r\n"), encoding))


@pytest.mark.parametrize("narrow", [None, "koi8-r"])
def test_headers_bodies_and_the_names_of_attachments_are_rebuilt(narrow):
    head = "Microsoft Mail Internet Headers Version 2.0\r\nSubject: a\r\n b\r\nContent-Type: x/y;\r\n z=1\r\n"
    html = "<p>приз</p>" * 500
    data = outlook.msg(html.encode("koi8-r"), "счет.zip", 20866, narrow, headers=head, text="деньги")
    message = mime.parse(as_mail(data))
    assert message.headers[0] == (b"subject", b"a\r\n b\r")
    leaves = [(part.media_type, part.text or part.filename) for part in message.parts[2:]]
    assert leaves == [("text/plain", "деньги"), ("text/html", html), ("application/octet-stream", "счет.zip")]


def test_mail_without_internet_headers_gets_them_from_its_properties():
    rebuilt = mail.headers(as_mail(outlook.msg(sender="a@example.net", subject="Hi\r\nTo: x", text="hello")))
    assert (rebuilt["From"], rebuilt["Subject"], rebuilt["To"]) == ("a@example.net", "Hi To: x", None)


def test_a_file_that_overstates_its_size_or_loops_is_refused():
    data = outlook.saved(NEWS)
    (directory,) = struct.unpack_from("<I", data, 48)
    for at, value, cause in [
        (44, 1 << 30, "shorter than it says"),
        (64, 1 << 30, "shorter than it says"),
        (512 + 512 * directory + 120, 1 << 30, "shorter than it says"),
        (len(data) - 512 + 4 * directory, directory, "10,000 entries"),
    ]:
        with pytest.raises(InputError, match=cause):
            as_mail(data[:at] + struct.pack("<I", value) + data[at + 4 :])


def test_a_report_teaches_the_recorded_message_or_else_the_rebuilt_one(site, daemon, sink):
    daemon.send(NEWS)
    saved = outlook.saved(sink.deliveries[-1].raw)
    eventually(lambda: site.json("history"))
    assert daemon.report(report(saved)) == "250 2.0.0 Ok: 1 learned"
    assert daemon.report(mail.attached(NEWS)) == "250 2.0.0 Ok: 1 unchanged"

    assert daemon.report(report(saved), sender="bob@example.org") == "250 2.0.0 Ok: 1 learned"
    assert daemon.score(mail.message("newsletter", 1, copy=1), "bob@example.org") >= 5
    assert daemon.report(mail.attached(NEWS), "forget", "bob@example.org") == "250 2.0.0 Ok: 1 unknown"
    assert daemon.post("/v1/forget?user=bob@example.org", saved) == {"result": "forgotten"}

    assert "damaged Outlook" in daemon.report(report(saved[:600]))
    assert "as an attachment" in daemon.report(report(WORD_FILE, b"minutes.doc"))


def test_train_and_forget_take_msg_files(site):
    (folder := site.folder / "saved").mkdir()
    (folder / "offer.msg").write_bytes(outlook.saved(NEWS))
    (folder / "minutes.doc").write_bytes(WORD_FILE)
    before = site.score(NEWS)
    done = site.run("train", "--spam", folder, status=1)
    assert "learned 1 spam" in done.out and "minutes.doc: an Office file" in done.err
    assert site.score(NEWS) > before
    assert site.run("forget", "-", stdin=outlook.saved(NEWS)).out == "forgot 1 message\n"
