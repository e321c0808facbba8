"""The questions about one cluster, with values from memory."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import shardlab
from uhashring import HashRing

KEYS = [f"user:{number}" for number in range(3000)]
NODES = [f"10.0.0.{number}:11211" for number in range(1, 6)]
BY_REMAINDER = "modulo:hash=identity"


def program(*arguments: str) -> subprocess.CompletedProcess[str]:
    """Runs the command that the wheel installs."""
    return subprocess.run([Path(sys.executable).with_name("shardlab"), *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, pd.Series, lambda keys: pd.DataFrame({"key": keys})])
def test_owners_are_those_of_uhashring(kind: Any) -> None:
    keys = [*KEYS, "a,b", 'say "hi"', " é "]
    ring = HashRing(NODES)
    assert shardlab.locate(kind(keys), scheme="uhashring", nodes=NODES) == [ring.get_node(key) for key in keys]


def test_awkward_keys_are_counted_as_they_are() -> None:
    keys = [*KEYS, "a,b", 'say "hi"', " é ", "é", "key", "#x", "=1", "two\nlines", "NA"]
    owners = Counter(map(HashRing(NODES).get_node, keys))
    table = shardlab.check(scheme="uhashring", nodes=NODES, keys=keys).table("nodes")
    assert dict(zip(table["name"], table["keys"])) == owners


COUNTS = {str(number): 1 + number % 3 * 2 for number in range(300)}


@pytest.mark.parametrize(
    "keys",
    [
        COUNTS,
        pd.Series(COUNTS),
        list(COUNTS.items()),
        pd.DataFrame({"key": list(COUNTS), "requests": list(COUNTS.values())}),
        np.repeat(np.arange(300), list(COUNTS.values())),
    ],
)
def test_requests_come_in_any_shape(keys: Any) -> None:
    table = shardlab.check(scheme=BY_REMAINDER, nodes=3, keys=keys).table("nodes")
    assert table["requests"].tolist() == [100, 300, 500]
    assert pd.api.types.is_numeric_dtype(table["requests"]) and pd.api.types.is_bool_dtype(table["up"])


@pytest.mark.parametrize("kind", [dict, pd.Series, lambda loads: list(loads.values())])
def test_loads_need_no_scheme(kind: Any) -> None:
    answer = shardlab.check(loads=kind({"a": 1000, "b": 1000, "c": 4000}))
    assert answer["status"] == "uneven"
    assert [balance["max_mean"] for balance in answer["balance"].values()] == [2]


def test_python_and_the_program_agree() -> None:
    Path("keys.txt").write_text("\n".join(KEYS))
    printed = program(*"diff --scheme ring --nodes 5 --keys keys.txt --change add:1 --format json".split())
    answer = shardlab.diff(scheme="ring", nodes=5, keys=Path("keys.txt"), change="add:1")
    assert answer.to_dict() == json.loads(printed.stdout)
    assert program("check", "--scheme", "ring:vnodes=1", "--nodes", "9", "--max-mean", "1.01").returncode == 1
    assert program("check", "--scheme", "rnig", "--nodes", "9").returncode == 2


def test_the_other_questions_are_answered() -> None:
    ring = HashRing(NODES)
    found = shardlab.identify(observed={key: ring.get_node(key) for key in KEYS[:100]}, nodes=NODES)
    assert found.table("candidates")["scheme"][0] == "uhashring"
    assert shardlab.advise(nodes=5, max_mean=1.1)["vnodes"] > shardlab.advise(nodes=5, max_mean=1.3)["vnodes"]
    uneven = pd.DataFrame({"name": ["a", "b"], "slots": ["0-9999", "10000-16383"]})
    assert 1600 < len(shardlab.rebalance(scheme="slots", nodes=uneven).table("moves")) <= 10000 - 8192


def test_a_cycle_misses_always_in_a_cache_that_is_one_item_short() -> None:
    answer = shardlab.replay(scheme="modulo", nodes=1, keys=KEYS[:10] * 5, cache=["lru:items=9", "lru:items=10"])
    runs = answer.table("runs")
    assert dict(zip(runs["cache"], runs["miss_ratio"])) == {"lru:items=9": 1, "lru:items=10": 0.2}


def test_errors_and_doubts_are_pythons_own() -> None:
    with pytest.raises(shardlab.Error, match="ring"):
        shardlab.check(scheme="rnig", nodes=3)
    with pytest.raises(shardlab.Error, match="colour"):
        shardlab.check(scheme="ring", nodes=3, colour="red")
    with pytest.warns(shardlab.Warning, match="alias") as caught:
        shardlab.check(scheme="ring", nodes=pd.DataFrame({"name": ["a", "b"], "alias": ["x", "y"]}))
    assert caught[0].filename == __file__


def test_names_stay_text_in_a_notebook() -> None:
    page = shardlab.check(scheme="ring", nodes=["<script>a", "b"])._repr_html_()
    assert "&amp;lt;script&amp;gt;a" in page and "<script>" not in page


def test_only_tables_need_pandas() -> None:
    code = "import sys; sys.modules['pandas'] = None; import shardlab\n"
    code += "answer = shardlab.check(scheme='slots', nodes=4); print(answer['status']); answer.table('nodes')"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ)
    assert ended.stdout == "ok\n" and "pip install pandas" in ended.stderr
