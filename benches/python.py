"""Times the installed Python package. Only ratios within one run mean anything."""

import time
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import shardlab
from uhashring import HashRing  # type: ignore[import-untyped]

KEYS = 1_000_000


def best_of_three(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def lookups() -> None:
    keys = [f"user:{number}" for number in range(KEYS)]
    nodes = [f"10.0.0.{number}:11211" for number in range(1, 11)]
    ring = HashRing(nodes)
    theirs, their_owners = best_of_three(lambda: [ring.get_node(key) for key in keys])
    ours, our_owners = best_of_three(lambda: shardlab.locate(keys, scheme="uhashring", nodes=nodes))
    assert our_owners == their_owners
    print(f"locate: {ours:.3f} s, and uhashring {theirs:.2f} s: {theirs / ours:.1f}x")


def own_scheme() -> None:
    """The scheme is rendezvous hashing. The harness's cost includes making and hashing the keys."""
    inside = []

    def place(nodes: list[shardlab.Node], keys: shardlab.Keys) -> Any:
        start = time.perf_counter()
        seeds = np.random.default_rng(1).integers(0, 2**63, len(nodes), np.uint64)
        owners = ((keys.hashes[:, None] ^ seeds) * np.uint64(0x9E3779B97F4A7C15)).argmax(axis=1)
        inside.append(time.perf_counter() - start)
        return owners

    shardlab.register("mine", place)
    experiment = {"name": "e", "nodes": [10], "scheme": [{"kind": "mine"}], "workload": [{"kind": "uniform"}]}
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        shardlab.run(experiment, trials=16, threads=1, no_charts=True, out=out)
        whole = time.perf_counter() - start
    print(f"a NumPy scheme: {sum(inside):.2f} s of its own, in a run {whole / sum(inside):.2f}x as long")


if __name__ == "__main__":
    lookups()
    own_scheme()
