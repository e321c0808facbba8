"""Times `redis apply` against each server's own `redis-cli --cluster reshard`, on the same slots with the same keys."""

import shutil
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from .apply import fill
from .lab import Lab
from .live import LiveCluster

# These are the counts of slots, and of keys in each.
SIZES = [(300, 10), (300, 300), (3000, 30)]
ROUNDS = 3


def compare(cluster: LiveCluster, client: Path, slot_count: int, keys: int) -> None:
    home, away = cluster.masters()[:2]
    # redis-cli takes the source's lowest slots, and the plan brings just those back.
    slots = cluster.slots_of(home)[:slot_count]
    moves = [(slot, away, home) for slot in slots]
    cluster.clear()
    fill(cluster, slots, keys, 100)
    flags = f"--cluster-from {home.id} --cluster-to {away.id} --cluster-slots {slot_count} --cluster-yes".split()
    theirs, ours, statuses = [], [], set()
    for _ in range(ROUNDS):
        started = time.perf_counter()
        subprocess.run([client, "--cluster", "reshard", home.name, *flags], stdout=subprocess.DEVNULL, check=True)
        theirs.append(time.perf_counter() - started)
        cluster.settle()
        started = time.perf_counter()
        statuses.add(cluster.apply(moves).status)
        ours.append(time.perf_counter() - started)
        cluster.settle()
    own, other = statistics.median(ours), statistics.median(theirs)
    title = (
        f"{slot_count} slots of {keys} keys take {own:.2f} s, and {other:.2f} s by redis-cli: {own / other:.2f} times"
    )
    cluster.record(title, statuses == {0} and cluster.is_whole_after(moves))


def check(lab: Lab) -> None:
    for program in lab.redis_servers:
        with ExitStack() as stack:
            cluster = LiveCluster(lab, stack, program)
            for slot_count, keys in SIZES:
                compare(cluster, Path(shutil.which(program) or program).with_name("redis-cli"), slot_count, keys)
