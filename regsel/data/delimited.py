"""CSV and its kin. Arrow reads a large, regular file, and Python's reader any other."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

from regsel.core.errors import InputError, option
from regsel.data.cells import is_number
from regsel.data.layout import Row
from regsel.data.limits import MAX_LINE
from regsel.data.options import ReadOptions
from regsel.data.raw import RawTable
from regsel.data.regular import read_regular
from regsel.data.text_rows import TextTable

_SEPARATORS = "\t;|, "  # a file that splits evenly at two of them means the earlier
_HEAD_LINES = 100


def read_delimited(name: str, file: BinaryIO, reading: ReadOptions) -> RawTable:
    encoding = reading.encoding or json.detect_encoding(file.read(4))
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding, newline="") as text:
            lines = _lines(name, text)
            head = list(islice(lines, _HEAD_LINES))
            if declared := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', head[0] if head else ""):  # Excel's hint
                head[0] = "\n"
            separator = declared[1] if declared else _find_separator(head)
            table = TextTable(name, _rows(name, chain(head, lines), separator), reading, separator)
            regular = read_regular(table, file.name, encoding, separator) if table.is_large else None
            return table.finish(*(regular or table.read_rows()))
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding.upper().removesuffix('-SIG')} text. Save it as CSV UTF-8, or name its "
            f"encoding, such as {option('encoding', 'cp1252')} (Western Windows) or "
            f"{option('encoding', 'cp1251')} (Cyrillic)."
        ) from None


def _lines(name: str, text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{name} has a line of more than {MAX_LINE:,} characters, which is the limit.")
        yield line


def _rows(name: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    # The empty last line comes back as a row of its own unless a quote is still open.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line, row = 1, Row(1, [])
    with suppress(csv.Error):  # a field of absurd length
        for cells in reader:
            yield (row := Row(line, cells))
            line = reader.line_num + 1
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
