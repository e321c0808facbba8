"""The questions about one cluster."""

import os
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native
from ._answers import Answer
from ._arguments import Arguments, is_frame
from ._telling import progress, warn_of

File: TypeAlias = str | os.PathLike[str]
# A file, or its rows: a sequence, an array, a mapping, a Series or a DataFrame.
Table: TypeAlias = File | Iterable[Any]
Specs: TypeAlias = str | Sequence[str | None]


def ask(command: str, flags: Mapping[str, Any]) -> Answer:
    if "format" in flags:
        raise _native.Error("an answer has every format; print it, or use its `to_dict` or `table`")
    with Arguments(command) as arguments, progress() as show:
        arguments.add(flags)
        try:
            *forms, notices = _native.answer(arguments.all, show)
        except _native.Error as error:
            error.args = (arguments.without_folder(str(error)),)
            raise
    warn_of((arguments.without_folder(text), is_warning) for text, is_warning in notices)
    return Answer(*(arguments.without_folder(str(form)) for form in forms))


def check(
    *,
    config: File | None = None,
    scheme: str | None = None,
    nodes: int | Table | None = None,
    keys: Table | None = None,
    workload: str | None = None,
    loads: Table | None = None,
    **flags: Any,
) -> Answer:
    """Shows the load on each node, why it is uneven, and what would help.

    Name the cluster by a `config`, or by a `scheme` and its `nodes`: a count, names, or a table with `name` and
    `weight`. `keys` is a file, a sequence of requests, a mapping of counts, or a DataFrame with `key` and perhaps
    `requests`, `bytes` and `time`. `loads` is a table of what was measured on each node, and needs nothing else.
    """
    return ask(
        "check", dict(config=config, scheme=scheme, nodes=nodes, keys=keys, workload=workload, loads=loads, **flags)
    )


def diff(*, change: Specs | None = None, to_scheme: str | None = None, **flags: Any) -> Answer:
    """Shows what a change such as `add:1` moves. The cluster and the keys are given as for `check`."""
    return ask("diff", dict(change=change, to_scheme=to_scheme, **flags))


def replay(
    *,
    route: Specs | None = None,
    cache: Specs | None = None,
    front: Specs | None = None,
    at: Specs | Mapping[int | str, str] | None = None,
    warmup: int | None = None,
    window: int | str | None = None,
    **flags: Any,
) -> Answer:
    """Sends requests in order through routes and caches; each combination is one row of `table("runs")`.

    The cluster and the keys are given as for `check`. `at={50_000: "add:1"}` makes a change in mid-stream.
    """
    return ask("replay", dict(route=route, cache=cache, front=front, at=at, warmup=warmup, window=window, **flags))


def advise(*, max_mean: float | None = None, confidence: float | None = None, **flags: Any) -> Answer:
    """Finds the fewest virtual nodes that meet a target, and the other schemes that would."""
    return ask("advise", dict(max_mean=max_mean, confidence=confidence, **flags))


def rebalance(*, by: Specs | None = None, max_mean: float | None = None, **flags: Any) -> Answer:
    """Plans the moves of slots, or of Kafka's replicas, that even out the load. It moves nothing."""
    return ask("rebalance", dict(by=by, max_mean=max_mean, **flags))


def identify(*, observed: Table, nodes: int | Table, scheme: Specs | None = None, **flags: Any) -> Answer:
    """Finds the rule that puts some keys where they are. `observed` maps each key to its node."""
    return ask("identify", dict(observed=observed, nodes=nodes, scheme=scheme, **flags))


def locate(
    keys: Table | None = None,
    *,
    config: File | None = None,
    scheme: str | None = None,
    nodes: int | Table | None = None,
    **flags: Any,
) -> list[Any]:
    """Returns the name of each key's owner, or `None` where it has no fixed one.

    With `all=True` or `replicas`, each item is a list of all the key's nodes. One string names a file of keys.
    """
    listed: Any = None
    with Arguments("locate") as arguments, progress() as show:
        if Arguments.names_files(keys):
            flags["keys"] = keys
        else:
            listed = keys
            if is_frame(listed):
                if "key" not in listed.columns:
                    raise _native.Error("`keys` has no column `key`; give that of the keys this name")
                listed = listed["key"]
            listed = listed.tolist() if hasattr(listed, "tolist") else listed
            # The command wants a key among its arguments, and the list then takes its place.
            arguments.all.append("key")
        arguments.add(dict(config=config, scheme=scheme, nodes=nodes, **flags))
        owners, notices = _native.locate(arguments.all, listed, show)
    warn_of((arguments.without_folder(text), is_warning) for text, is_warning in notices)
    return owners


def main() -> int:
    """Runs the `shardlab` command line, with any schemes and routes that were registered."""
    # The program handles Ctrl-C itself where it must, as in the middle of a slot's move.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["shardlab", *sys.argv[1:]], lambda what, share_done: None)
