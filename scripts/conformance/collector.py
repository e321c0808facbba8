"""Holds `collect-redis.py` and `check --loads` to what a real Redis Cluster says of itself."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from .diagnosis import AWKWARD, send, sizes
from .lab import Address, Lab, name_of
from .redis import ask, cli, start, wait_for_agreement, wait_until

COLLECT = Path(__file__).parents[1] / "collect-redis.py"
# These are the rights that the script's help asks for.
RIGHTS = "~* +cluster|nodes +scan +memory|usage +monitor +command +readonly +info"


def start_collector(lab: Lab, node: Address, folder: str, *flags: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, str(COLLECT), name_of(node), "--out", str(lab.folder / folder), "--user", "reader"]
    environment = os.environ | {"REDISCLI_AUTH": "secret"}
    return subprocess.Popen([*command, *flags], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def flags_of(lab: Lab, folder: str) -> list[str]:
    return ["--config", str(lab.folder / folder / "nodes.txt"), "--keys", str(lab.folder / folder / "keys.csv")]


def measured(lab: Lab, folder: str, measure: str) -> dict[str, int]:
    nodes = json.loads(lab.output("check", *flags_of(lab, folder), "--format", "json"))["nodes"]
    return {node["name"]: node[measure] for node in nodes}


def memory_usage(node: Address) -> int:
    """The server adds up its own keys, so that no key passes through a client."""
    script = "local sum = 0 for _, key in ipairs(redis.call('keys', '*')) do"
    script += " sum = sum + redis.call('memory', 'usage', key) end return sum"
    return int(ask(node, "eval", f"#!lua flags=allow-cross-slot-keys,no-writes\n{script}", "0"))


def check_requests(lab: Lab, masters: list[Address], keys: list[bytes]) -> None:
    """Each master counts the commands that it ran; it redirected the others."""
    collector = start_collector(lab, masters[0], "watched", "--monitor", "4")
    wait_until(lambda: all("cmd=monitor" in ask(master, "client", "list") for master in masters))
    reads = [[b"GET", key] for key in lab.rng.choices(keys, k=2000) + AWKWARD]
    scripts = [[b"EVAL", b"redis.call('strlen', KEYS[1]) return 1", b"1", key] for key in keys[:100]]
    ran = {}
    for master in masters:
        ask(master, "config", "resetstat")
        send(master, reads + scripts)
        lines = ask(master, "info", "commandstats").replace(",", "=").splitlines()
        counted = ("cmdstat_get:", "cmdstat_eval:")
        ran[name_of(master)] = sum(int(line.split("=")[1]) for line in lines if line.startswith(counted))
    passed = collector.wait() == 0 and measured(lab, "watched", "requests") == ran
    lab.record(f"the collector counts the {sum(ran.values())} requests of commandstats", passed)


def check_tls(lab: Lab) -> None:
    host, port = node = lab.address()
    certificate, key = str(lab.folder / "tls.crt"), str(lab.folder / "tls.key")
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{host}".split()
    subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], capture_output=True, check=True)
    options = f"--bind {host} --port 0 --tls-port {port} --tls-cluster yes --cluster-enabled yes"
    options += f" --cluster-announce-ip {host} --protected-mode no"
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", certificate]
    tls = ["--tls", "--cacert", certificate, "--cert", certificate, "--key", key]
    with lab.running(["redis-server", *options.split(), *files, "--save", ""], node):
        ask(node, *tls, "acl", "setuser", "reader", "on", ">secret", *RIGHTS.split())
        ask(node, *tls, "cluster", "addslotsrange", "0", "16383")
        wait_until(lambda: "cluster_state:ok" in ask(node, *tls, "cluster", "info"))
        ask(node, *tls, "mset", "{a}1", "x", "{a}2", "y")
        passed = start_collector(lab, node, "tls", "--monitor", "0.3", *tls).wait() == 0
        lab.record("the collector speaks TLS", passed and measured(lab, "tls", "keys") == {name_of(node): 2})
        lab.record("it refuses an unknown certificate", start_collector(lab, node, "untrusted", "--tls").wait() == 2)


def check(lab: Lab) -> None:
    nodes = [start(lab, lab.servers) for _ in range(6)]
    for node in nodes:
        ask(node, "acl", "setuser", "reader", "on", ">secret", *RIGHTS.split())
        ask(node, "config", "set", "repl-diskless-sync-delay", "0")
    cli("--cluster", "create", *map(name_of, nodes), "--cluster-replicas", "1", "--cluster-yes")
    masters = [node for node in nodes if ask(node, "role").startswith("master")]
    replicas = [node for node in nodes if node not in masters]
    wait_for_agreement(masters)
    wait_until(lambda: ask(masters[0], "cluster", "nodes").count("slave") == len(replicas))
    wait_until(lambda: all("master_link_status:up" in ask(replica, "info", "replication") for replica in replicas))
    keys = [f"{lab.word()}:{number}".encode() for number in range(6000)]
    keys += [b"{tenant}%d" % number for number in range(1000)] + AWKWARD + [b"a\r\nb", b"'=a", b"key", b"a,1"]
    keys += [lab.rng.randbytes(lab.rng.randint(1, 30)) for _ in range(500)]
    for master in masters:
        send(master, [[b"SET", key, b"v" * lab.rng.randint(1, 2000)] for key in keys])
    wait_until(lambda: sum(sizes(replicas).values()) == sum(sizes(masters).values()))

    started = time.monotonic()
    has_ended = start_collector(lab, masters[0], "stored", "--monitor", "0", "--rate", "1000").wait() == 0
    # The last batch is not waited for.
    is_slow_enough = time.monotonic() - started >= max(sizes(masters).values()) / 1000 - 0.6
    lab.record("the collector keeps to its rate, as a user who may only read", has_ended and is_slow_enough)
    lab.record("its keys give each DBSIZE", measured(lab, "stored", "keys") == sizes(masters))
    usage = {name_of(master): memory_usage(master) for master in masters}
    lab.record("its sizes give each sum of MEMORY USAGE", measured(lab, "stored", "bytes") == usage)
    lab.record("it overwrites nothing", start_collector(lab, masters[0], "stored").wait() == 2)

    for master in masters:
        ask(master, "config", "resetstat")
    has_ended = start_collector(lab, masters[0], "replicas", "--monitor", "0", "--replicas").wait() == 0
    are_spared = not any("cmdstat_scan" in ask(master, "info", "commandstats") for master in masters)
    passed = has_ended and are_spared and measured(lab, "replicas", "keys") == sizes(masters)
    lab.record("the replicas give the same keys, and no master is scanned", passed)
    check_requests(lab, masters, keys)

    for command in ("info", "check"):
        loads = lab.write("loads.txt", cli("--cluster", command, name_of(masters[0])))
        alone = json.loads(lab.output("check", "--loads", loads, "--format", "json"))
        beside = json.loads(lab.output("check", "--loads", loads, *flags_of(lab, "stored"), "--format", "json"))
        passed = {node["name"]: node["keys"] for node in alone["nodes"]} == sizes(masters)
        passed = passed and (alone["cause"], beside["cause"]) == ("unexplained", "workload")
        lab.record(f"--loads reads --cluster {command}, and the keys explain a hash tag that the slots do not", passed)
    check_tls(lab)
