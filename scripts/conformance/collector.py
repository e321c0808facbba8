"""Holds `redis collect` and `check --loads` to what a real cluster says of itself."""

import csv
import json
import stat
import time
from contextlib import ExitStack

from .diagnosis import AWKWARD
from .lab import Lab
from .live import Ending, LiveCluster, Server, ending_of, tls_cluster
from .redis import cli, wait_until
from .resp import Word

# These are the rights that `shardlab redis collect --help` asks for.
RIGHTS = "~* +cluster|nodes +info +scan +memory|usage +monitor +command +readonly +select".split()


class Collector:
    """Its folders are named for the cluster, since several share a lab."""

    def __init__(self, cluster: LiveCluster) -> None:
        self.cluster, self.lab = cluster, cluster.lab
        self.entry = cluster.servers[0].name

    def path(self, folder: str, name: str = "") -> str:
        return str(self.lab.folder / f"{folder} of {self.entry}" / name)

    def arguments(self, folder: str, *flags: str) -> list[str]:
        return ["collect", self.entry, "--out", self.path(folder), *flags]

    def collect(self, folder: str, *flags: str) -> Ending:
        return ending_of(self.cluster.start(*self.arguments(folder, *flags)))

    def flags(self, folder: str) -> list[str]:
        return ["--config", self.path(folder, "nodes.txt"), "--keys", self.path(folder, "keys.csv")]

    def measured(self, folder: str, measure: str) -> dict[str, int]:
        nodes = json.loads(self.lab.output("check", *self.flags(folder), "--format", "json"))["nodes"]
        return {node["name"]: node[measure] for node in nodes}

    def loads(self, folder: str, column: str) -> dict[str, float]:
        with open(self.path(folder, "loads.csv"), encoding="utf-8") as table:
            return {row["node"]: float(row[column]) for row in csv.DictReader(table)}


def sizes(master: Server) -> list[int]:
    """The size of each key of each database."""
    found = []
    for database in master.link.info("INFO", "keyspace"):
        master.link.ask("SELECT", database.removeprefix("db"))
        found += master.link.pipeline([["MEMORY", "USAGE", key] for key in master.link.ask("KEYS", "*")])
    master.link.ask("SELECT", 0)
    return found


def check_stored(collector: Collector) -> None:
    cluster, masters = collector.cluster, collector.cluster.masters()
    counts = {master.name: len(sizes(master)) for master in masters}
    masters[1].set("maxmemory", 900_000_000)
    started = time.monotonic()
    ending = collector.collect("stored", "--monitor", "0", "--rate", "2000")
    # The last batch is not waited for.
    is_slow_enough = time.monotonic() - started >= (max(counts.values()) - 600) / 2000
    cluster.record("collect keeps to its rate, as a user who may only read", ending.status == 0 and is_slow_enough)
    cluster.record("its keys give each master's count", collector.measured("stored", "keys") == counts)
    usage = {master.name: sum(sizes(master)) for master in masters}
    cluster.record("its sizes give each sum of MEMORY USAGE", collector.measured("stored", "bytes") == usage)
    limits = {master.name: master.stat("memory", "maxmemory") for master in masters}
    passed = collector.loads("stored", "keys") == counts and collector.loads("stored", "maxmemory") == limits
    passed = passed and all(collector.loads("stored", "memory")[name] > usage[name] for name in usage)
    cluster.record("loads.csv has each master's keys, memory and limit", passed)
    files = (collector.lab.folder / collector.path("stored")).iterdir()
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in files}
    cluster.record("only the owner can read", modes == dict.fromkeys(["nodes.txt", "keys.csv", "loads.csv"], 0o600))
    cluster.record("it overwrites nothing", collector.collect("stored").status == 2)

    for master in masters:
        master.link.ask("CONFIG", "RESETSTAT")
    passed = collector.collect("replicas", "--monitor", "0", "--replicas").status == 0
    passed = passed and not any("cmdstat_scan" in master.link.info("INFO", "commandstats") for master in masters)
    passed = passed and collector.measured("replicas", "keys") == counts
    cluster.record("the replicas give the same keys, and no master is scanned", passed)


def check_requests(collector: Collector, keys: list[bytes]) -> None:
    """Each master counts the commands that it ran; it redirected the others."""
    cluster, masters = collector.cluster, collector.cluster.masters()
    commands: list[list[Word]] = [["GET", key] for key in collector.lab.rng.choices(keys, k=2000) + AWKWARD]
    commands += [["EVAL", "redis.call('strlen', KEYS[1]) return 1", 1, key] for key in keys[:100]]
    commands += [["OBJECT", "ENCODING", key] for key in keys[:50]]
    # In Redis 8 this is a module's command, whose name the server has in upper case.
    commands += [["VCARD", f"vectors:{number}"] for number in range(90)]
    counted = [f"cmdstat_{name}" for name in ("get", "eval", "object|encoding", "VCARD")]

    run = cluster.start(*collector.arguments("watched", "--monitor", "2"))
    wait_until(lambda: all(b"cmd=monitor" in master.link.ask("CLIENT", "LIST") for master in masters))
    ran = {}
    for master in masters:
        master.link.ask("CONFIG", "RESETSTAT")
        master.link.pipeline(commands)
        stats = master.link.info("INFO", "commandstats")
        ran[master.name] = sum(int(stats[name].replace(",", "=").split("=")[1]) for name in counted if name in stats)
    masters[2].link.ask("EVAL", "for _ = 1, 3e7 do end", 0)
    ending = ending_of(run)
    passed = ending.status == 0 and collector.measured("watched", "requests") == ran
    passed = passed and collector.loads("watched", "requests") == ran
    cluster.record(f"collect counts the {sum(ran.values())} requests of commandstats", passed, ending)
    loads = ["--loads", collector.path("watched", "loads.csv"), "--by", "cpu_seconds"]
    answer = json.loads(collector.lab.output("check", *loads, "--format", "json"))
    cluster.record(
        "loads.csv shows whose CPU a slow script kept busy", answer["busiest"]["cpu_seconds"] == masters[2].name
    )


def check_tool_output(collector: Collector) -> None:
    lab, counts = collector.lab, collector.measured("stored", "keys")
    for command in ("info", "check"):
        loads = lab.write("loads.txt", cli("--cluster", command, collector.entry))
        alone = json.loads(lab.output("check", "--loads", loads, "--format", "json"))
        beside = json.loads(lab.output("check", "--loads", loads, *collector.flags("stored"), "--format", "json"))
        passed = {node["name"]: node["keys"] for node in alone["nodes"]} == counts
        passed = passed and (alone["cause"], beside["cause"]) == ("unexplained", "workload")
        lab.record(f"--loads reads --cluster {command}, and the keys explain a hash tag that the slots do not", passed)


def check_program(lab: Lab, stack: ExitStack, program: str) -> None:
    has_databases = program.endswith("valkey-server")
    cluster = LiveCluster(lab, stack, program, ["--cluster-databases", "4"] if has_databases else [], True)
    for server in cluster.servers:
        server.link.ask("ACL", "SETUSER", "reader", "on", ">secret", *RIGHTS)
    cluster.flags, cluster.environment = ["--user", "reader"], {"REDISCLI_AUTH": "secret"}
    keys = [f"{lab.word()}:{number}".encode() for number in range(6000)]
    keys += [b"{tenant}%d" % number for number in range(1000)] + AWKWARD + [b"a\r\nb", b"'=a", b"key", b"a,1", b"7"]
    keys += [lab.rng.randbytes(lab.rng.randint(1, 30)) for _ in range(500)]
    cluster.write({key: b"v" * lab.rng.randint(1, 2000) for key in keys})
    if has_databases:
        cluster.write({b"elsewhere:%d" % number: b"v" for number in range(300)}, 2)
    cluster.wait_for_replicas()
    collector = Collector(cluster)
    check_stored(collector)
    check_requests(collector, keys)
    if has_databases:
        cluster.write({key: b"again" for key in keys[:300]}, 3)
        collector.collect("twice", "--monitor", "0")
        usage = {master.name: sum(sizes(master)) for master in cluster.masters()}
        cluster.record("a name in two databases has the size of both", collector.measured("twice", "bytes") == usage)
    else:
        check_tool_output(collector)


def check(lab: Lab) -> None:
    for program in lab.redis_servers:
        with ExitStack() as stack:
            check_program(lab, stack, program)
    with tls_cluster(lab, lab.redis_servers[0]) as cluster:
        cluster.write({b"key:%d" % number: b"v" for number in range(900)})
        collector = Collector(cluster)
        ending = collector.collect("secure", "--monitor", "0.3")
        passed = ending.status == 0 and sum(collector.measured("secure", "keys").values()) == 900
        cluster.record("collect speaks TLS", passed, ending)
