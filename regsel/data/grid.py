"""Rows of text, from a delimited file or a worksheet, to columns."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from regsel.data.cells import CellReader, Column, is_missing, is_number
from regsel.data.layout import Reading, Row, decimal_marks, filled, find_layout, is_comment
from regsel.data.limits import check_size
from regsel.engines.problem import Ints
from regsel.errors import InputError

BLOCK_CELLS = 200_000
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|итого|всего|average|mean", re.IGNORECASE)
_LONGEST_FOOTER = 20


class Grid(NamedTuple):
    names: list[str]
    columns: list[Column]
    lines: Ints
    remarks: list[str]


# Reads the whole table faster, given its first line and the first block's readers and columns; or declines.
Shortcut = Callable[[int, list[CellReader], list[Column]], tuple[list[Column], Ints] | None]


def read_grid(
    name: str, source: Iterable[Row], reading: Reading, separator: str, shortcut: Shortcut | None = None
) -> Grid:
    rows = (row for row in source if "".join(row.cells).strip(" \t\xa0\0\x1a"))
    head = _block(rows, least=100)
    layout = find_layout(name, head, reading, separator)
    width, remarks = len(layout.names), layout.remarks
    head = head[layout.start :]
    marks = [reading.decimal] * width if reading.decimal else decimal_marks(name, head, width, separator)
    readers = [CellReader(reading.na, mark) for mark in marks]
    following = _block(rows)
    read = None
    if following and shortcut and all(len(row.cells) == width for row in head):
        cells = zip(*(row.cells for row in head), strict=True)
        read = shortcut(head[0].line, readers, list(map(CellReader.read, readers, cells)))
    columns, lines = read or _read_rows(
        name, _table_rows(name, chain(head, following, rows), width, remarks), readers
    )
    for title, reader in zip(layout.names, readers, strict=True):
        if len(reader.units) > 1:
            signs = " and ".join(sorted(reader.units))
            raise InputError(f"{name}: column {title!r} mixes {signs}. Give its values in one unit.")
        if "%" in reader.units:
            remarks.append(f"{title!r} is in percent: 12% is read as 12.")
    if len(lines) > 2 and _ends_in_summary(columns):
        remarks.append(f"{name}: line {lines[-1]} sums up the others, and is skipped.")
        columns = list(map(_without_last, columns, readers))
        lines = lines[:-1]
    return Grid(layout.names, columns, lines, remarks)


def _block(rows: Iterator[Row], least: int = 1) -> list[Row]:
    block, cells = [], 0
    for row in rows:
        block.append(row)
        cells += len(row.cells)
        if cells >= BLOCK_CELLS * (1 if len(block) >= least else 10):
            break
    return block


def _read_rows(name: str, rows: Iterator[Row], readers: list[CellReader]) -> tuple[list[Column], Ints]:
    lines = [np.empty(0, np.int64)]
    while block := _block(rows, least=100):
        lines.append(np.array([row.line for row in block]))
        check_size(name, sum(map(len, lines)), len(readers))
        for reader, cells in zip(readers, zip(*(row.cells for row in block), strict=True), strict=True):
            reader.add(cells)
    return [reader.column() for reader in readers], np.concatenate(lines)


def _table_rows(name: str, rows: Iterator[Row], width: int, remarks: list[str]) -> Iterator[Row]:
    """The rows, each of the header's width, without comments and the notes below the table."""
    held: list[Row] = []  # lone words, which are notes if no data follow
    for row in rows:
        cells = row.cells
        if (width == 1 or len(cells) != width or not any(islice(cells, 1, None))) and is_comment(cells):
            continue
        if width > 1 and len(held) < _LONGEST_FOOTER and _is_note(cells):
            held.append(row)
            continue
        if held:
            yield from (_fitted(name, earlier, width) for earlier in held)
            held = []
        yield row if len(cells) == width else _fitted(name, row, width)
    if held:
        remarks.append(f"{name}: the text from line {held[0].line} on is skipped as a note.")


def _is_note(cells: list[str]) -> bool:
    # Digits in front may be the timestamp of a missing value.
    return not any(islice(cells, 1, None)) and not cells[0].lstrip()[:1].isdigit() and not is_number(cells[0])


def _fitted(name: str, row: Row, width: int) -> Row:
    if len(row.cells) < width or filled(row.cells[width:]):
        raise InputError(
            f"{name}, line {row.line} has {len(row.cells)} field{'s' * (len(row.cells) > 1)} where "
            f"the header has {width}. Give each column a field, and quote values with the separator."
        )
    return Row(row.line, row.cells[:width])


def _ends_in_summary(columns: list[Column]) -> bool:
    """Whether the last row holds totals or means: by its label, or by its numbers alone."""
    last = [column[-1] for column in columns]
    labelled = any(
        isinstance(cell, str) and _SUMMARY.fullmatch(cell) and cell not in column[:-1]
        for cell, column in zip(last, columns, strict=True)
    )
    if labelled:
        return True
    numeric = [column for column in columns if column.dtype != object and not is_missing(column[-1:])[0]]
    with np.errstate(all="ignore"):
        sums = (
            column[-1] > np.nanmax(column[:-1], initial=0)
            and np.isclose(np.nansum(column[:-1]), column[-1], atol=0)
            for column in numeric
        )
        return len(numeric) > 1 and len(columns[0]) > 5 and all(sums)


def _without_last(column: Column, reader: CellReader) -> Column:
    """A label such as Total may be all that made the column text."""
    return reader.read([cell or "" for cell in column[:-1]]) if column.dtype == object else column[:-1]
