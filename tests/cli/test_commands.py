import os
import signal
import subprocess
import time

import pytest

from benchmarks.rig.mail import write_index
from filterd import corpus
from filterd.config import load
from tests.support import mail
from tests.support.processes import FILTERD, environment, eventually

NEWS = mail.message("newsletter", 1)


def test_train_names_an_unreadable_file_and_goes_on(new_site, tmp_path):
    spam = mail.write_folder(tmp_path / "spam", map(mail.spam, range(3)))
    (spam / "gone.eml").symlink_to("nowhere")
    maildir = tmp_path / "Maildir"
    for folder, raw in ("", mail.ham(1)), (".Junk", mail.spam(8)), (".Trash", mail.spam(9)):
        mail.write_folder(maildir / folder / "cur", [raw]), (maildir / folder / "new").mkdir()
    done = new_site.run("train", "--spam", spam, "--ham", maildir, status=1)
    assert "gone.eml" in done.err and str(new_site.folder / "state") in done.err
    assert done.out.startswith("learned 1 ham, 3 spam\n")
    assert new_site.run("train", "--ham", maildir).out == "already knew 1 ham\n"


@pytest.mark.parametrize("order", [("ham", "spam"), ("spam", "ham")])
def test_separate_runs_in_either_order_give_a_sound_model(new_site, trained_state, tmp_path, order):
    for label in order:
        new_site.run("train", f"--{label}", trained_state / label)
    fresh = mail.write_folder(
        tmp_path / "fresh", [mail.message(t, n) for t in ("ham", "spam") for n in range(100, 120)]
    )
    assert [line["verdict"] for line in new_site.json("check", fresh)] == ["ham"] * 20 + ["spam"] * 20


def test_a_large_import_gives_the_model_that_single_lessons_give(new_site, open_engine, tmp_path):
    taught = [
        (label, mail.message(label, number, words=20)) for number in range(200) for label in ("spam", "ham")
    ]
    new_site.run("train", "--index", write_index(tmp_path / "m", taught))
    engine = open_engine()
    for item in corpus.interleave(corpus.index(str(tmp_path / "m/index"), problem=print, note=print)):
        engine.learn(item.read(), item.label)
    assert new_site.score(mail.spam(900)) == engine.check(mail.spam(900)).score


def test_train_says_when_it_evicts(new_site, trained_state):
    new_site.configure(budget="150KB")
    assert "evicted" in new_site.run("train", "--spam", trained_state / "spam").out


def test_a_train_that_is_killed_has_already_said_how_to_undo_it(new_site, tmp_path):
    folder = mail.write_folder(tmp_path / "m", (mail.spam(number, words=20) for number in range(5000)))
    command = new_site.command("train", "--spam", folder)
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment(), text=True) as process:
        try:
            said = next(line for line in process.stderr if "--import" in line)
            process.send_signal(signal.SIGSTOP)
            while not new_site.status()["lessons"]["spam"]:
                process.send_signal(signal.SIGCONT), time.sleep(0.1), process.send_signal(signal.SIGSTOP)
        finally:
            process.kill()
    new_site.run(*said.split("`")[1].split()[1:], "--yes")
    assert new_site.status()["lessons"]["spam"] == 0


def test_dry_run_and_max_age(new_site, tmp_path):
    old = mail.spam(1).replace(b"2027", b"2001")
    new = mail.spam(2).replace(b"2027", b"2999").partition(b"\r\n")[2].replace(b"Date:", b"X-Was:")
    folder = mail.write_folder(tmp_path / "m", [old, new])
    assert (
        new_site.run("train", "--spam", folder, "--max-age", "30d", "--dry-run").out == "would learn 1 spam\n"
    )
    assert not (new_site.folder / "state").exists()


def test_explain_lists_tokens_that_add_up_to_the_score(site):
    [some], [every] = (site.json("explain", "-", *more, stdin=mail.spam(100)) for more in ([], ["--all"]))
    assert len(some["tokens"]) == 20 < len(every["tokens"]) and some["verdict"] == "spam"
    assert sum(token["weight"] for token in every["tokens"]) == pytest.approx(every["score"], abs=0.01)
    assert some["tokens"][0]["token"] in site.run("explain", "-", stdin=mail.spam(100)).out


def test_undo_shows_what_it_will_do_before_it_does(site):
    before = site.score(NEWS)
    hint = site.run("train", "--spam", "-", stdin=NEWS).out.splitlines()[-1]
    flags = hint.partition("filterd undo ")[2].split()
    shown = site.run("undo", *flags, status=1)
    assert "takes back 1 lesson" in shown.out and "--yes" in shown.err and site.score(NEWS) != before
    site.run("undo", *flags, "--yes")
    assert site.score(NEWS) == before
    assert "say which lessons" in site.run("undo", "--yes", status=2).err


def test_lessons_are_listed_by_reporter_label_and_time(site):
    site.run("train", "--spam", "-", "--user", "Alice@example.org", stdin=NEWS)
    assert len(site.json("lessons", "--label", "spam")) == 61
    assert len(site.json("lessons", "--reporter", "alice+x@example.org", "--since", "1h")) == 1
    assert (
        site.json("lessons", "--until", "2001-01-01") == site.json("lessons", "--since", "2999-01-01") == []
    )
    assert "alice@example.org" in site.run("lessons", "--source", "user").out


def test_history_finds_explains_and_corrects_a_verdict(site, daemon, sink):
    daemon.send(mail.spam(100), sender="Seller@shop.example"), daemon.send(mail.ham(100), "bob@example.org")
    eventually(lambda: len(site.json("history")) == 2)
    seen = mail.headers(sink.deliveries[0].raw)
    for query in (
        ["--recipient", "Alice+x@example.org", "--since", "1h"],
        ["--sender", "seller@SHOP.example"],
        ["--sender", "@shop.example"],
        ["--sender", seen["From"]],
        ["--message-id", seen["Message-ID"]],
        ["--verdict", "spam"],
    ):
        assert [record["id"] for record in site.json("history", *query)] == [seen["X-Filterd-Id"]]
    assert site.json("history", "--until", "1h") == []

    [then] = site.json("explain", "--id", seen["X-Filterd-Id"])
    [now] = site.json("explain", "-", stdin=mail.spam(100))
    assert (then["score"], then["tag_at"], then["personal_share"]) == (float(seen["X-Spam-Score"]), 5, 0)
    assert then["tokens"] and then["tokens"][0]["weight"] == pytest.approx(
        now["tokens"][0]["weight"], abs=0.001
    )
    assert "learned 1 ham" in site.run("train", "--id", seen["X-Filterd-Id"]).out
    assert site.score(mail.spam(100)) < then["score"]
    assert site.json("explain", "--id", seen["X-Filterd-Id"]) == [then]
    assert site.run("forget", "-", stdin=mail.spam(100)).out == "forgot 1 message\n"


def test_history_can_be_switched_off(site):
    site.configure(history=False)
    daemon = site.serve()
    daemon.send(mail.spam(100)), daemon.stop()
    assert site.json("history") == []


def test_erasing_a_user_leaves_no_trace_in_redis(shared_site, redis):
    daemon = shared_site.serve()
    daemon.send(mail.spam(100), "carol@example.org")
    daemon.send(mail.spam(101), ["carol@example.org", "bob@example.org"])
    daemon.send(mail.ham(100), "bob@example.org", "Carol@example.org")
    daemon.report(mail.attached(NEWS), sender="carol@example.org")
    eventually(lambda: len(shared_site.json("history")) == 3)
    assert "erased 1 lesson and 3 records" in shared_site.run("erase", "Carol@example.org", "--yes").out
    assert [record["users"] for record in shared_site.json("history")] == [["bob@example.org"]] * 2
    redis.client.config_set("rdbcompression", "no")
    assert not any(b"carol" in redis.client.dump(key).lower() for key in redis.client.scan_iter())


def test_erasing_a_user_also_clears_the_embedded_stores_files(site):
    site.run("train", "--spam", "-", "--user", "carol@example.org", stdin=NEWS)
    site.run("erase", "carol@example.org", "--yes")
    assert not any(
        b"carol@" in file.read_bytes() for file in (site.folder / "state").rglob("*") if file.is_file()
    )


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path):
    file = tmp_path / "filterd.toml"
    file.write_bytes(b'\xef\xbb\xbfTag-At = 1\r\nredis = "redis://a"\r\n')
    assert load(file, {}).tag_at == 1
    assert load(file, {"FILTERD_TAG_AT": "2", "FILTERD_SERVICE_HOST": "x"}).tag_at == 2
    assert load(file, {"FILTERD_TAG_AT": "2"}, tag_at="3").tag_at == 3
    assert load(file, {}, state_dir="here").redis is None


@pytest.mark.parametrize(
    ("args", "config", "cause"),
    [
        (["serve"], "", "--relay"),
        (["serve", "--relay", "nowhere"], "", "--relay: expected HOST:PORT"),
        (["serve", "--relay", "localhost:10025"], "", "own smtp listener"),
        (["serve", "--relay", "127.0.0.1:1", "--workers", "0"], "", "--workers"),
        (["serve", "--relay", "127.0.0.1:1", "--tag-at", "5", "--reject-at", "2"], "", "below tag_at"),
        (["serve", "--relay", "127.0.0.1:1"], 'tls_cert = "/nowhere"', "tls_cert"),
        (["serve", "--bogus"], "", "--bogus"),
        (["dance"], "", "invalid choice"),
        (["status"], "tagat = 5", "did you mean 'tag_at'"),
        (["status"], 'tag_at = "high"', "tag_at: expected a number"),
        (["status"], "tag_at =", "line 1"),
        (["status"], 'clients = ["10.0.0.0/33"]', "clients"),
        (["status", "--config", "/nowhere"], "", "/nowhere"),
        (["status", "--redis", "http://user:hunter2@host"], "", "expected redis://"),
        (["status"], 'rules = [{name = "a", sender = ["*@b"], score = 1}]', "no wildcard"),
        (["train"], "", "--spam"),
        (["history", "--since", "whenever"], "", "--since"),
    ],
)
def test_a_mistake_gets_one_clear_line(tmp_path, args, config, cause):
    (tmp_path / "c.toml").write_text(config + "\n")
    env = environment(
        FILTERD_CONFIG=os.fspath(tmp_path / "c.toml"), FILTERD_STATE_DIR=os.fspath(tmp_path / "s")
    )
    done = subprocess.run([*FILTERD, *args], env=env, capture_output=True, text=True, timeout=60)
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("filterd: store:")]
    assert done.returncode == 2 and cause in line and "hunter2" not in done.stderr
