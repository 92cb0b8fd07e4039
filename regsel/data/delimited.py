"""CSV and its kin. Python's reader takes any such file; Arrow's takes over for a large, regular one."""

import csv
import io
import json
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from regsel.core.arrays import Ints
from regsel.core.errors import InputError
from regsel.data.cells import CellReader, Column, is_missing, is_number
from regsel.data.layout import Row
from regsel.data.limits import MAX_LINE
from regsel.data.options import ReadOptions
from regsel.data.regular import read_regular
from regsel.data.text_rows import LONGEST_FOOTER, Grid, has_text, read_grid

_SEPARATORS = "\t;|, "  # a file that splits evenly at two of them means the earlier
_HEAD_LINES = 100


def read_delimited(name: str, file: BinaryIO, reading: ReadOptions) -> Grid:
    encoding = reading.encoding or json.detect_encoding(file.read(4))
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding, newline="") as text:
            lines = _lines(name, text)
            head = list(islice(lines, _HEAD_LINES))
            if declared := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', head[0] if head else ""):  # Excel's hint
                head[0] = "\n"
            separator = declared[1] if declared else _find_separator(head)
            shortcut = partial(_read_fast, name, text, separator, reading)
            return read_grid(name, _rows(name, chain(head, lines), separator), reading, separator, shortcut)
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding.upper().removesuffix('-SIG')} text. Save it as CSV UTF-8, or name its "
            "encoding, such as --encoding cp1252 (Western Windows) or --encoding cp1251 (Cyrillic)."
        ) from None


def _read_fast(
    name: str,
    text: io.TextIOWrapper,
    separator: str,
    reading: ReadOptions,
    first_line: int,
    readers: list[CellReader],
    first_block: list[Column],
) -> tuple[Ints, Iterable[Row]] | None:
    """Arrow reads as far as it can. Python looks at the lines that seem empty, and at the last ones."""
    read = read_regular(name, text.name, text.encoding, separator, reading, first_line, readers, first_block)
    if read is None:
        return None
    columns, whole = read
    kept = np.ones(len(columns[0]), bool)
    doubtful = np.arange(len(kept))  # rows with no value beyond the first cell: empty ones, or notes
    for column in columns[1:] or columns:
        doubtful = doubtful[is_missing(column[doubtful])]
    rest: Iterable[Row] = ()
    if len(doubtful) or not whole:
        end, passed = max(len(kept) - 2 * LONGEST_FOOTER, 0), 1 - first_line
        kept[end:] = False
        text.seek(0)
        for row in doubtful[doubtful < end].tolist():
            line, passed = next(islice(text, row - passed, None)), row + 1
            kept[row] = has_text(Row(row, next(csv.reader([line], delimiter=separator))))
        deque(islice(text, end - passed), maxlen=0)
        rest = _rows(name, _lines(name, text), separator, first_line + end)
    for reader in reversed(readers):  # one at a time, so that the table is never in memory twice
        reader.add_plain(columns.pop() if kept.all() else columns.pop()[kept])
    return first_line + np.flatnonzero(kept), rest


def _lines(name: str, text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{name} has a line of more than {MAX_LINE:,} characters, which is the limit.")
        yield line


def _rows(name: str, lines: Iterable[str], separator: str, first: int = 1) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    # The empty last line comes back as a row of its own unless a quote is still open.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line, row = first, Row(first, [])
    with suppress(csv.Error):  # a field of absurd length
        for cells in reader:
            yield (row := Row(line, cells))
            line = reader.line_num + first
        if not row.cells:
            return
        line = row.line
    raise InputError(f"{name}, line {line}: a quote is never closed, or a field is far too long. Correct it.")


def _find_separator(head: list[str]) -> str:
    """The separator that splits the most lines evenly. For a single column, one that splits nothing."""
    lines = [line for line in head if line.strip() and not line.startswith("```")]
    if all(map(is_number, map(str.strip, lines[1:]))) and not any(
        mark in "".join(lines[:1]) for mark in "\t;|,"
    ):
        return "\t"
    shares: dict[str, float] = {}
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        with suppress(InputError):
            rows.extend(row.cells for row in _rows("", lines, separator) if row.cells)
        rows = rows[len(rows) // 3 :]  # below any preamble
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if width > 1 and (separator != " " or (not shares and any(map(is_number, rows[-1])))):
            shares[separator] = count / len(rows)
    even = [separator for separator, share in shares.items() if share >= 0.7]
    return even[0] if even else max(shares, key=shares.__getitem__, default="\t")
