"""Kills masters of a real cluster, and compares what is then unserved with what `diff` forecast."""

import json
import time
from contextlib import ExitStack

from .apply import replica_of
from .lab import Lab
from .live import LiveCluster, Server
from .redis import wait_until
from .resp import SLOTS

NODE_TIMEOUT_SECONDS = 2


def forecast(cluster: LiveCluster, victims: list[Server]) -> tuple[int, set[str]]:
    """How many slots have no live master once the victims fail together, and which masters are up."""
    listing = cluster.lab.write("nodes.txt", victims[0].link.ask("CLUSTER", "NODES").decode())
    # The master that wrote a listing comes first in it.
    change = f"fail:{victims[0].name}" if len(victims) == 1 else f"fail:{len(victims)}@first"
    flags = ["--config", listing, "--change", change, "--format", "json"]
    unserved = json.loads(cluster.lab.output("diff", *flags))["unserved"]["space"]
    nodes = json.loads(cluster.lab.output("check", *flags))["nodes"]
    return round(unserved * SLOTS), {node["name"] for node in nodes if node["up"] and node["space"] > 0}


def outcome(cluster: LiveCluster) -> tuple[int, set[str]]:
    names = {server.id: server.name for server in cluster.masters()}
    owners = cluster.masters()[0].owners()
    return sum(owner not in names for owner in owners), {names[owner] for owner in owners if owner in names}


def compare(cluster: LiveCluster, victims: list[Server], title: str) -> None:
    expected = forecast(cluster, victims)
    for victim in victims:
        victim.process.kill()
    for victim in victims:
        victim.process.wait()
    if expected[0] == 0:
        wait_until(lambda: outcome(cluster)[0] == 0)
    else:
        # An election that can be won is over within a second of the timeout.
        time.sleep(4 * NODE_TIMEOUT_SECONDS)
    cluster.record(f"{title}, and {expected[0]} slots are unserved", outcome(cluster) == expected)


def check(lab: Lab) -> None:
    options = ["--cluster-node-timeout", str(1000 * NODE_TIMEOUT_SECONDS)]
    with ExitStack() as stack:
        cluster = LiveCluster(lab, stack, "redis-server", options, with_replicas=True)
        first, second, _ = cluster.masters()
        replica_of(cluster, second).set("cluster-replica-no-failover", "yes")
        compare(cluster, [first], "a replica takes over")
        cluster.settle()
        wait_until(lambda: any("nofailover" in fields[2] for fields in second.listing()))
        compare(cluster, [second], "a replica that must not take over stays one")
    with ExitStack() as stack:
        cluster = LiveCluster(lab, stack, "redis-server", options, with_replicas=True)
        first = cluster.masters()[0]
        other_ids = [fields[0] for fields in first.listing() if fields[2] == "master"]
        second = next(master for master in cluster.masters() if master.id == other_ids[0])
        compare(cluster, [first, second], "one master of three elects no replica")
