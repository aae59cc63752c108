"""The pandas frames that results come in, with attrs that survive ``to_parquet``."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np


def as_frame(columns: dict[str, Any], index: Any) -> Any:
    """A frame of arrays, and of text that fills a whole column."""
    import pandas as pd

    first = np.zeros(len(index), np.intp)
    filled = {name: _text(v).take(first) if type(v) is str else v for name, v in columns.items()}
    return pd.DataFrame(filled, index)


@functools.lru_cache(maxsize=64)
def _text(text: str) -> Any:
    """To find the type of its text takes pandas as long as a small table's intervals."""
    import pandas as pd

    return pd.Series([text]).array


class Reasons(dict[Any, str]):
    """Text for some labels. JSON needs most labels as text, so either form finds an entry."""

    def __init__(self, items: Iterable[tuple[Any, str]] = ()) -> None:
        super().__init__((as_json(label, key=True), text) for label, text in items)

    def __getitem__(self, label: Any) -> str:
        return super().__getitem__(as_json(label, key=True))

    def __contains__(self, label: Any) -> bool:
        return super().__contains__(as_json(label, key=True))

    def get(self, label: Any, default: Any = None) -> Any:
        return super().get(as_json(label, key=True), default)


def as_json(label: Any, key: bool = False) -> Any:
    """`label` in a form that survives ``to_parquet``, which writes a frame's attrs as JSON."""
    if isinstance(label, np.number | np.bool_ | np.str_) and not isinstance(label, np.timedelta64):
        label = label.item()
    if isinstance(label, tuple):
        parts = tuple(map(as_json, label))
        return str(parts) if key else parts
    return label if label is None or isinstance(label, str | int | float) else str(label)
