"""Measure how evenly sharding schemes spread keys, how much a resize moves, and what routes and caches do.

Each function is the command of the same name. Its keywords are that command's flags, with `_` for `-`, and a list
where a flag repeats; `shardlab COMMAND --help` has them all.

>>> import shardlab
>>> answer = shardlab.check(scheme="ring:vnodes=10", nodes=5, keys=["a", "b", "a"])
>>> answer.table("nodes")  # doctest: +SKIP
"""

from ._answers import Answer
from ._commands import advise, check, diff, identify, locate, main, rebalance, replay
from ._native import VERSION as __version__
from ._native import Error, Node, Request, View
from ._own import Keys, register, register_route
from ._results import Figure, Results, merge, open, run
from ._telling import Note, Warning

__all__ = [
    "Answer",
    "Error",
    "Figure",
    "Keys",
    "Node",
    "Note",
    "Request",
    "Results",
    "View",
    "Warning",
    "__version__",
    "advise",
    "check",
    "diff",
    "identify",
    "locate",
    "main",
    "merge",
    "open",
    "rebalance",
    "register",
    "register_route",
    "replay",
    "run",
]
