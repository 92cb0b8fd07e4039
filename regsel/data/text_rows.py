"""Rows of text, from a delimited file or a worksheet, to columns."""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from regsel.core.arrays import Ints, Mask
from regsel.core.errors import InputError
from regsel.data.cells import CellReader, Column, is_number
from regsel.data.layout import Row, decimal_marks, filled, find_layout, is_comment, usual_decimal
from regsel.data.limits import check_size
from regsel.data.options import ReadOptions
from regsel.data.raw import RawTable
from regsel.data.summaries import summary_rows

BLOCK_CELLS = 200_000
LONGEST_FOOTER = 20
_NOTE = re.compile(r"(sources?|notes?|quelle|источник) ?:", re.IGNORECASE)


class TextTable:
    """A table among rows of text. Its first rows tell its header, and how it writes its numbers."""

    def __init__(self, name: str, source: Iterable[Row], reading: ReadOptions, separator: str) -> None:
        rows = filter(has_text, source)
        top = _block(rows, least=100)
        self.name, self.reading = name, reading
        self.titles, start, self.remarks = find_layout(name, top, reading, separator)
        self.head = top[start:]  # the first rows of data
        self._marks = decimal_marks(name, self.head, self.titles, reading, separator)
        self.readers = [
            CellReader(reading.na, mark or usual_decimal(separator), reading.text_levels.get(title))
            for title, mark in zip(self.titles, self._marks, strict=True)
        ]
        following = _block(rows)
        self.is_large = bool(self.head and following)
        self._rows = chain(self.head, following, rows)
        self._first_note: int | None = None

    def read_rows(self) -> tuple[list[Column], Ints]:
        """The columns, and each row's line."""
        rows, lines = self.data_rows(self._rows), [np.empty(0, np.int64)]
        blocks: list[list[Column]] = [[] for _ in self.readers]
        while block := _block(rows, least=100):
            lines.append(np.array([row.line for row in block]))
            check_size(self.name, sum(map(len, lines)), len(self.readers))
            for parts, part in zip(blocks, self.read_block(block), strict=True):
                parts.append(part)
        # Each column's blocks are freed as they are joined.
        return [reader.join(blocks.pop(0)) for reader in self.readers], np.concatenate(lines)

    def read_block(self, rows: list[Row]) -> list[Column]:
        cells = zip(*(row.cells for row in rows), strict=True)
        return [reader.read(column) for reader, column in zip(self.readers, cells, strict=True)]

    def data_rows(self, rows: Iterable[Row], after: int = sys.maxsize) -> Iterator[Row]:
        """The rows, each of the header's width, without comments, repeats of the header and the notes below.

        `after` is the line of the row before them.
        """
        held: list[Row] = []  # these are notes if no data follow
        width, line = len(self.titles), after
        for row in filter(has_text, rows):
            cells, apart, line = row.cells, bool(held) or row.line > line + 1, row.line
            if (width == 1 or len(cells) != width or not any(islice(cells, 1, None))) and is_comment(cells):
                continue
            if cells == self.titles and not is_number(cells[-1]):  # as where files were joined
                continue
            if width > 1 and len(held) < LONGEST_FOOTER and is_note(cells, width, apart):
                held.append(row)
                continue
            if held:
                yield from (_fitted(self.name, earlier, width) for earlier in held)
                held = []
            yield row if len(cells) == width else _fitted(self.name, row, width)
        self._first_note = held[0].line if held else None

    def finish(self, columns: list[Column], lines: Ints) -> RawTable:
        """The table without its rows of totals, once its units are checked."""
        name, remarks = self.name, list(self.remarks)
        if self._first_note:
            remarks.append(f"{name}: the text from line {self._first_note} on is skipped as a note.")
        if (summaries := summary_rows(columns)).any():
            first, *more = lines[summaries]
            others = f" and {len(more):,} more" if more else ""
            remarks.append(f"{name}: skipped line {first}{others}, for summing up other rows.")
            for j, reader in enumerate(self.readers):
                columns[j] = _without(summaries, columns[j], reader)
            lines = lines[~summaries]
        for title, reader in zip(self.titles, self.readers, strict=True):
            _check_units(name, title, reader)
            if "%" in reader.units:
                remarks.append(f"{title!r} is in percent: 12% is read as 12.")
        decimals = {title: mark for title, mark in zip(self.titles, self._marks, strict=True) if mark}
        return RawTable(self.titles, columns, lines, remarks, decimals)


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


def is_note(cells: list[str], width: int, apart: bool) -> bool:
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
        fields = "1 field" if len(row.cells) == 1 else f"{len(row.cells)} fields"
        raise InputError(
            f"{name}, line {row.line} has {fields} where "
            f"the header has {width}. Give each column a field, and quote values with the separator."
        )
    return Row(row.line, row.cells[:width])


def _check_units(name: str, title: str, reader: CellReader) -> None:
    kinds = sorted(reader.units)
    if "%" in kinds and reader.bare:
        kinds.append("plain numbers")
    if len(kinds) > 1:
        raise InputError(
            f"{name}: column {title!r} mixes {' and '.join(kinds)}. Give its values in one unit."
        )


def _without(rows: Mask, column: Column, reader: CellReader) -> Column:
    """A label such as Total may be all that made the column text."""
    return reader.read([cell or "" for cell in column[~rows]]) if column.dtype == object else column[~rows]
