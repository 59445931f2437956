"""Held mail through backup, restore, reset and erase."""

import io

from filterd.app import ADMINISTRATOR
from filterd.store import held
from tests.support import mail

ANN, BOB = "ann@example.org", "bob@example.org"


def backup(holder):
    holder.app.maintenance.backup(ADMINISTRATOR, file := io.BytesIO())
    return file.getvalue()


def restore(holder, data):
    holder.app.maintenance.restore(ADMINISTRATOR, io.BytesIO(data), "the backup", replace=True)


def test_a_backup_brings_it_whole_to_another_store(holder, open_holder, sink):
    holder.hold(mail.spam(1), [ANN, BOB])
    held.mark_told(holder.db, holder.listed(recipient=BOB))
    other = open_holder(redis_prefix="other")
    restore(other, backup(holder))
    assert other.listed() == holder.listed() and held.size(other.db) == held.size(holder.db)
    assert [*held.users_with_news(other.db)] == [ANN]

    holder.app.maintenance.set_paused(ADMINISTRATOR, True)
    holder.app.held.release(ADMINISTRATOR, holder.listed(recipient=ANN)[0].id)
    third = open_holder(redis_prefix="third")
    for store in other, third:
        restore(store, backup(holder))
        assert store.listed() == holder.listed()
    third.app.held_upkeep.tidy()
    assert third.app.maintenance.count_lessons(ADMINISTRATOR) == 1
    third.app.held.release(ADMINISTRATOR, third.listed()[0].id)
    assert sink.deliveries[1].recipients == [BOB] and sink.deliveries[1].raw.endswith(mail.spam(1))


def test_a_restore_or_reset_drops_nothing_and_brings_nothing_back(holder):
    kept, released, discarded = (holder.hold(mail.spam(number)) for number in range(3))
    holder.hold(mail.spam(3), BOB)
    data = backup(holder)
    holder.app.held.release(ADMINISTRATOR, released.id)
    holder.app.held.discard(ADMINISTRATOR, discarded.id)
    holder.app.erasure.erase(ADMINISTRATOR, BOB)
    since, size = holder.hold(mail.spam(4)), held.size(holder.db)
    restore(holder, data)
    holder.app.maintenance.reset(ADMINISTRATOR)
    assert holder.listed() == [since, kept] and held.size(holder.db) == size


def test_erase_takes_the_users_copies_and_leaves_the_others(holder, plain_redis):
    holder.hold(mail.spam(1), [ANN, BOB])
    waiting = holder.hold(mail.spam(2), ANN)
    holder.app.maintenance.set_paused(ADMINISTRATOR, True)
    holder.app.held.release(ADMINISTRATOR, waiting.id)
    assert holder.app.erasure.erase(ADMINISTRATOR, "Ann@example.org").held == 2
    [theirs] = holder.listed()
    assert held.content(holder.db, theirs) == mail.spam(1) and held.content(holder.db, waiting) is None
    plain_redis.client.config_set("rdbcompression", "no")
    stored = b"".join(plain_redis.client.dump(key) for key in plain_redis.client.keys("*"))
    assert BOB.encode() in stored and b"ann@" not in stored
