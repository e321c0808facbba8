"""What a command answers."""

import json
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._native import Error
from ._telling import framed

if TYPE_CHECKING:
    import pandas


def import_pandas() -> ModuleType:
    try:
        import pandas
    except ImportError as missing:
        raise ImportError("tables are pandas DataFrames; install it with `pip install pandas`") from missing
    return pandas


def lists_in(fields: dict[str, Any]) -> dict[str, list[Any]]:
    """Returns each list by its path. The lists within a list's items are joined, with the text of their item."""
    found: dict[str, list[Any]] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            found.update({f"{name}.{inner}": items for inner, items in lists_in(value).items()})
        elif isinstance(value, list):
            found[name] = value
            for item in (item for item in value if isinstance(item, dict)):
                labels = {field: item[field] for field in ("route", "cache", "front") if field in item}
                for inner, rows in lists_in(item).items():
                    labelled = [{**labels, **row} if isinstance(row, dict) else row for row in rows]
                    found.setdefault(f"{name}.{inner}", []).extend(labelled)
    return found


class Answer:
    """It prints as the command does, and shows itself as a page in a notebook. `answer["status"]` reads its JSON."""

    def __init__(self, json_text: str, text: str, page: str) -> None:
        self._json, self._text, self._page = json_text, text, page

    def to_dict(self) -> dict[str, Any]:
        """Returns the command's JSON."""
        fields: dict[str, Any] = json.loads(self._json)
        return fields

    def table(self, name: str) -> "pandas.DataFrame":
        """Returns a list of the JSON, such as `nodes`, `runs` or `runs.windows`, with a column for each field."""
        lists = lists_in(self.to_dict())
        paths = [name] if name in lists else [path for path in lists if path.endswith(f".{name}")]
        if len(paths) != 1:
            raise Error(f"this answer has no one list `{name}`; the choices are {', '.join(lists)}")
        rows = [row if isinstance(row, dict) else {name: row} for row in lists[paths[0]]]
        flat = [{field: value for field, value in row.items() if not is_table(value)} for row in rows]
        frame: pandas.DataFrame = import_pandas().json_normalize(flat)
        return frame

    def __getitem__(self, field: str) -> Any:
        return self.to_dict()[field]

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return framed(self._page)


def is_table(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
