"""Carries out plans on real clusters, through faults, and compares every key and value afterwards."""

import functools
import itertools
import re
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .lab import Lab
from .live import LiveCluster, Move, Server, ending_of, tls_cluster
from .redis import wait_until
from .resp import SLOTS, Word, slot_of

POLICIES = ["noeviction", "volatile-ttl"]
POLICIES += [f"{scope}-{rule}" for scope in ("allkeys", "volatile") for rule in ("lru", "lfu", "random")]
# These are the rights that `shardlab redis apply --help` asks for.
RIGHTS = "~* +cluster +info +migrate +restore-asking +select +memory|usage +config|get +command|info".split()


@functools.cache
def tags() -> dict[int, bytes]:
    """A hash tag for each slot."""
    found: dict[int, bytes] = {}
    for number in itertools.count():
        found.setdefault(slot_of(b"%d" % number), b"{%d}" % number)
        if len(found) == SLOTS:
            break
    return found


def fill(cluster: LiveCluster, slots: list[int], keys: int, size: int = 20, extra: tuple[Word, ...] = ()) -> None:
    names = (b"%s:%d" % (tags()[slot], number) for slot in slots for number in range(keys))
    cluster.write({name: cluster.lab.rng.randbytes(size) for name in names}, 0, extra)


def two_way_moves(cluster: LiveCluster, count: int, keys: int) -> list[Move]:
    """Every master both gives and takes, in a shuffled order. Only these slots have keys."""
    masters, rng = cluster.masters(), cluster.lab.rng
    moves = []
    for source in masters:
        others = [other for other in masters if other is not source]
        moves += [(slot, source, rng.choice(others)) for slot in rng.sample(cluster.slots_of(source), count // 3)]
    rng.shuffle(moves)
    cluster.clear()
    fill(cluster, [slot for slot, _, _ in moves], keys)
    return moves


def one_way_moves(cluster: LiveCluster, count: int) -> list[Move]:
    source, target = cluster.masters()[:2]
    cluster.clear()
    return [(slot, source, target) for slot in cluster.slots_of(source)[:count]]


@contextmanager
def as_user(cluster: LiveCluster, rights: list[str]) -> Iterator[None]:
    for server in cluster.living():
        server.link.ask("ACL", "SETUSER", "mover", "reset", "on", ">a secret", *rights)
    flags, environment = cluster.flags, cluster.environment
    cluster.flags, cluster.environment = [*flags, "--user", "mover"], {"REDISCLI_AUTH": "a secret"}
    yield
    cluster.flags, cluster.environment = flags, environment


def rights_without_atomic(cluster: LiveCluster) -> list[str]:
    start = "-cluster|migrateslots" if cluster.product.startswith("Valkey") else "-cluster|migration"
    return [*RIGHTS, start] if cluster.has_atomic else RIGHTS


def each_method(cluster: LiveCluster) -> Iterator[str]:
    """A user who may not start an atomic migration gets the other method."""
    if cluster.has_atomic:
        with as_user(cluster, RIGHTS):
            yield "by atomic migration"
    with as_user(cluster, rights_without_atomic(cluster)):
        yield "key by key"


def check_two_ways(cluster: LiveCluster, method: str) -> None:
    count = 300 if method == "key by key" else 60
    moves = two_way_moves(cluster, count, 120)
    with cluster.with_a_writer():
        ending = cluster.apply(moves)
    passed = ending.status == 0 and method in ending.said and cluster.is_whole_after(moves)
    cluster.record(f"{count} slots go both ways {method}, under a client that writes", passed, ending)

    moves = two_way_moves(cluster, count // 3, 40)
    run = cluster.start("apply", cluster.plan(moves), "--yes")
    while run.poll() is None:
        stalling = cluster.lab.rng.choice(cluster.servers).process
        stalling.send_signal(signal.SIGSTOP)
        time.sleep(cluster.lab.rng.uniform(0.01, 0.1))
        stalling.send_signal(signal.SIGCONT)
        time.sleep(0.03)
    ending = ending_of(run)
    cluster.record(f"masters keep stalling, {method}", ending.status == 0 and cluster.is_whole_after(moves), ending)


def check_signals(cluster: LiveCluster, method: str) -> None:
    """The slots are large, so that nearly every signal comes in the middle of one."""
    moves = two_way_moves(cluster, 18, 4000)
    for each in (signal.SIGTERM, signal.SIGINT):
        made_before = cluster.count_made(moves)
        run = cluster.start_applying(moves, "--pause", "1ms")
        time.sleep(0.01)
        run.send_signal(each)
        ending = ending_of(run)
        passed = ending.status == 128 + each and not cluster.open_slots()
        if passed:
            cluster.settle()
        passed = passed and f"moved {cluster.count_made(moves) - made_before} slot" in ending.said
        passed = passed and not cluster.wrong_keys()
        cluster.record(f"{each.name} finishes the slot in hand, {method}, and says how many moved", passed, ending)
    for _ in range(3):
        run = cluster.start_applying(moves, "--pause", "1ms")
        time.sleep(cluster.lab.rng.uniform(0.005, 0.02))
        run.kill()
        ending_of(run)
    ending = cluster.apply(moves)
    passed = ending.status == 0 and cluster.is_whole_after(moves)
    cluster.record(f"the same command goes on after three SIGKILLs, {method}", passed, ending)


def limit_memory(target: Server, room: int, policy: str) -> None:
    target.set("maxmemory-policy", policy)
    target.set("maxmemory", target.stat("memory", "used_memory") + room)


def moves_of_5_megabytes(cluster: LiveCluster) -> list[Move]:
    """The target has 5 MB of its own. Every key expires, so every policy but one can evict it."""
    moves = one_way_moves(cluster, 10)
    target = moves[0][2]
    target.set("maxmemory", 0)
    fill(cluster, [slot for slot, _, _ in moves] + cluster.slots_of(target)[-10:], 500, 1000, ("EX", 9999))
    return moves


def check_memory(cluster: LiveCluster, method: str) -> None:
    moves = moves_of_5_megabytes(cluster)
    target = moves[0][2]
    for policy in POLICIES:
        limit_memory(target, 3_000_000, policy)
        ending = cluster.apply(moves, *(["--allow-eviction"] if policy == "noeviction" else []))
        # Reading every value would itself fill the target.
        target.set("maxmemory", 0)
        passed = ending.status == 2 and "maxmemory" in ending.said and not cluster.count_made(moves)
        cluster.record(
            f"a full target is refused under {policy}, {method}", passed and not cluster.wrong_keys(), ending
        )

    limit_memory(target, 20_000_000, "allkeys-lru")
    run = cluster.start_applying(moves, "--pause", "300ms")
    limit_memory(target, 1_000_000, "allkeys-lru")
    ending = ending_of(run)
    target.set("maxmemory", 0)
    passed = ending.status == 2 and not cluster.open_slots() and not cluster.wrong_keys()
    cluster.record(f"a target that fills up meanwhile gets no more, {method}", passed, ending)

    # One key alone can be evicted, so the others must all survive.
    moves = one_way_moves(cluster, 10)
    fill(cluster, [slot for slot, _, _ in moves], 100)
    limit_memory(target, 20_000_000, "volatile-lru")
    run = cluster.start_applying(moves, "--pause", "300ms")
    target.link.ask("SET", tags()[cluster.slots_of(target)[-1]], b"x" * 3_000_000, "EX", 9999)
    limit_memory(target, -1_000_000, "volatile-lru")
    target.link.ask("PING")
    limit_memory(target, 20_000_000, "volatile-lru")
    ending = ending_of(run)
    passed = ending.status == 2 and "evicted 1 key" in ending.said and cluster.count_made(moves) < len(moves)
    cluster.record(f"an eviction stops the run, {method}", passed and not cluster.wrong_keys(), ending)

    moves = moves_of_5_megabytes(cluster)
    limit_memory(target, 2_000_000, "allkeys-lru")
    ending = cluster.apply(moves, "--allow-eviction")
    target.set("maxmemory", 0)
    lost = cluster.wrong_keys()
    told = [int(count.replace(",", "")) for count in re.findall(r"evicted ([\d,]+) key", ending.said)]
    passed = ending.status == 0 and cluster.count_made(moves) == len(moves) and lost > 0
    # A full server may evict a few more for the very connections that ask it.
    passed = passed and len(told) == 1 and 0.95 * lost <= told[0] <= lost
    cluster.record(f"--allow-eviction tells of the {lost} keys that were evicted, {method}", passed, ending)


def move_half(cluster: LiveCluster, move: Move) -> None:
    slot, source, target = move
    target.link.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
    source.link.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    keys = source.link.ask("CLUSTER", "GETKEYSINSLOT", slot, 50)
    source.link.ask("MIGRATE", *target.address, "", 0, 5000, "KEYS", *keys)
    cluster.wait_for_replicas()


def check_refusals(cluster: LiveCluster) -> None:
    moves = one_way_moves(cluster, 4)
    fill(cluster, [slot for slot, _, _ in moves], 100)
    *moves, (slot, source, target) = moves
    third = cluster.masters()[2]

    def expect(title: str, phrase: str, plan: list[Move], flags: list[str], status: int = 2) -> None:
        ending = ending_of(cluster.start("apply", cluster.plan(plan), *flags))
        passed = ending.status == status and phrase in ending.said and not cluster.count_made(moves)
        cluster.record(f"nothing moves {title}", passed and "a secret" not in ending.said, ending)

    expect("in a dry run", "300 keys", moves, ["--dry-run"], 0)
    expect("without a terminal or --yes", "--yes", moves, [])
    expect("if a later slot is elsewhere", "is not on", [*moves, (slot, third, target)], ["--yes"])
    target.set("min-replicas-to-write", 1)
    expect("to a target that takes no writes", "min-replicas-to-write", moves, ["--yes"])
    target.set("min-replicas-to-write", 0)
    drain = [(each, third, source) for each in cluster.slots_of(third)]
    expect("to a master that is drained first", "replica", [*moves, *drain, (slot, source, third)], ["--yes"])
    for right in ("migrate", "restore-asking", "cluster|setslot"):
        with as_user(cluster, [*rights_without_atomic(cluster), f"-{right}"]):
            expect(f"for a user without {right}", "NOPERM", moves, ["--yes"])
    with as_user(cluster, RIGHTS):
        cluster.environment = {"REDISCLI_AUTH": "not a secret"}
        expect("with a wrong password", "REDISCLI_AUTH", moves, ["--yes"])
    move_half(cluster, (slot, source, third))
    expect("while another move is half-way", "another move", [*moves, (slot, source, target)], ["--yes"])
    moves.append((slot, source, third))
    ending = cluster.apply(moves)
    cluster.record("its own half-moved slot is finished", ending.status == 0 and cluster.is_whole_after(moves), ending)


def check_databases(cluster: LiveCluster, method: str) -> None:
    moves = two_way_moves(cluster, 6, 10)
    for database in (1, 3):
        cluster.write({tags()[slot] + b":1": b"in %d" % database for slot, _, _ in moves}, database)
    ending = cluster.apply(moves)
    cluster.record(f"every database moves, {method}", ending.status == 0 and cluster.is_whole_after(moves), ending)


def replica_of(cluster: LiveCluster, master: Server) -> Server:
    ids = [fields[0] for fields in cluster.masters()[0].listing() if fields[3] == master.id]
    return next(server for server in cluster.living() if server.id in ids)


def fail_over(cluster: LiveCluster, master: Server) -> Server:
    replica = replica_of(cluster, master)
    replica.link.ask("CLUSTER", "FAILOVER")
    wait_until(lambda: replica.is_master() and not master.is_master())
    return replica


def with_heir(moves: list[Move], old: Server, heir: Server) -> list[Move]:
    return [(slot, source, heir if target is old else target) for slot, source, target in moves]


def check_failovers(cluster: LiveCluster) -> None:
    moves = one_way_moves(cluster, 1)
    ending = cluster.apply([(moves[0][0], moves[0][1], replica_of(cluster, moves[0][2]))])
    passed = ending.status == 2 and "is not a master" in ending.said and not cluster.count_made(moves)
    cluster.record("a replica that never was a master gets no slot", passed, ending)

    for end, place in (("source", 1), ("target", 2)):
        moves = one_way_moves(cluster, 4)
        fill(cluster, [slot for slot, _, _ in moves], 120)
        move_half(cluster, moves[2])
        old = moves[0][1:][place - 1]
        heir = fail_over(cluster, old)
        ending = cluster.apply(moves)
        passed = ending.status == 0 and cluster.is_whole_after(with_heir(moves, old, heir))
        cluster.record(f"a plan goes on after its {end} has failed over in mid-slot", passed, ending)
        cluster.settle()

    for method in each_method(cluster):
        moves = two_way_moves(cluster, 24, 1500)
        cluster.wait_for_replicas()
        old = cluster.lab.rng.choice(cluster.masters())
        run = cluster.start_applying(moves, "--pause", "20ms")
        heir = fail_over(cluster, old)
        ending = ending_of(run)
        passed = ending.status == 0 and cluster.is_whole_after(with_heir(moves, old, heir))
        cluster.record(f"a run gets past a failover, {method}", passed, ending)
        cluster.settle()

    moves = one_way_moves(cluster, 4)
    fill(cluster, [slot for slot, _, _ in moves], 120)
    move_half(cluster, moves[2])
    source = moves[0][1]
    heir = replica_of(cluster, source)
    source.process.kill()
    source.process.wait()
    wait_until(heir.is_master)
    ending = cluster.apply(moves)
    passed = ending.status == 0 and cluster.is_whole_after(moves)
    cluster.record("a plan goes on after its source has crashed in mid-slot", passed, ending)


def check_tls(cluster: LiveCluster) -> None:
    moves = two_way_moves(cluster, 12, 150)
    trusting = cluster.flags
    for title, flags in (("name", trusting[:-2]), ("authority", ["--tls", *trusting[3:]])):
        cluster.flags = flags
        ending = cluster.apply(moves)
        passed = ending.status == 2 and "--cacert" in ending.said and not cluster.count_made(moves)
        cluster.record(f"a certificate of an unknown {title} is refused", passed, ending)
    cluster.flags = trusting
    ending = cluster.apply(moves)
    passed = ending.status == 0 and cluster.is_whole_after(moves)
    cluster.record("slots move under TLS and a password", passed, ending)

    # Valkey refuses a long command from a stranger in other words than a short one.
    moves = one_way_moves(cluster, 24)[::2]
    fill(cluster, [slot for slot, _, _ in moves], 20)
    ending = cluster.apply(moves)
    passed = ending.status == 0 and cluster.is_whole_after(moves)
    cluster.record("many separate slots move together under TLS and a password", passed, ending)


def check(lab: Lab) -> None:
    for program in lab.redis_servers:
        has_databases = program.endswith("valkey-server")
        with ExitStack() as stack:
            cluster = LiveCluster(lab, stack, program, ["--cluster-databases", "4"] if has_databases else [])
            check_refusals(cluster)
            for method in each_method(cluster):
                check_memory(cluster, method)
                check_signals(cluster, method)
                if has_databases:
                    check_databases(cluster, method)
                check_two_ways(cluster, method)
        with ExitStack() as stack:
            check_failovers(LiveCluster(lab, stack, program, ["--cluster-node-timeout", "2000"], with_replicas=True))
        with tls_cluster(lab, program) as cluster:
            check_tls(cluster)
