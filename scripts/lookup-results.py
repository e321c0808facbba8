#!/usr/bin/env python3
"""Turns criterion's output for the lookup benchmark into CSV, and prints each ratio to a peer."""

import argparse
import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    scheme: str
    work: str
    by: str
    nodes: int
    nanoseconds: float


def read(criterion: Path) -> Iterator[Timing]:
    for path in criterion.glob("**/new/benchmark.json"):
        name = json.loads(path.read_text())
        if name["value_str"] is None:
            continue  # A bare hash, which has no node count.
        work, _, by = name["function_id"].partition(" by ")
        median = json.loads(path.with_name("estimates.json").read_text())["median"]["point_estimate"]
        each = float(f"{median / name['throughput']['Elements']:.4g}")
        yield Timing(name["group_id"], work, by, int(name["value_str"]), each)


def fastest(timings: Iterator[Timing]) -> list[Timing]:
    """One timing for each case, however many rounds there were."""
    return sorted({timing[:-1]: timing for timing in sorted(timings, reverse=True)}.values())


def print_ratios(timings: list[Timing]) -> None:
    ours = [timing for timing in timings if timing.by.startswith("shardlab") and timing.work != "hash"]
    for peer in (timing for timing in timings if not timing.by.startswith("shardlab")):
        ratios = [
            f"{own.work}{own.by.removeprefix('shardlab')} {peer.nanoseconds / own.nanoseconds:.2f}x"
            for own in ours
            if (own.scheme, own.nodes, own.work == "build") == (peer.scheme, peer.nodes, peer.work == "build")
        ]
        print(f"{peer.scheme}, {peer.nodes} nodes, {peer.by} {peer.nanoseconds:g} ns: {', '.join(ratios)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("criterion", type=Path, help="criterion's output folder, or a folder of several")
    parser.add_argument("out", type=Path, help="the CSV file to write")
    arguments = parser.parse_args()
    timings = fastest(read(arguments.criterion))
    if not timings:
        parser.error(f"{arguments.criterion} holds no timings; run `cargo bench --bench lookup` first")
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    with arguments.out.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Timing._fields, *timings])
    print_ratios(timings)


if __name__ == "__main__":
    main()
