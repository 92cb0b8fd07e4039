"""Spreadsheets: xlsx, xls and ods."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, BinaryIO

from regsel.core.errors import InputError, did_you_mean, option
from regsel.data.cells import number_text
from regsel.data.layout import Row
from regsel.data.limits import check_size
from regsel.data.options import ReadOptions
from regsel.data.raw import RawTable
from regsel.data.text_rows import TextTable


def read_workbook(name: str, file: BinaryIO, reading: ReadOptions) -> RawTable:
    """The sheet that the user named, or else the first with a table of numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        titles = book.sheet_names
        if reading.sheet is not None and reading.sheet not in titles:
            raise InputError(f"{name} has no sheet {reading.sheet!r}. {did_you_mean(reading.sheet, titles)}")
        load = lru_cache(1)(partial(_load_sheet, name, book))
        title = reading.sheet or next((title for title in titles if _has_numbers(load(title)[1])), titles[0])
        first, values = load(title)
    except (CalamineError, IndexError) as error:
        raise InputError(f"{name} cannot be read as a workbook ({error}). Save it as xlsx or CSV.") from None
    decimal = reading.decimal or "."
    rows = (Row(line, [_text(cell, decimal) for cell in row]) for line, row in enumerate(values, first))
    table = TextTable(name, rows, replace(reading, decimal=decimal), ",")
    raw = table.finish(*table.read_rows())
    if reading.sheet is None and len(titles) > 1:
        raw.remarks.insert(
            0, f"{name} has {len(titles)} sheets; {title!r} is read. {option('sheet')} names another."
        )
    return replace(raw, decimals={})  # a sheet's numbers have no mark of their own


def _load_sheet(name: str, book: Any, title: str) -> tuple[int, list[list[Any]]]:
    """The first row's line, and the rows. A cell that is merged down several rows is in each of them."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # ods
        sheet, merged = book.get_sheet_by_name(title, load_merged_cells=False), []
    check_size(name, sheet.height - 1, sheet.width)
    values, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, last_column) in merged:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in values[first - top + 1 : last - top + 1]:
                row[column - left] = values[first - top][column - left]
    return top + 1, values


def _has_numbers(values: list[list[Any]]) -> bool:
    return sum(any(type(cell) in (int, float) for cell in row) for row in values[:100]) > 2


def _text(cell: Any, decimal: str) -> str:
    return number_text(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)
