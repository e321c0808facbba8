from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, final

_Progress: TypeAlias = Callable[[str, float], None]
_Notices: TypeAlias = list[tuple[str, bool]]
_Forms: TypeAlias = tuple[str, str, str, _Notices]

VERSION: str

class Error(Exception):
    """Bad input, with its cause and a way to mend it."""

@final
class Node:
    """One server, shard or partition."""

    name: str
    weight: float
    up: bool
    zone: str | None

@final
class Request:
    """One read of one key."""

    key: str
    number: int
    bytes: int
    owner: int | None
    candidates: list[int]
    copies: list[int]

@final
class View:
    """The cluster just before a request."""

    nodes: tuple[Node, ...]
    def served(self, node: int) -> int: ...
    def open(self, node: int) -> int: ...

@final
class KeyColumns:
    hashes: bytes
    def requests(self) -> bytes: ...
    def sizes(self) -> bytes: ...

def answer(arguments: list[str], progress: _Progress) -> _Forms: ...
def locate(arguments: list[str], keys: Iterable[object] | None, progress: _Progress) -> tuple[list[Any], _Notices]: ...
def run(arguments: list[str], json: str | None, progress: _Progress) -> tuple[Path, list[str]]: ...
def merge(shards: list[str], out: str, charts: bool, progress: _Progress) -> Path: ...
def open(folder: str, progress: _Progress) -> _Forms: ...
def plot(arguments: list[str], progress: _Progress) -> str: ...
def main(arguments: list[str], progress: _Progress) -> int: ...
def write_table(
    path: str, headings: Sequence[str], key_column: int | None, rows: Iterable[Iterable[object]]
) -> None: ...
def register(
    name: str, options: list[tuple[str, str]], place: Callable[[list[Node], KeyColumns, list[str]], bytes]
) -> None: ...
def register_route(
    name: str, options: list[tuple[str, str]], build: Callable[[list[str]], Callable[[Request, View], int | None]]
) -> None: ...
