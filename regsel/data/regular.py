"""Large CSV files with plainly written numbers, which Arrow reads many times faster than Python.

It reads such a file whole, with the result that Python's reader would give, or else it declines.
"""

import csv
from itertools import islice
from typing import Any

import numpy as np

from regsel.core.arrays import Ints
from regsel.data.cells import CellReader, Column, is_missing
from regsel.data.layout import Row
from regsel.data.limits import check_size
from regsel.data.text_rows import LONGEST_FOOTER, TextTable, has_text, is_note

_BLANKS = ["", " ", "NA", "N/A", "n/a", "#N/A", "#DIV/0!", "NULL", "null", "None", "?", ".", "-", "***"]


class _Irregular(Exception):
    """The file has something that only Python's reader understands."""


def read_regular(
    table: TextTable, path: str, encoding: str, separator: str
) -> tuple[list[Column], Ints] | None:
    """The table's columns and its rows' lines; or None."""
    import pyarrow as pa

    first = table.head[0].line
    try:
        columns, footer = _read_columns(table, path, encoding, separator)
    except (pa.ArrowInvalid, UnicodeError, _Irregular):
        return None
    # Arrow cannot tell an empty line from a row of missing values, nor a note from a row's label.
    doubtful = np.arange(len(columns[0]))
    for column in columns[1:] or columns:
        doubtful = doubtful[is_missing(column[doubtful])]
    kept, lines = np.ones(len(columns[0]), bool), first + np.arange(len(columns[0]))
    if footer:
        below = lines >= footer[0].line
        if not all(is_missing(column[below]).all() for column in columns):
            return None
        kept[below] = False
    with open(path, encoding=encoding, newline="") as text:
        passed, last = 0, None
        for line in lines[doubtful[kept[doubtful]]].tolist():
            row = _split(line, next(islice(text, line - passed - 1, None)), separator)
            kept[line - first], passed = has_text(row), line
            if has_text(row):
                last = row
    if not kept.all():
        lines = lines[kept]
        for j, column in enumerate(columns):  # one at a time, so that the table is never in memory twice
            columns[j] = column[kept]
    if last and last.line == lines[-1] and is_note(last.cells, len(columns), apart=True):
        return None
    if next(table.data_rows(footer, after=lines[-1]), None):
        return None
    return columns, lines


def _read_columns(
    table: TextTable, path: str, encoding: str, separator: str
) -> tuple[list[Column], list[Row]]:
    """A row for each line of the table's width; and the few other lines, which may be notes below it."""
    import pyarrow as pa
    import pyarrow.csv

    readers, footer = table.readers, list[Row]()
    if (
        separator == " "
        or not separator.isascii()
        or any(len(row.cells) != len(readers) for row in table.head)
    ):
        raise _Irregular
    is_text = [column.dtype == object for column in table.read_block(table.head)]
    if all(is_text) or any(reader.units or reader.decimal != readers[0].decimal for reader in readers):
        raise _Irregular

    def set_aside(row: Any) -> str:
        footer.append(_split(row.number, row.text, separator))
        return "skip" if len(footer) <= LONGEST_FOOTER and '"' not in row.text else "error"

    words = pa.dictionary(pa.int32(), pa.string())
    types = {str(j): words if text else pa.float64() for j, text in enumerate(is_text)}
    options = (
        pyarrow.csv.ReadOptions(
            skip_rows=table.head[0].line - 1,
            column_names=list(types),
            encoding=encoding.removesuffix("-sig"),
            use_threads=False,  # or else rows have no numbers
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=types, null_values=[*_BLANKS, *table.reading.na], decimal_point=readers[0].decimal
        ),
    )
    # These grow in place, and Arrow reuses its buffers, so the table is never in memory twice.
    stores: list[Any] = [[] if text else bytearray() for text in is_text]
    rows = 0
    with pa.OSFile(path) as file:
        for batch in pyarrow.csv.open_csv(file, *options):
            rows += batch.num_rows
            check_size(table.name, rows - LONGEST_FOOTER, len(readers))
            for store, chunk, reader in zip(stores, batch.columns, readers, strict=True):
                store.extend(_texts(chunk, reader) if isinstance(store, list) else _numbers(chunk, reader))
    columns = [
        np.array(store, object) if isinstance(store, list) else np.frombuffer(store) for store in stores
    ]
    return columns, footer


def _split(line: int, text: str, separator: str) -> Row:
    return Row(line, next(csv.reader([text], delimiter=separator, skipinitialspace=True)))


def _texts(chunk: Any, reader: CellReader) -> list[str | None]:
    cells = chunk.dictionary.to_pylist()
    if any("\n" in cell or "\r" in cell or cell.lstrip().startswith(('"', "# ")) for cell in cells):
        raise _Irregular  # a cell of two lines, a space before a quote, or a comment
    texts = np.array([reader.text(cell) for cell in cells], object)
    return texts[np.frombuffer(chunk.indices.buffers()[1], np.int32, len(chunk))].tolist()


def _numbers(chunk: Any, reader: CellReader) -> memoryview:
    """By way of the buffers, because `to_numpy` imports pandas."""
    present, data = chunk.buffers()
    values = np.frombuffer(data, np.float64, len(chunk))
    if chunk.null_count:
        bits = np.unpackbits(np.frombuffer(present, np.uint8), count=len(chunk), bitorder="little")
        values = np.where(bits, values, np.nan)
    return reader.blank_codes(values).data
