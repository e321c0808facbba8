"""Asks Apache's Python driver for Cassandra which nodes hold each key. Nothing is connected to.

The driver has two faults. Under NetworkTopologyStrategy it lists replicas in another order than the server,
so there only the sets are compared. With two more copies than racks it can list a node twice, so such
cases are left out.
"""

import importlib
from dataclasses import dataclass

from .lab import Lab


@dataclass(frozen=True)
class Host:
    """It has all that the driver's strategies ask of a host."""

    name: str
    datacenter: str
    rack: str


def draw_hosts(lab: Lab, copies: int) -> list[Host]:
    hosts = []
    for datacenter in range(lab.rng.randint(1, 3)):
        racks = lab.rng.randint(max(1, copies - 1), 5)
        # Every rack has a node, and the others fall at random.
        for rack in [*range(racks), *lab.rng.choices(range(racks), k=lab.rng.randint(0, 8))]:
            hosts.append(Host(lab.address()[0], f"dc{datacenter}", f"rack{rack}"))
    return hosts


def compare(lab: Lab, strategy_name: str, copies: int, vnodes: int) -> None:
    # The driver has no types, and is needed only here.
    metadata = importlib.import_module("cassandra.metadata")
    hosts = draw_hosts(lab, copies)
    tokens = {host: [lab.rng.randrange(-(2**63), 2**63) for _ in range(vnodes)] for host in hosts}
    owners = {metadata.Murmur3Token(token): host for host in hosts for token in tokens[host]}
    if strategy_name == "simple":
        strategy = metadata.SimpleStrategy({"replication_factor": copies})
    else:
        strategy = metadata.NetworkTopologyStrategy({host.datacenter: copies for host in hosts})
    ring = metadata.TokenMap(metadata.Murmur3Token, owners, sorted(owners), None)
    ring.tokens_to_hosts_by_ks["keyspace"] = strategy.make_token_replica_map(owners, ring.ring)

    rows = "".join(f"{h.name},{h.datacenter},{h.rack},{' '.join(map(str, tokens[h]))}\n" for h in hosts)
    scheme = f"cassandra:rf={copies},strategy={strategy_name}"
    flags = ["--scheme", scheme, "--nodes", lab.write("nodes.csv", f"name,datacenter,zone,token\n{rows}")]
    keys = lab.keys(2000)
    ours, right = lab.locate_all(flags, keys), 0
    for key in keys:
        real = [host.name for host in ring.get_replicas("keyspace", metadata.Murmur3Token.from_key(key.encode()))]
        _, found = ours[key]
        right += found == real if strategy_name == "simple" else sorted(found) == sorted(real)
    lab.record(f"{scheme}, {len(hosts)} nodes of {vnodes} tokens: {right} of {len(keys)} keys", right == len(keys))


def check(lab: Lab) -> None:
    for strategy in ("simple", "network"):
        for copies in (1, 2, 3, 5):
            for vnodes in (1, 16, 256):
                compare(lab, strategy, copies, vnodes)
