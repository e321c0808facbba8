"""Schemes and routes that are written in Python."""

import traceback
from typing import Any

import numpy as np
import pytest
import shardlab
from shardlab import Keys, Node, Request, View

KEYS = [f"user:{number}" for number in range(2000)]


def remainder(nodes: list[Node], keys: Keys) -> Any:
    return keys.hashes % np.uint64(len(nodes))


def test_a_scheme_gets_the_hashes_that_modulo_gets() -> None:
    shardlab.register("remainder", remainder)
    assert shardlab.locate(KEYS, scheme="remainder", nodes=7) == shardlab.locate(KEYS, scheme="modulo", nodes=7)
    ours, theirs = (shardlab.diff(scheme=name, nodes=7, keys=KEYS, change="add:1") for name in ("remainder", "modulo"))
    assert ours["moved"]["keys"] == theirs["moved"]["keys"]


def test_a_scheme_is_paired_with_others_in_an_experiment() -> None:
    shardlab.register("remainder", remainder)
    experiment = {
        "name": "own",
        "nodes": [5],
        "changes": ["add:1"],
        "baseline": "modulo",
        "timing": True,
        "scheme": [{"kind": ["modulo", "remainder"]}],
        "workload": [{"kind": "zipf", "keys": 2000}],
    }
    compared = shardlab.run(experiment, trials=4, no_charts=True).table("comparison")
    compared = compared.query("metric in ['max_mean', 'moved'] and measure != 'space'")
    assert len(compared) >= 4 and (compared["difference"] == 0).all()


def test_a_scheme_sees_requests_bytes_and_its_options() -> None:
    shardlab.register("split", lambda nodes, keys, over: (keys.requests * keys.bytes > over).astype(int), over=10)
    keys = [("a", 1, 5), ("b", 3, 5), ("c", 5, 5)]
    for scheme, requests in [("split", [1, 8]), ("split:over=20", [4, 5])]:
        assert shardlab.check(scheme=scheme, nodes=2, keys=keys).table("nodes")["requests"].tolist() == requests


def test_an_exception_comes_back_with_its_traceback() -> None:
    def faulty(nodes: list[Node], keys: Keys) -> Any:
        raise ZeroDivisionError("mine")

    shardlab.register("faulty", faulty)
    with pytest.raises(ZeroDivisionError, match="mine") as caught:
        shardlab.run({"name": "e", "nodes": [3], "scheme": [{"kind": "faulty"}]}, trials=2)
    assert traceback.extract_tb(caught.tb)[-1].name == "faulty"


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (lambda nodes, keys: [0], "length 1 for 2000 keys"),
        (lambda nodes, keys: np.full(len(keys), 3), "index 3"),
        (lambda nodes, keys: np.full(len(keys), -1), "index -1"),
        (lambda nodes, keys: np.zeros(len(keys)), "float64"),
    ],
)
def test_a_wrong_array_is_named(place: Any, message: str) -> None:
    shardlab.register("wrong", place)
    with pytest.raises(shardlab.Error, match=message):
        shardlab.check(scheme="wrong", nodes=3, keys=KEYS)


def test_a_route_does_what_the_built_in_one_does() -> None:
    def less_served(request: Request, view: View) -> int:
        return min(request.candidates, key=view.served)

    shardlab.register_route("less-served", less_served)
    answer = shardlab.replay(
        scheme="ring",
        nodes=8,
        workload="zipf:keys=1000,requests=20000",
        route=["choices", "less-served"],
        cache="lru:items=50",
    )
    runs = answer.table("runs")
    runs = runs[runs["route"] != "owner"]
    assert len(runs) == 2 and runs["miss_ratio"].nunique() == 1 and runs["max_mean"].nunique() == 1


@pytest.mark.parametrize("chosen", [9, -1, "a"])
def test_a_route_must_name_a_node(chosen: Any) -> None:
    shardlab.register_route("wrong", lambda request, view: chosen)
    with pytest.raises(shardlab.Error, match=str(chosen)):
        shardlab.replay(scheme="ring", nodes=3, keys=KEYS * 2, route="wrong")


def test_a_route_is_refused_where_keys_have_no_candidates() -> None:
    shardlab.register("remainder", remainder)
    shardlab.register_route("last", lambda request, view: request.candidates[-1])
    with pytest.raises(shardlab.Error, match="KEY#1"):
        shardlab.replay(scheme="remainder", nodes=3, keys=KEYS * 2, route="last")
