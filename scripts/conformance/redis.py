"""Creates and rebalances real Redis Clusters, and asks each master which keys it answers for."""

import binascii
import itertools
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack

from .lab import Address, Lab, Owners, connect, name_of

SLOTS = 16384


def cli(*arguments: str) -> str:
    result = subprocess.run(["redis-cli", *arguments], capture_output=True, text=True, timeout=600, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"redis-cli {' '.join(arguments)}:\n{result.stdout[-2000:]}{result.stderr}")
    return result.stdout


def ask(server: Address, *command: str) -> str:
    return cli("-h", server[0], "-p", str(server[1]), *command)


def start(lab: Lab, stack: ExitStack) -> Address:
    host, port = address = lab.address()
    options = f"--bind {host} --bind-source-addr {host} --port {port} --cluster-enabled yes"
    options += f" --cluster-announce-ip {host} --cluster-config-file {host}.conf --protected-mode no"
    options += " --cluster-allow-replica-migration no"
    stack.enter_context(lab.running(["redis-server", *options.split(), "--save", ""], address))
    return address


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("the cluster did not settle")
        time.sleep(0.2)


def wait_for_agreement(masters: list[Address]) -> None:
    def layout(server: Address) -> frozenset[str]:
        lines = map(str.split, ask(server, "cluster", "nodes").splitlines())
        return frozenset(" ".join(fields[:2] + fields[8:]) for fields in lines if fields and "master" in fields[2])

    wait_until(lambda: [len(each) for each in set(map(layout, masters))] == [len(masters)])
    wait_until(lambda: all("cluster_state:ok" in ask(master, "cluster", "info") for master in masters))


def one_key_a_slot(lab: Lab) -> list[str]:
    prefix, found = lab.word(), dict[int, str]()
    for number in itertools.count():
        key = f"{prefix}{number}"
        found.setdefault(binascii.crc_hqx(key.encode(), 0) % SLOTS, key)
        if len(found) == SLOTS:
            break
    return list(found.values())


def owners(masters: list[Address], keys: list[str]) -> Owners:
    """A master redirects every key but its own."""
    wait_for_agreement(masters)
    found: Owners = dict.fromkeys(keys)
    for master in masters:
        with connect(master) as link, link.makefile("rb") as replies:
            link.sendall("".join(f"EXISTS {key}\r\n" for key in keys).encode())
            found.update({key: name_of(master) for key in keys if replies.readline().startswith(b":")})
    return found


def create(lab: Lab, stack: ExitStack, count: int, keys: list[str]) -> list[Address]:
    masters = [start(lab, stack) for _ in range(count)]
    cli("--cluster", "create", *map(name_of, masters), "--cluster-yes")
    nodes = lab.write("nodes.txt", "".join(f"{name_of(master)}\n" for master in masters))
    lab.compare(
        f"redis create, {count} masters", ["--scheme", "redis-cluster", "--nodes", nodes], owners(masters, keys)
    )
    return masters


def rebalance(lab: Lab, masters: list[Address], subject: Address, weight: float, keys: list[str]) -> None:
    """Predicts from the listing of the very node that the tool is then pointed at."""
    wait_for_agreement(masters)
    entry = lab.rng.choice(masters)
    before = lab.write("before.txt", ask(entry, "cluster", "nodes"))
    weights = f"{ask(subject, 'cluster', 'myid').strip()}={weight}"
    cli("--cluster", "rebalance", name_of(entry), "--cluster-use-empty-masters", "--cluster-weight", weights)

    real = owners(masters, keys)
    change = f"reweight:{name_of(subject)}={weight}" if weight else f"remove:{name_of(subject)}"
    flags = ["--config", before, "--scheme", "redis-cluster:empty=true", "--change", change]
    lab.compare(f"redis rebalance, {len(masters)} masters, one of weight {weight}", flags, real)
    lab.compare("redis nodes.conf after that", ["--config", str(lab.folder / f"{entry[0]}.conf")], real)


def check(lab: Lab) -> None:
    keys = one_key_a_slot(lab) + lab.keys(2000)
    with ExitStack() as stack:
        create(lab, stack, lab.rng.choice([25, 47, 50]), keys)
    with ExitStack() as stack:
        masters = create(lab, stack, lab.rng.randint(5, 9), keys)
        newcomer = start(lab, stack)
        ask(masters[0], "cluster", "meet", newcomer[0], str(newcomer[1]))
        masters.append(newcomer)
        rebalance(lab, masters, newcomer, round(lab.rng.uniform(0.3, 1.5), 2), keys)
        rebalance(lab, masters, lab.rng.choice(masters), 0, keys)
