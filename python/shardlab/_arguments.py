"""From keywords to the command line's arguments.

Values in memory are written to files in a private temporary folder. So the program's own readers take them, by the
same rules as anything else.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from numbers import Integral
from typing import Any

from . import _native

# These flags name a file, and take its contents too.
TABLES = {"keys", "loads", "nodes", "to_nodes", "observed"}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "itertuples")


def is_series(value: object) -> bool:
    return hasattr(value, "index") and hasattr(value, "iloc") and not is_frame(value)


def text_of(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, bool):
        return str(value).lower()
    # A count is often written as 1e6.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def flag_arguments(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or value is False:
        return []
    if value is True:
        return [flag]
    if isinstance(value, Mapping):
        pairs = [(key, each) for key, values in value.items() for each in several(values)]
        return [f"{flag}={text_of(key)}={text_of(each)}" for key, each in pairs]
    return [f"{flag}={'none' if each is None else text_of(each)}" for each in several(value)]


def several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not is_path(value) else [value]


def rows_of(frame: Any) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """An index counts as a column if it has a name, or holds anything but numbers."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.convert_dtypes().astype(object).where(frame.notna(), None)
    return [str(heading) for heading in frame.columns], cells.itertuples(index=False, name=None)


def table_of(name: str, value: Any) -> tuple[list[str], Iterable[Iterable[Any]]]:
    """Returns the headings and the rows that stand for the value of one flag."""
    if is_frame(value):
        return rows_of(value)
    pair = {"keys": ["key", "requests"], "loads": ["node", "load"], "observed": ["key", "node"]}
    headings = pair.get(name, ["name", "weight"])
    if is_series(value):
        is_counts = value.dtype.kind in "iuf" and (value.index.dtype.kind not in "iu" or value.name == "count")
        if name == "loads":
            return ["node", str(value.name or "load")], rows_of(value.rename_axis("node").to_frame("load"))[1]
        if is_counts or name == "observed":
            return headings, value.items()
    if isinstance(value, Mapping):
        return headings, value.items()
    items = value.tolist() if hasattr(value, "tolist") else list(value)
    if items and isinstance(items[0], Mapping):
        headings = list(dict.fromkeys(heading for item in items for heading in item))
        return headings, ([item.get(heading) for heading in headings] for item in items)
    if items and isinstance(items[0], tuple | list):
        return [*headings, "bytes"][: len(items[0])], items
    if name == "loads":
        return headings, ((f"node-{number}", load) for number, load in enumerate(items, 1))
    return headings[:1], zip(items)


class Arguments(ExitStack):
    """The arguments of one command. Its temporary files last as long as its `with` block."""

    def __init__(self, command: str) -> None:
        super().__init__()
        self.all = [command]
        self.folder = ""

    def add(self, flags: Mapping[str, Any]) -> None:
        for name, value in flags.items():
            if name in TABLES and not self.names_files(value):
                value = self.write(name, value)
                if name == "keys" and not flags.get("keys_format"):
                    self.all.append("--keys-format=csv")
            self.all += flag_arguments(name, value)

    @staticmethod
    def names_files(value: Any) -> bool:
        """A list of strings is keys or nodes. To name several files, give a list of `Path`s."""
        are_paths = isinstance(value, list | tuple) and value and all(isinstance(each, os.PathLike) for each in value)
        return value is None or is_path(value) or isinstance(value, Integral) or bool(are_paths)

    def write(self, name: str, value: Any) -> str:
        if not isinstance(value, Iterable):
            raise _native.Error(f"`{name}` takes a path, a sequence or a DataFrame, not {value!r}")
        self.folder = self.folder or self.enter_context(tempfile.TemporaryDirectory(prefix="shardlab-"))
        headings, rows = table_of(name, value)
        lowered = [heading.lower() for heading in headings]
        if name == "keys" and "key" not in lowered:
            raise _native.Error(f"`keys` has the columns {headings}; name that of the keys `key`")
        if name == "keys" and len(headings) == 1:
            # Without a second column, the key `key` would be taken for the header of a joined file.
            headings, rows = [*headings, "unread"], ((*row, None) for row in rows)
        path = os.path.join(self.folder, name)
        _native.write_table(path, headings, lowered.index("key") if name == "keys" else None, rows)
        return path

    def without_folder(self, text: str) -> str:
        """What was in memory is then called by its keyword."""
        prefix = os.path.join(self.folder, "")
        return text.replace(prefix, "").replace(prefix.replace("\\", "\\\\"), "") if self.folder else text
