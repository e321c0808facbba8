"""Experiments, their results and their figures."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._answers import import_pandas
from ._arguments import Arguments
from ._commands import File
from ._telling import framed, progress, warn_of

if TYPE_CHECKING:
    import pandas

# These columns are text, even where they look like numbers or are empty.
TEXT = ["cluster", "scenario", "change", "route", "cache", "front", "measure", "metric", "node", "note"]
COUNTS = ["vnodes", "step"]


class Figure:
    """One chart of some results. It shows itself in a notebook."""

    def __init__(self, folder: Path, flags: Mapping[str, Any]) -> None:
        self._folder, self._flags = folder, flags
        with tempfile.TemporaryDirectory(prefix="shardlab-") as scratch:
            path = Path(scratch, "figure.svg")
            self.caption = self._write(path)
            self.svg = path.read_text(encoding="utf-8")

    def _write(self, path: File) -> str:
        with Arguments("plot") as arguments, progress() as show:
            arguments.add({**self._flags, "to": path})
            return _native.plot([*arguments.all, "--", str(self._folder)], show)

    def save(self, path: File) -> Path:
        """Writes it as a chart (.pdf, .svg, .png), or as a table of the same numbers (.md, .tex)."""
        self._write(path)
        return Path(path)

    def __repr__(self) -> str:
        return self.caption

    def _repr_svg_(self) -> str:
        return self.svg


class Results(os.PathLike[str]):
    """The folder that an experiment wrote. It prints, and shows in a notebook, as its headline figures."""

    def __init__(self, path: File, text: str, page: str) -> None:
        self.path = Path(path).absolute()
        self._text, self._page = text, page

    def table(self, name: str = "summary") -> "pandas.DataFrame":
        """Returns one of the folder's CSV files, such as `summary`, `comparison` or `replay-summary`."""
        path = self.path / f"{name.removesuffix('.csv')}.csv"
        if not path.is_file():
            choices = ", ".join(sorted(file.stem for file in self.path.glob("*.csv")))
            raise _native.Error(f"{self.path} has no table `{name}`; the choices are {choices}")
        types = dict.fromkeys(TEXT, "str") | dict.fromkeys(COUNTS, "Int64")
        frame: pandas.DataFrame = import_pandas().read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
        return frame.fillna({column: "" for column in TEXT if column in frame})

    def figure(
        self,
        metric: str,
        x: str,
        *,
        where: Mapping[str, Any] | None = None,
        rename: Mapping[str, str] | None = None,
        **flags: Any,
    ) -> Figure:
        """Draws `metric` against an option, a column or another metric. Keywords are the flags of `shardlab plot`."""
        return Figure(self.path, dict(metric=metric, x=x, where=where, rename=rename, **flags))

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"{self._text}\nResults: {self.path}"

    def _repr_html_(self) -> str | None:
        return framed(self._page) if self._page else None


def open(folder: File) -> Results:
    """Opens a folder of results, and refuses one that has been changed since its run."""
    with progress() as show:
        _, text, page, notices = _native.open(os.fspath(folder), show)
    warn_of(notices)
    return Results(folder, text, page)


def as_plain(value: Any) -> Any:
    """Makes ranges, paths and NumPy's values fit for JSON."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise _native.Error(f"{value!r} cannot stand in an experiment; use text, numbers, lists and dicts")


def run(
    experiment: File | Mapping[str, Any],
    *,
    out: File = "results",
    shard: str | tuple[int, int] | None = None,
    trials: int | None = None,
    seed: int | None = None,
    **flags: Any,
) -> Results:
    """Runs an experiment into the folder `out/NAME`: a file, a built-in one, or a dict with the fields of a file.

    `shard=(2, 8)` or `"2/8"` does only that part, for `merge` to join; give each part its own `out`.
    """
    is_dict = isinstance(experiment, Mapping)
    fields = json.dumps(experiment, default=as_plain) if is_dict else None
    part = "{}/{}".format(*shard) if isinstance(shard, tuple) else shard
    with Arguments("run") as arguments, progress() as show:
        arguments.add(dict(out=out, shard=part, trials=trials, seed=seed, **flags))
        named = [] if isinstance(experiment, Mapping) else ["--", os.fspath(experiment)]
        try:
            folder, warnings = _native.run(arguments.all + named, fields, show)
        except _native.Error as error:
            # A dict has no lines.
            error.args = (re.sub(r"^line \d+: ", "", str(error)) if is_dict else str(error),)
            raise
    warn_of((warning, True) for warning in warnings)
    return Results(folder, f"Shard {part}", "") if part else open(folder)


def merge(shards: Iterable[File], *, out: File = "results", no_charts: bool = False) -> Results:
    """Joins the parts of a run, in any order, into the very files that one whole run gives."""
    with progress() as show:
        return open(_native.merge([os.fspath(shard) for shard in shards], os.fspath(out), not no_charts, show))
