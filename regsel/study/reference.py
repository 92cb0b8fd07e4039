"""Published values to set beside a study's own."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from regsel.core.errors import InputError
from regsel.study.generator import Generator

Row = dict[str, Any]
_VALUES = ["N", "accuracy", "seconds"]


def read_reference(path: Path, generator: Generator) -> list[Row]:
    """Rows of method, N, and accuracy or seconds, with the settings that tell their cells apart."""
    from regsel.data.table import read_table

    table = read_table(path)
    keys = [*generator.axes(), "case", "cores", "method"]
    example = generator.settings() | {"case": "", "method": ""}
    words = {key for key, value in example.items() if isinstance(value, str | bool)}
    # Letter case is free, except that n and N are two columns.
    names = {name if name in ("n", "N") else name.casefold(): name for name in table.names}
    if not {"method", "N"} <= names.keys() or not names.keys() & {"accuracy", "seconds"}:
        raise InputError(f"the reference {path} needs the columns method, N, and accuracy or seconds.")
    columns = {
        key: (table.columns[names[key]] if key in words else table.numbers(names[key])).tolist()
        for key in [*keys, *_VALUES]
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
        if rows.setdefault(tuple(row.get(key) for key in keys), row) is not row:
            raise InputError(f"{table.place(i)} repeats an earlier row's settings and method. Keep one.")
    return list(rows.values())


def published(reference: Sequence[Row], ours: Mapping[str, Any], value: str) -> Row | None:
    """The reference's row that has this value for a row of the summary."""
    method = ours["method"].casefold()
    ignored = _VALUES if value == "seconds" else [*_VALUES, "cores"]
    for row in reference:
        settings = (key for key in row if key not in ignored)
        if row["method"] == method and value in row and all(_same(row[key], ours[key]) for key in settings):
            return row
    return None


def _same(theirs: Any, ours: Any) -> bool:
    if isinstance(ours, str | bool):
        return str(theirs).casefold() == str(ours).casefold()
    return math.isclose(theirs, ours, rel_tol=1e-9)
