"""Two daemons through a failover, on a real Sentinel set and a real Cluster."""

import pytest

from tests.support import mail
from tests.support.processes import eventually, free_port

FAST_SYNC = "repl-diskless-sync-delay 0"
KEPT, LOST, LATER = (mail.message(topic, 1) for topic in ("kept", "lost", "later"))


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
def test_every_copy_ends_equal_to_the_new_primary(new_site, start_redis, trained_state, sink, topology):
    url, primary, replica = topology(start_redis)
    new_site.configure(redis=url, redis_timeout="2s")
    new_site.run("restore", trained_state / "backup")
    one, two = new_site.serve(), new_site.serve()
    assert one.report(mail.attached(KEPT)).startswith("250")
    eventually(
        lambda: replica.client.info()["slave_repl_offset"] == primary.client.info()["master_repl_offset"]
    )

    # Cut replication, so that the failover loses a lesson that both daemons have seen.
    replica.client.config_set("masterauth", "wrong")
    primary.client.client_kill_filter(_type="replica")
    before = two.score(LOST)
    assert one.report(mail.attached(LOST)).startswith("250")
    eventually(lambda: two.score(LOST) != before)
    primary.kill()

    def stored():
        assert one.send(mail.spam(100)).startswith("250") and b"X-Spam-Flag" in sink.deliveries[-1].raw
        reply = two.report(mail.attached(LATER))
        assert reply[:3] in ("250", "451")
        return reply.startswith("250")

    eventually(stored, 60)
    assert len(new_site.json("lessons", "--source", "user")) == 2
    expected = [new_site.score(raw) for raw in (KEPT, LOST, LATER)]
    for daemon in one, two:
        eventually(lambda d=daemon: [d.score(raw) for raw in (KEPT, LOST, LATER)] == expected)
        eventually(lambda d=daemon: d.metric("model_features") == new_site.status()["features"])
    assert "ok:" in new_site.run("verify").out
