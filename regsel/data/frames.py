"""DataFrames, dicts and arrays to columns, without importing pandas."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regsel.core.errors import InputError
from regsel.data.cells import CellReader, Column, clean, number_text


def frame_columns(frame: Any, na: Sequence[str]) -> tuple[list[str], list[Column], dict[str, list[str]]]:
    """The names, the columns, and the levels of those that are categorical."""
    names, columns, levels = [], [], {}
    for key, values in _items(frame):
        names.append(name := clean(str(key)))
        if (categories := getattr(getattr(values, "dtype", None), "categories", None)) is not None:
            levels[name] = [clean(_text(level)) for level in categories]
            columns.append(np.array([*levels[name], None], object)[getattr(values, "cat", values).codes])
        else:
            columns.append(to_column(values, name, na))
        if len(columns[-1]) != len(columns[0]):
            raise InputError(
                f"{name!r} has {len(columns[-1])} values, but {names[0]!r} has {len(columns[0])}."
            )
    return names, columns, levels


def to_column(values: Any, name: str, na: Sequence[str] = ()) -> Column:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    kind = getattr(getattr(values, "dtype", None), "kind", None)
    if hasattr(values, "isna") and kind in ("b", "i", "u", "f"):
        values = values.to_numpy(float, na_value=np.nan)
    array = _array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind == "c":
        raise InputError(
            f"{name!r} must be one column of real numbers or text, not {array.dtype} {array.shape}."
        )
    reader = CellReader(na)
    if array.dtype.kind in "biuf":
        return reader.blank_codes(array.astype(float, copy=False))
    if array.dtype.kind == "m":
        return array.astype("m8[us]") / np.timedelta64(1, "D")
    cells = array.astype(str) if array.dtype.kind == "M" else array
    return reader.read([cell if type(cell) is str else _text(cell) for cell in cells.tolist()])


def _items(frame: Any) -> list[tuple[Any, Any]]:
    if hasattr(frame, "to_frame"):  # a Series
        return [(frame.name or "x1", frame)]
    if isinstance(frame, Mapping) or hasattr(frame, "iloc"):
        return list(frame.items())
    names = getattr(frame, "column_names", None) or getattr(frame, "columns", None)  # Arrow, polars
    if names := names or getattr(getattr(frame, "dtype", None), "names", None):
        return [(name, frame[name]) for name in names]
    array = frame if np.ma.isMaskedArray(frame) else _array(frame)
    if array.ndim not in (1, 2):
        raise InputError(
            "The data must be a path, a DataFrame, a dict of columns or an array of rows by columns."
        )
    return [(f"x{j}", column) for j, column in enumerate(array.T if array.ndim == 2 else [array], 1)]


def _array(values: Any) -> Any:
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError("The rows of the data differ in length.") from None


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return number_text(float(cell))
    return "" if cell is None or (text := str(cell)) == "NaT" else text
