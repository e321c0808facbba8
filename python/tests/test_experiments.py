"""Experiments: whole, in shards, interrupted, and in the example notebook."""

import os
import signal
import threading
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest
import shardlab
from dask.distributed import Client


def test_tables_have_types_and_figures_are_saved() -> None:
    results = shardlab.run("quick", no_charts=True)
    committed = Path(__file__).parents[2] / "results/quick"
    summary = results.table()
    pd.testing.assert_frame_equal(summary, shardlab.open(committed).table())
    assert (summary["vnodes"].dtype, summary["mean"].dtype) == ("Int64", "float64")
    figure = results.figure("max_mean", x="vnodes", bare=True)
    assert "<svg" in figure._repr_svg_()
    assert figure.save("figure.pdf").read_bytes().startswith(b"%PDF")


def test_shards_on_a_dask_cluster_merge_into_the_whole() -> None:
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        parts = [client.submit(shardlab.run, "quick", shard=(i, 4), out=f"part-{i}") for i in range(1, 5)]
        merged = shardlab.merge(client.gather(parts), no_charts=True)
    whole = shardlab.run("quick", out="whole", no_charts=True)
    assert (merged.path / "summary.csv").read_bytes() == (whole.path / "summary.csv").read_bytes()


def test_shards_of_two_schemes_of_one_name_are_refused() -> None:
    experiment = {
        "name": "e",
        "nodes": [3],
        "scheme": [{"kind": "mine"}],
        "workload": [{"kind": "uniform", "keys": 99}],
    }
    shardlab.register("mine", lambda nodes, keys: keys.hashes % len(nodes))
    first = shardlab.run(experiment, shard="1/2", out="first")
    shardlab.register("mine", lambda nodes, keys: keys.hashes // 7 % len(nodes))
    second = shardlab.run(experiment, shard="2/2", out="second")
    with pytest.raises(shardlab.Error, match="mine"):
        shardlab.merge([first, second])


def test_ctrl_c_stops_a_run_and_frees_its_folder() -> None:
    """The timer's thread can run only if the work has released the GIL."""
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        shardlab.run("quick", trials=20_000)
    assert not Path("results/quick").exists()
    assert set(shardlab.run("quick", trials=2, no_charts=True).table()["trials"]) == {2}


def test_the_example_notebook_runs_and_shows_its_figure() -> None:
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/tour.ipynb", as_version=4)
    nbclient.execute(notebook)
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})}
    assert {"image/svg+xml", "text/html"} <= shown


def test_the_example_in_the_manual_runs() -> None:
    page = (Path(__file__).parents[2] / "docs/evaluate.md").read_text()
    exec(page.split("```python\n")[1].split("```")[0], {})
    assert Path("trade-off.pdf").read_bytes().startswith(b"%PDF")
