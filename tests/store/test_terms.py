"""Hosts and commands whose budget or model settings are not the store's."""

import pytest

from tests.support import mail
from tests.support.processes import eventually

NEWS = mail.message("newsletter", 1)
META = "filterd:{filterd}:meta"


def count(site):
    return sum(site.status()["lessons"].values())


def teach(site, label="spam", number=500, status=0):
    return site.run("train", f"--{label}", "-", stdin=mail.message(label, number), status=status)


def forget_terms(redis):
    """As in a store of the first release."""
    redis.client.hdel(META, "budget", "model")


@pytest.mark.parametrize("recorded", [True, False])
def test_a_smaller_budget_evicts_only_when_confirmed(shared_site, redis, recorded):
    if not recorded:
        forget_terms(redis)
    shared_site.configure(budget="300KB")
    daemon = shared_site.serve()
    assert "the store keeps its 1GB" in teach(shared_site).err
    assert daemon.report(mail.attached(NEWS)).startswith("250")
    assert daemon.metric("settings_differ") == 1 and "filterd budget 300KB" in daemon.log
    assert "would go" in shared_site.run("budget", "300KB", status=1).out
    assert count(shared_site) == 122

    shared_site.run("budget", "300KB", "--yes")
    status = shared_site.status()
    assert 0 < sum(status["lessons"].values()) < 122 and status["budget_bytes"] == 300 << 10
    eventually(lambda: daemon.metric("settings_differ") == 0)


def test_a_config_raises_the_budget_but_does_not_undo_the_command(shared_site):
    shared_site.configure(budget="2GB")
    teach(shared_site)
    assert shared_site.status()["budget_bytes"] == 2 << 30
    shared_site.run("budget", "100MB")
    teach(shared_site, number=501)
    assert shared_site.status()["budget_bytes"] == 100 << 20


def test_a_restore_makes_room_for_all_that_it_brings(new_site, trained_state):
    new_site.configure(budget="300KB")
    assert "raised the budget" in new_site.run("restore", trained_state / "backup").out
    teach(new_site)
    assert count(new_site) == 121 and "budget is 300KB here" in new_site.status()["alarms"][0]


def test_a_new_class_evicts_nothing_while_there_is_room(shared_site):
    shared_site.run("budget", "800KB")
    shared_site.configure(classes={"phishing": "spam", "news": "ham"})
    daemon = shared_site.serve()
    assert daemon.report(mail.attached(mail.spam(700)), "phishing").startswith("250")
    assert count(shared_site) == 121 and daemon.metric("settings_differ") == 0


@pytest.mark.parametrize("setting", [{"training": "textbook"}, {"classes": {"offers": "ham"}}])
def test_lessons_that_would_mean_something_else_wait_for_adopt(shared_site, setting):
    shared_site.configure(classes={"offers": "spam"})
    teach(shared_site)
    shared_site.configure(**setting)
    assert "filterd adopt" in teach(shared_site, number=501, status=1).err
    daemon = shared_site.serve()
    assert daemon.score(mail.spam(100)) > 0 and daemon.metric("settings_differ") == 1
    shared_site.run("adopt", status=1)
    assert daemon.report(mail.attached(NEWS)).startswith("451")
    shared_site.run("adopt", "--yes")
    eventually(lambda: daemon.metric("settings_differ") == 0)
    assert daemon.report(mail.attached(NEWS)).startswith("250")


def test_other_model_settings_raise_an_alarm_and_learning_goes_on(shared_site):
    teach(shared_site)
    shared_site.configure(events="bernoulli", alpha=2, words=["发票"], stop_words=["the"])
    teach(shared_site, number=501)
    assert [alarm.split()[0] for alarm in shared_site.status()["alarms"]] == [
        "events",
        "alpha",
        "words",
        "stop_words",
    ]
    assert "events is bernoulli here" in shared_site.run("doctor", status=1).out


def test_a_store_that_recorded_nothing_takes_the_settings_of_its_next_lesson(shared_site, redis):
    forget_terms(redis)
    shared_site.configure(training="textbook")
    teach(shared_site)
    assert count(shared_site) == 121 and shared_site.status()["alarms"] == []
    shared_site.configure(training=None)
    assert "textbook in the store" in teach(shared_site, number=501, status=1).err
