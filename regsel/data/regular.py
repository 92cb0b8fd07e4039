"""Large, regular CSV files, which Arrow reads many times faster than Python."""

from typing import Any

import numpy as np

from regsel.data.cells import CellReader, Column
from regsel.data.limits import check_size
from regsel.data.options import ReadOptions
from regsel.data.text_rows import LONGEST_FOOTER

_BLANKS = ["", " ", "NA", "N/A", "n/a", "#N/A", "#DIV/0!", "NULL", "null", "None", "?", ".", "-", "***"]


def read_regular(
    name: str,
    path: str,
    encoding: str,
    separator: str,
    reading: ReadOptions,
    first_line: int,
    readers: list[CellReader],
    first_block: list[Column],
) -> tuple[list[Column], bool] | None:
    """A row for each line, as far as the numbers are plainly written; and whether that is the whole file."""
    import pyarrow as pa
    from pyarrow import csv

    if separator == " " or not separator.isascii() or len({reader.decimal for reader in readers}) > 1:
        return None
    if any(reader.units for reader in readers):
        return None
    text = pa.dictionary(pa.int32(), pa.string())
    types = {str(j): text if column.dtype == object else pa.float64() for j, column in enumerate(first_block)}
    options = (
        csv.ReadOptions(
            skip_rows=first_line - 1, column_names=list(types), encoding=encoding.removesuffix("-sig")
        ),
        csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=types, null_values=[*_BLANKS, *reading.na], decimal_point=readers[0].decimal
        ),
    )
    # These grow in place, and Arrow reuses its buffers, so the table is never in memory twice.
    stores: list[Any] = [[] if column.dtype == object else bytearray() for column in first_block]
    rows, whole = 0, True
    try:
        with pa.OSFile(path) as file:
            for batch in csv.open_csv(file, *options):
                check_size(name, rows + batch.num_rows - LONGEST_FOOTER, len(readers))
                parts = [
                    (_texts if isinstance(store, list) else _numbers)(chunk, reader)
                    for store, chunk, reader in zip(stores, batch.columns, readers, strict=True)
                ]
                for store, part in zip(stores, parts, strict=True):
                    store.extend(part)
                rows += batch.num_rows
    except (pa.ArrowInvalid, UnicodeError, _Irregular):
        whole = False
    columns = [
        np.array(store, object) if isinstance(store, list) else np.frombuffer(store) for store in stores
    ]
    return (columns, whole) if rows else None


class _Irregular(Exception):
    """A cell of two lines, a space before a quote, or a comment."""


def _texts(chunk: Any, reader: CellReader) -> list[str | None]:
    cells = chunk.dictionary.to_pylist()
    if any("\n" in cell or "\r" in cell or cell.lstrip().startswith(('"', "# ")) for cell in cells):
        raise _Irregular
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
