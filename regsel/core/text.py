"""Users' text, made safe to print or to put in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` on one line, without the codes that steer a terminal."""
    return _CONTROL.sub(" ", text)


def listing(items: Sequence[str], most: int = 8) -> str:
    """Items as a phrase: a, b and c."""
    if len(items) > most:
        return f"{', '.join(items[: most - 1])} and {len(items) - most + 1:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(csv_value, header))
    writer.writerows(map(csv_value, row) for row in rows)


def csv_value(value: Any) -> Any:
    """NaN becomes an empty field, and text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, str):
        value = printable(value)
        return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return "" if isinstance(value, float) and math.isnan(value) else value
