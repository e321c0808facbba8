"""Loads a real Redis Cluster with skewed keys, and holds `check`, `diff` and `rebalance` to what it then does."""

import json

from .lab import Address, Lab, connect, name_of
from .redis import ask, cli, start, wait_for_agreement

AWKWARD = [b"", b"$(id)", b"`id`", b"a b", b'"', b"'", b"\\", b"\n", b"\x00\xff", b"\x1b[2J", b"-x", b"=1+1"]


def skewed_keys(lab: Lab) -> list[bytes]:
    """20,000 plain keys, and 200 tenants with hash tags, of whom the one of rank r has 6,000 / r keys."""
    keys = [f"{lab.word()}:{number}".encode() for number in range(20_000)]
    for rank in range(1, 201):
        tag = f"{{{lab.word()}}}".encode()
        keys += [tag + str(number).encode() for number in range(6000 // rank)]
        keys += [tag + tail for tail in AWKWARD]
    return keys


def send(master: Address, commands: list[list[bytes]]) -> list[bytes | None]:
    """The value that each command is answered with, if any."""
    answers: list[bytes | None] = []
    with connect(master) as link, link.makefile("rb") as replies:
        for first in range(0, len(commands), 1000):
            batch = commands[first : first + 1000]
            for command in batch:
                link.sendall(b"*%d\r\n" % len(command) + b"".join(b"$%d\r\n%s\r\n" % (len(x), x) for x in command))
            for _ in batch:
                head = replies.readline()
                answers.append(replies.read(int(head[1:]) + 2)[:-2] if head[0:1] == b"$" and b"-" not in head else None)
    return answers


def homes(masters: list[Address], keys: list[bytes]) -> dict[bytes, str]:
    """Where each key is that still has its value."""
    wait_for_agreement(masters)
    reads = [[b"GET", key] for key in keys]
    found = ((master, zip(keys, send(master, reads), strict=True)) for master in masters)
    return {key: name_of(master) for master, pairs in found for key, value in pairs if value == b"of " + key}


def sizes(masters: list[Address]) -> dict[str, int]:
    return {name_of(master): int(ask(master, "dbsize")) for master in masters}


def max_mean(counts: dict[str, int]) -> float:
    return max(counts.values()) * len(counts) / sum(counts.values())


def collect(lab: Lab, masters: list[Address]) -> list[str]:
    """The flags for the first master's listing and each master's keys."""
    wait_for_agreement(masters)
    flags = ["--config", lab.write("nodes.txt", ask(masters[0], "cluster", "nodes"))]
    for master in masters:
        flags += ["--keys", lab.write(f"{master[0]}.keys", ask(master, "--no-raw", "--scan"))]
    return flags


def check(lab: Lab) -> None:
    keys, masters = skewed_keys(lab), [start(lab, lab.servers) for _ in range(6)]
    cli("--cluster", "create", *map(name_of, masters[:5]), "--cluster-yes")
    wait_for_agreement(masters[:5])
    for master in masters[:5]:
        send(master, [[b"SET", key, b"of " + key] for key in keys])
    ask(masters[0], "cluster", "meet", masters[5][0], str(masters[5][1]))

    flags, before = collect(lab, masters), homes(masters, keys)
    nodes = json.loads(lab.output("check", *flags, "--format", "json"))["nodes"]
    lab.record("check gives each DBSIZE", {node["name"]: node["keys"] for node in nodes} == sizes(masters))

    flags += ["--scheme", "redis-cluster:empty=true", "--change", f"reweight:{name_of(masters[5])}=1"]
    rows = json.loads(lab.output("diff", *flags, "--list", "--format", "json"))["keys"]
    predicted = {row["key"].encode() if "key" in row else bytes.fromhex(row["key_hex"]): row["to"] for row in rows}
    cli("--cluster", "rebalance", name_of(masters[0]), "--cluster-use-empty-masters")
    moved = {key: home for key, home in homes(masters, keys).items() if home != before[key]}
    lab.record(f"diff names the {len(moved)} keys that a rebalance moves", bool(moved) and predicted == moved)

    # This is the whole job, as the manual gives it.
    folder, theirs = lab.folder / "cluster", max_mean(sizes(masters))
    lab.output("redis", "collect", name_of(masters[0]), "--out", str(folder), "--monitor", "0", "--rate", "100000")
    flags = ["--config", str(folder / "nodes.txt"), "--keys", str(folder / "keys.csv")]
    lab.record(
        "check finds the hash tags", json.loads(lab.output("check", *flags, "--format", "json"))["cause"] == "workload"
    )
    plan = json.loads(lab.output("rebalance", *flags, "--format", "json"))
    lab.output("redis", "apply", lab.write("plan.csv", lab.output("rebalance", *flags, "--format", "csv")), "--yes")
    lab.record(f"all {len(keys)} keys keep their values under a plan", len(homes(masters, keys)) == len(keys))
    lab.record("no slot is left open", "All 16384 slots covered" in cli("--cluster", "check", name_of(masters[0])))
    title = f"max/mean is {theirs:.3f} after redis-cli, and {max_mean(sizes(masters)):.3f} after a plan"
    title += f" that moves {len(plan['moves'])} slots and {plan['moved']:.1%} of the keys, as predicted"
    lab.record(title, {node["name"]: node["keys"] for node in plan["after"]["nodes"]} == sizes(masters))
