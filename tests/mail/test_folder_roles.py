import random
import unicodedata

import pytest

from filterd.mail import folder_names
from filterd.mail.folder_roles import Role, role, role_on_disk


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        (Role.JUNK, ["Skräppost", "Skr&AOQ-ppost", unicodedata.normalize("NFD", "Skräppost"), "垃圾邮件"]),
        (Role.JUNK, ["INBOX.Spam", "[Gmail]/Spam", "Junk E-mail", "Junk.2026", "İstenmeyen", "Spamverdacht"]),
        (Role.JUNK, ["Nepageidaujamas el. paštas", "Archive/Junk", "&V4NXPpCuTvY-"]),
        (Role.TRASH, ["INBOX/Trash", "Trash/Junk", "Gelöschte Elemente", "Корзина", "Deleted+Items"]),
        (Role.SENT, ["[Gmail]/Sent Mail", "Boîte d’envoi", "已发送"]),
        (Role.ARCHIVE, ["Archives.2026", "INBOX.Archiv", "[Gmail]/All Mail"]),
        (Role.INBOX, ["INBOX", "inbox", "Posteingang"]),
        (None, ["INBOX.Receipts", "Junkers", "Spam/Not spam", "", "/", "&-", "&A-"]),
    ],
)
def test_a_name_gives_the_role(expected, names):
    assert {name: role(name) for name in names} == dict.fromkeys(names, expected)


def test_special_use_comes_before_the_name():
    assert role("Spam", ["\\HasNoChildren", "\\Trash"]) is Role.TRASH
    assert role("Odds", ["\\junk"]) is Role.JUNK
    assert role("Spam", ["\\Flagged"]) is Role.JUNK


def test_on_disk_a_dot_parts_names_only_in_a_maildir():
    found = [role_on_disk(name) for name in (".Junk.2026", "Junk.mbox", "bin.li", "spam.eml")]
    assert found == [Role.JUNK, Role.JUNK, None, None]


@pytest.mark.parametrize("expected", Role)
def test_no_name_has_two_roles(expected):
    assert {role(name.strip()) for name in getattr(folder_names, expected.name).split(",")} == {expected}


def test_whatever_lies_below_trash_is_deleted():
    rng = random.Random(1)
    pieces = ["&", "-", "AOQ", ",", "+", ".", "/", "Junk", "INBOX", "\udc80", "é", " "]
    for _ in range(2000):
        assert role("Trash/" + "".join(rng.choices(pieces, k=6))) is Role.TRASH
