"""Rows of text, from a delimited file or a worksheet, to columns."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Ints, Mask
from regsel.core.errors import InputError
from regsel.data.cells import CellReader, Column, is_number
from regsel.data.layout import Row, decimal_marks, filled, find_layout, is_comment, usual_decimal
from regsel.data.limits import check_size
from regsel.data.options import ReadOptions
from regsel.data.summaries import summary_rows

BLOCK_CELLS = 200_000
LONGEST_FOOTER = 20
_NOTE = re.compile(r"(sources?|notes?|quelle|источник) ?:", re.IGNORECASE)


class Grid(NamedTuple):
    names: list[str]
    columns: list[Column]
    lines: Ints
    remarks: list[str]
    decimals: dict[str, str]


# Given the table's first line, its readers and its first block, this feeds the readers as many rows as it
# can read faster, and returns their lines and the rows that are left; or it declines.
Shortcut = Callable[[int, list[CellReader], list[Column]], tuple[Ints, Iterable[Row]] | None]


def read_grid(
    name: str, source: Iterable[Row], reading: ReadOptions, separator: str, shortcut: Shortcut | None = None
) -> Grid:
    rows = filter(has_text, source)
    head = _block(rows, least=100)
    layout = find_layout(name, head, reading, separator)
    width, remarks = len(layout.names), layout.remarks
    head = head[layout.start :]
    marks = decimal_marks(name, head, layout.names, reading, separator)
    readers = [CellReader(reading.na, mark or usual_decimal(separator)) for mark in marks]
    following = _block(rows)
    read = None
    if following and shortcut and all(len(row.cells) == width for row in head):
        cells = zip(*(row.cells for row in head), strict=True)
        read = shortcut(head[0].line, readers, list(map(CellReader.read, readers, cells)))
    lines, rest = read or (np.empty(0, np.int64), chain(head, following, rows))
    lines = _read_rows(name, _table_rows(name, filter(has_text, rest), layout.names, remarks), readers, lines)
    columns = [reader.column() for reader in readers]
    if (summaries := summary_rows(columns)).any():
        first, *more = lines[summaries]
        others = f" and {len(more):,} more" if more else ""
        remarks.append(f"{name}: skipped line {first}{others}, for summing up other rows.")
        for j, reader in enumerate(readers):
            columns[j] = _without(summaries, columns[j], reader)
        lines = lines[~summaries]
    for title, reader in zip(layout.names, readers, strict=True):
        _check_units(name, title, reader, remarks)
    decimals = {title: mark for title, mark in zip(layout.names, marks, strict=True) if mark}
    return Grid(layout.names, columns, lines, remarks, decimals)


def has_text(row: Row) -> bool:
    return bool("".join(row.cells).strip(" \t\xa0\0\x1a"))


def _block(rows: Iterator[Row], least: int = 1) -> list[Row]:
    block, cells = [], 0
    for row in rows:
        block.append(row)
        cells += len(row.cells)
        if cells >= BLOCK_CELLS * (1 if len(block) >= least else 10):
            break
    return block


def _read_rows(name: str, rows: Iterator[Row], readers: list[CellReader], earlier: Ints) -> Ints:
    """Feed the readers. Returns the lines of all their rows, the `earlier` ones first."""
    lines = [earlier]
    while block := _block(rows, least=100):
        lines.append(np.array([row.line for row in block]))
        check_size(name, sum(map(len, lines)), len(readers))
        for reader, cells in zip(readers, zip(*(row.cells for row in block), strict=True), strict=True):
            reader.add(cells)
    return np.concatenate(lines)


def _table_rows(name: str, rows: Iterator[Row], header: list[str], remarks: list[str]) -> Iterator[Row]:
    """The rows, each of the header's width, without comments, repeats of the header and the notes below."""
    held: list[Row] = []  # these are notes if no data follow
    width, line = len(header), sys.maxsize
    for row in rows:
        cells, apart, line = row.cells, bool(held) or row.line > line + 1, row.line
        if (width == 1 or len(cells) != width or not any(islice(cells, 1, None))) and is_comment(cells):
            continue
        if cells == header and not is_number(cells[-1]):  # as where files were joined
            continue
        if width > 1 and len(held) < LONGEST_FOOTER and _is_note(cells, width, apart):
            held.append(row)
            continue
        if held:
            yield from (_fitted(name, earlier, width) for earlier in held)
            held = []
        yield row if len(cells) == width else _fitted(name, row, width)
    if held:
        remarks.append(f"{name}: the text from line {held[0].line} on is skipped as a note.")


def _is_note(cells: list[str], width: int, apart: bool) -> bool:
    """`apart` says that an empty row or another note stands above."""
    first = cells[0].strip()
    if apart or _NOTE.match(first):
        fits = len(cells) == width and (2 * filled(cells) > width or any(map(is_number, cells)))
        mostly_numbers = 2 * sum(map(is_number, cells)) > len(cells)
        if not (fits or mostly_numbers) and re.search(r"[^\W\d]{3}", "".join(cells)):
            return True
    # Digits in front may be the timestamp of a missing value.
    return not any(islice(cells, 1, None)) and not first[:1].isdigit() and not is_number(first)


def _fitted(name: str, row: Row, width: int) -> Row:
    if len(row.cells) < width or filled(row.cells[width:]):
        raise InputError(
            f"{name}, line {row.line} has {len(row.cells)} field{'s' * (len(row.cells) > 1)} where "
            f"the header has {width}. Give each column a field, and quote values with the separator."
        )
    return Row(row.line, row.cells[:width])


def _check_units(name: str, title: str, reader: CellReader, remarks: list[str]) -> None:
    kinds = sorted(reader.units) + ["plain numbers"] * ("%" in reader.units and reader.bare)
    if len(kinds) > 1:
        raise InputError(
            f"{name}: column {title!r} mixes {' and '.join(kinds)}. Give its values in one unit."
        )
    if "%" in reader.units:
        remarks.append(f"{title!r} is in percent: 12% is read as 12.")


def _without(rows: Mask, column: Column, reader: CellReader) -> Column:
    """A label such as Total may be all that made the column text."""
    return reader.read([cell or "" for cell in column[~rows]]) if column.dtype == object else column[~rows]
