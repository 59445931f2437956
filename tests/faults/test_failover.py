"""Two daemons through a failover, on a real Sentinel set and a real Cluster."""

import subprocess

import pytest

from tests.support import mail
from tests.support.processes import environment, eventually, free_port

FAST_SYNC = "repl-diskless-sync-delay 0"
KEPT, SLOW, LOST, LATER = (mail.message(topic, 1) for topic in ("kept", "slow", "lost", "later"))


def is_synced(replica):
    return replica.client.info("replication").get("master_link_status") == "up"


def sentinel_set(start_redis):
    primary = start_redis(FAST_SYNC)
    replica = start_redis(f"replicaof 127.0.0.1 {primary.port}")
    eventually(lambda: is_synced(replica))
    watch = f"sentinel monitor m 127.0.0.1 {primary.port} 2", "sentinel down-after-milliseconds m 1500"
    sentinels = [start_redis(*watch, "sentinel failover-timeout m 2000", sentinel=True) for _ in range(3)]

    def knows_all(sentinel):
        state = sentinel.client.sentinel_master("m")
        return state["num-other-sentinels"] == 2 and state["num-slaves"] == 1

    eventually(lambda: all(map(knows_all, sentinels)))
    return f"redis+sentinel://{','.join(f'127.0.0.1:{s.port}' for s in sentinels)}/m", primary, replica


def cluster(start_redis):
    """Three primaries, which a vote needs, and a replica of the one that holds the model."""
    buses = [free_port() for _ in range(4)]
    nodes = [
        start_redis("cluster-enabled yes", f"cluster-port {bus}", "cluster-node-timeout 1500", FAST_SYNC)
        for bus in buses
    ]
    primary, replica = nodes[0], nodes[3]

    def command(node, *words):
        return node.client.execute_command("CLUSTER", *words)

    for number, slots in enumerate([(2, 16383), (0, 0), (1, 1)]):
        command(nodes[number], "ADDSLOTSRANGE", *slots)
    for number, node in enumerate(nodes):
        command(node, "SET-CONFIG-EPOCH", number + 1)
    for node in nodes[1:]:
        command(node, "MEET", "127.0.0.1", primary.port, buses[0])
    eventually(lambda: all(b"cluster_state:ok" in command(node, "INFO") for node in nodes))
    command(replica, "REPLICATE", command(primary, "MYID"))
    eventually(lambda: is_synced(replica) and all(b"slave" in command(node, "NODES") for node in nodes))
    return f"redis+cluster://{','.join(f'127.0.0.1:{node.port}' for node in nodes[:3])}", primary, replica


@pytest.mark.parametrize("topology", [sentinel_set, cluster])
def test_no_acknowledged_lesson_is_lost_and_copies_follow_the_new_primary(
    new_site, start_redis, trained_state, sink, topology
):
    url, primary, replica = topology(start_redis)
    new_site.configure(redis=url, redis_timeout="2s")
    new_site.run("restore", trained_state / "backup")
    one, two = new_site.serve(), new_site.serve()
    assert one.report(mail.attached(KEPT)).startswith("250")

    # A replica that is connected but silent.
    replica.hang()
    assert one.report(mail.attached(SLOW)).startswith("451")
    replica.wake()
    eventually(lambda: one.report(mail.attached(SLOW)) == "250 2.0.0 Ok: 1 unchanged")

    # Cut replication, so that the failover loses a lesson that both daemons have seen.
    replica.client.config_set("masterauth", "wrong")
    primary.client.client_kill_filter(_type="replica")
    before = two.score(LOST)
    assert one.report(mail.attached(LOST)).startswith("451")
    eventually(lambda: two.score(LOST) != before)
    assert two.report(mail.attached(LOST)).startswith("451")
    primary.kill()

    def stored():
        assert one.send(mail.spam(100)).startswith("250") and b"X-Spam-Flag" in sink.deliveries[-1].raw
        reply = two.report(mail.attached(LATER))
        assert reply[:3] in ("250", "451")
        return reply.startswith("250")

    eventually(stored, 60)
    assert len(new_site.json("lessons", "--source", "user")) == 3
    assert one.report(mail.attached(LOST)) == "250 2.0.0 Ok: 1 learned"
    expected = [new_site.score(raw) for raw in (KEPT, LOST, LATER)]
    for daemon in one, two:
        eventually(lambda d=daemon: [d.score(raw) for raw in (KEPT, LOST, LATER)] == expected)
        eventually(lambda d=daemon: d.metric("model_features") == new_site.status()["features"])
    assert "ok:" in new_site.run("verify").out


def test_commands_wait_for_a_plain_replica_until_it_is_given_up(new_site, start_redis, trained_state):
    primary = start_redis(FAST_SYNC)
    replica = start_redis(f"replicaof 127.0.0.1 {primary.port}")
    eventually(lambda: is_synced(replica))
    new_site.configure(redis=primary.url)
    new_site.run("restore", trained_state / "backup")
    assert replica.client.hlen("filterd:{filterd}:lessons") == 120
    replica.kill()
    for command in (
        ["pause"],
        ["resume"],
        ["undo", "--since", "1d", "--yes"],
        ["erase", "a@b.c", "--yes"],
        ["reset", "--yes"],
    ):
        assert "no replica has confirmed" in new_site.run(*command, status=1).err
    assert "DEL filterd:{filterd}:replicated" in new_site.run("doctor", status=1).out
    primary.client.delete("filterd:{filterd}:replicated")
    new_site.run("pause")


@pytest.mark.parametrize("in_cluster", [False, True])
def test_erase_finds_what_a_killed_restore_left(new_site, start_redis, in_cluster):
    if in_cluster:
        url, primary, _ = cluster(start_redis)
    else:
        primary = start_redis()
        url = primary.url
    new_site.configure(redis=url, redis_prefix="odd[*]")
    new_site.run("train", "--spam", "-", "--user", "alice@example.org", stdin=KEPT)
    backup = new_site.run("backup", "-").stdout
    command = new_site.command("restore", "-", "--replace")
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment()) as restore:
        restore.stdin.write(backup[:-1])
        restore.stdin.flush()
        eventually(lambda: primary.client.keys("*staged*"))
        restore.kill()
    new_site.run("erase", "alice@example.org", "--yes")
    assert primary.client.keys("*staged*") == []
