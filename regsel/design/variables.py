"""Which of a table's columns are candidates, and of what kind."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.errors import InputError, option
from regsel.data.cells import Column, is_missing
from regsel.data.table import Table
from regsel.design.choices import Choices
from regsel.design.gaps import measurements
from regsel.design.levels import unify_spellings

_MOMENT = re.compile(
    r"\d{1,4}([-/.:])\w{1,3}\1\d{2,4}|\d{1,2}:\d\d|(\d\d? )?[A-Za-z]{3,9}\.? (\d\d?, )?\d{4}$"
)
_IDENTIFIER = re.compile(r"(?i:(.*[ _.])?id|id[ _.].*)|.*[a-z]I[Dd]")
_COUNTER = re.compile(r"#|№|(no|nr|row|obs|case|index|observation|rownames)\.?", re.IGNORECASE)
# A number with something beside it: 1.5kg, <0.25, CHF 3.50; a whole one only with a unit set apart: 12 kg.
_DECORATED = re.compile(
    r"(\D{0,4}[^\w.])?[\d,]*\d[.,]\d+(\D{1,8}\d{0,2})?|-?[\d,]*\d (?P<unit>[^\d\s]\S{0,7})"
)
_WIDEST_RANGE = 1e100  # squares of numbers beyond it, or spread less than its inverse, are not safe
_MOST_CODES = 10  # a frame's text that has more numbers than this may hold measurements


class Candidates(NamedTuple):
    columns: dict[str, Column]  # those that can be regressors
    gap_levels: set[str]  # the factors among them whose gaps are a level
    left_out: dict[str, str]  # the others, each with the reason
    remarks: list[str]

    @property
    def needed(self) -> dict[str, Column]:
        """The columns in which a row must have a value."""
        return {name: column for name, column in self.columns.items() if name not in self.gap_levels}


def candidate_columns(table: Table, choices: Choices, intercept: bool) -> Candidates:
    """Sort the columns on offer into numbers, categories, and those of no use."""
    columns, gap_levels, left_out, remarks = {}, set(), {}, []
    for name in choices.offered:
        column = table.columns[name]
        is_index = name in table.unnamed and name not in choices.named
        if not (is_index or name in choices.factors or name in table.levels) and table.is_numeric(name):
            if name in table.typed_text and len(set(column) - {None}) <= _MOST_CODES:
                remarks.append(f"{name!r} is stored as text, so its numbers are taken for categories.")
            elif name not in table.typed_text or not _IDENTIFIER.fullmatch(name):
                advice = f". Or use {option('factor')} if the column holds categories, "
                advice += f"or {option('drop')} to leave it out"
                column = measurements(table, name, advice)
        present = column[~gaps] if (gaps := is_missing(column)).any() else column
        is_factor = column.dtype == object or name in choices.factors
        if name in choices.gap_levels and len(present) and not is_factor:
            raise InputError(
                f"{name!r} holds numbers, so its gaps cannot be a level. "
                f"Give {option('factor', name)} too, if the numbers are categories."
            )
        if is_factor and gaps.any() and (choices.all_gap_levels or name in choices.gap_levels):
            gap_levels.add(name)
        if not len(present):
            left_out[name] = "it is blank"
        elif is_index:
            left_out[name] = "it has no header, so it is taken for row labels"
        elif name not in gap_levels and _says_nothing(present, intercept):
            left_out[name] = "it is constant"  # found now, so that its gaps cost no rows
        elif name not in choices.named and (reason := _why_labels(table, name, present)):
            left_out[name] = reason
        elif column.dtype == object and name not in table.levels:
            columns[name], changes = unify_spellings(table, name, name in choices.factors)
            remarks += changes
        else:
            columns[name] = column
    return Candidates(columns, gap_levels & set(columns), left_out, remarks)


def _says_nothing(present: Column, intercept: bool) -> bool:
    """Without an intercept, a constant other than zero may stand in for one."""
    return bool((present == present[0]).all()) and (intercept or present.dtype == object or present[0] == 0)


def may_number_rows(name: str) -> bool:
    """Whether a column of numbers with this name may be left out as labels."""
    return bool(_COUNTER.fullmatch(name) or _IDENTIFIER.fullmatch(name))


def _why_labels(table: Table, name: str, present: Column) -> str | None:
    if present.dtype != object:
        counts = _COUNTER.fullmatch(name) and (np.diff(present) == 1).all()
        names = (
            _IDENTIFIER.fullmatch(name)
            and not (present % 1).any()
            and len(np.unique(present)) == len(present)
        )
        remedy = f"{option('x')} or {option('keep')} makes it a candidate"
        return f"it numbers the rows ({remedy})" if counts or names else None
    distinct = set(present.tolist())
    if all(map(_MOMENT.match, distinct)):
        return f"it holds dates or times ({option('factor')} makes it a candidate)"
    if 2 * len(distinct) > len(present) and len(distinct) > 3:
        _check_not_numbers(table, name)
        return "its text differs in most rows, so it is taken for row labels"
    return None


def _check_not_numbers(table: Table, name: str) -> None:
    """A measurement that is taken for a label would be missed in every model."""
    cells = [(row, cell) for row, cell in enumerate(table.columns[name][:1000].tolist()) if cell]
    found = [(row, match) for row, cell in cells if (match := _DECORATED.fullmatch(cell))]
    units = Counter(match["unit"] for _, match in found)
    if 2 * (units.pop(None, 0) + max(units.values(), default=0)) > len(cells):
        row, match = found[0]
        raise InputError(
            f"{table.place(row)}: column {name!r} has numbers with other text, such as {match[0]!r}. "
            f"Leave only the numbers, or give {option('drop', name)}."
        )


def extremes(values: Floats) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def varies(name: str, ends: tuple[float, float], intercept: bool) -> bool:
    """Whether values with these extremes differ from a constant, or without an intercept from zero.

    Differences in the last binary digits, as between 0.3 and 0.1 + 0.2, do not count.
    """
    low, high = ends
    size = max(-low, high)
    check_range(name, size)
    return high - low > 1e-15 * size if intercept else size > 0


def check_range(name: str, size: float) -> None:
    if size > _WIDEST_RANGE or 0 < size < 1 / _WIDEST_RANGE:
        raise InputError(
            f"The values of {name!r} reach {size:.3g}; the limits are 1e-100 and 1e100. Rescale them."
        )
