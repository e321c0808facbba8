"""Schemes and routes that are written in Python."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import text_of
from ._native import Error, Node, Request, View

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

Option = bool | int | float | str


class Keys:
    """All the distinct keys that a scheme must place. Its arrays are read-only, and have an entry for each key."""

    def __init__(self, columns: _native.KeyColumns) -> None:
        self._columns = columns

    @cached_property
    def hashes(self) -> "NDArray[np.uint64]":
        """Each key's hash, which is xxh3 unless the spec has another `hash`."""
        return array_of(self._columns.hashes, "uint64")

    @cached_property
    def requests(self) -> "NDArray[np.float64]":
        """Each key's requests: a count, or under a law that is not sampled its share of 1."""
        return array_of(self._columns.requests(), "float64")

    @cached_property
    def bytes(self) -> "NDArray[np.float64]":
        """Each key's size, or 0 where that is not known."""
        return array_of(self._columns.sizes(), "float64")

    def __len__(self) -> int:
        return len(self.hashes)


def array_of(data: bytes, dtype: str) -> "NDArray[Any]":
    import numpy

    return numpy.frombuffer(data, dtype)


def values_of(defaults: Mapping[str, Option], texts: list[str]) -> dict[str, Option]:
    """Each option has the type of its default."""
    values: dict[str, Option] = {}
    for (name, default), text in zip(defaults.items(), texts, strict=True):
        try:
            values[name] = {"true": True, "false": False}[text] if isinstance(default, bool) else type(default)(text)
        except (KeyError, ValueError):
            raise Error(f"option `{name}`: `{text}` is no {type(default).__name__}, as its default is") from None
    return values


def register(name: str, place: Callable[..., "ArrayLike"], **options: Option) -> None:
    """Adds a scheme, which every command and experiment in this process can then name.

    `place(nodes, keys)` gets a list of `Node`s, with those that are down, and all the `Keys`. It returns an array with
    a node's index for each key, and is called again after each change. Each further keyword is an option and its
    default: `register("mine", place, slack=2)` lets a spec say `mine:slack=3`, and `place` then gets `slack=3`.
    """

    def call(nodes: list[Node], columns: _native.KeyColumns, texts: list[str]) -> bytes:
        import numpy

        owners = numpy.asarray(place(nodes, Keys(columns), **values_of(options, texts)))
        if owners.ndim != 1 or (owners.dtype.kind not in "iu" and owners.size > 0):
            found = f"{owners.dtype} in the shape {owners.shape}"
            raise Error(f"the scheme `{name}` returned {found}; return a flat array with an integer index for each key")
        return (owners if owners.itemsize == 8 and owners.dtype.isnative else owners.astype("int64")).tobytes()

    _native.register(name, [(option, text_of(default)) for option, default in options.items()], call)


def register_route(name: str, choose: Callable[..., int | None], **options: Option) -> None:
    """Adds a route, which `replay` and experiments in this process can then name.

    `choose(request, view)` gets a `Request` and a `View`, and returns a node's index, or `None` to leave the request
    unserved. Options are as for `register`; every route also has `d=2` and `in_flight=100`. To keep state, make
    `choose` an object with `__call__`: each run gets a deep copy of it.
    """

    def build(texts: list[str]) -> Callable[[Request, View], int | None]:
        return partial(choose, **values_of(options, texts)) if options else choose

    _native.register_route(name, [(option, text_of(default)) for option, default in options.items()], build)
