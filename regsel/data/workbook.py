"""Spreadsheets: xlsx, xls and ods."""

from dataclasses import replace
from typing import Any, BinaryIO

from regsel.data.cells import number_text
from regsel.data.grid import Grid, read_grid
from regsel.data.layout import Reading, Row
from regsel.data.limits import check_size
from regsel.errors import InputError, did_you_mean


def read_workbook(name: str, file: BinaryIO, reading: Reading) -> Grid:
    """The sheet that the user named, or else the first with a table of numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        titles = book.sheet_names
        if reading.sheet is not None and reading.sheet not in titles:
            raise InputError(f"{name} has no sheet {reading.sheet!r}. {did_you_mean(reading.sheet, titles)}")
        for title in titles if reading.sheet is None else [reading.sheet]:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            check_size(name, sheet.height - 1, sheet.width)
            values = sheet.to_python()
            if (
                reading.sheet
                or sum(any(type(cell) in (int, float) for cell in row) for row in values[:100]) > 2
            ):
                break
        else:
            title = titles[0]
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            values = sheet.to_python()
    except (CalamineError, IndexError) as error:
        raise InputError(f"{name} cannot be read as a workbook ({error}). Save it as xlsx or CSV.") from None
    decimal = reading.decimal or "."
    first = sheet.start[0] + 1 if sheet.start else 1
    rows = (Row(line, [_text(cell, decimal) for cell in row]) for line, row in enumerate(values, first))
    grid = read_grid(name, rows, replace(reading, decimal=decimal), ",")
    if reading.sheet is None and len(titles) > 1:
        grid.remarks.insert(0, f"{name} has {len(titles)} sheets; {title!r} is read. --sheet names another.")
    return grid


def _text(cell: Any, decimal: str) -> str:
    return number_text(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)
