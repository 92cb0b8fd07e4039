"""Published values to set beside a study's own."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from regsel.core.errors import InputError
from regsel.study.config import AXES

Row = dict[str, Any]
_WORDS = {"method", "pattern", "noise", "correlation", "case"}
_KEYS = [*AXES, "case", "cores"]


def read_reference(path: Path) -> list[Row]:
    """Rows of method, N, and accuracy or seconds, with the settings that tell their cells apart."""
    from regsel.data.table import read_table

    table = read_table(path)
    # Letter case is free, except that n and N are two columns.
    names = {name if name in ("n", "N") else name.casefold(): name for name in table.names}
    if not {"method", "N"} <= names.keys() or not names.keys() & {"accuracy", "seconds"}:
        raise InputError(f"the reference {path} needs the columns method, N, and accuracy or seconds.")
    columns = {
        key: (table.columns[names[key]] if key in _WORDS else table.numbers(names[key])).tolist()
        for key in [*_KEYS, "method", "N", "accuracy", "seconds"]
        if key in names
    }
    rows: dict[tuple[Any, ...], Row] = {}
    for i, values in enumerate(zip(*columns.values(), strict=True)):
        row = {
            key: value
            for key, value in zip(columns, values, strict=True)
            if value is not None and value == value
        }
        if not row.keys() & {"accuracy", "seconds"}:
            continue
        if "method" not in row or row.get("N", 0) < 1 or not 0 <= row.get("accuracy", 0) <= 100:
            raise InputError(
                f"{table.place(i)}: a row needs a method, an N from 1, and an accuracy in percent."
            )
        row["method"] = str(row["method"]).casefold()
        if rows.setdefault(tuple(row.get(key) for key in [*_KEYS, "method"]), row) is not row:
            raise InputError(f"{table.place(i)} repeats an earlier row's settings and method. Keep one.")
    return list(rows.values())


def published(reference: Sequence[Row], ours: Mapping[str, Any], value: str) -> Row | None:
    """The reference's row that has this value for a row of the summary."""
    method = ours["method"].casefold()
    keys = _KEYS if value == "seconds" else _KEYS[:-1]
    for row in reference:
        if row["method"] == method and value in row and all(_same(row[k], ours[k]) for k in keys if k in row):
            return row
    return None


def _same(theirs: Any, ours: Any) -> bool:
    if isinstance(ours, str):
        return str(theirs).casefold() == ours.casefold()
    return math.isclose(theirs, ours, rel_tol=1e-9)
