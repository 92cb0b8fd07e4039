"""Which of a table's columns are candidates, of what kind, and which rows are complete."""

import re
from collections.abc import Sequence

import numpy as np

from regsel.data.cells import Column, as_text, is_missing, number_text, spelling
from regsel.data.limits import MAX_LEVELS
from regsel.data.table import Table
from regsel.data.terms import Variable
from regsel.data.wishes import Wishes
from regsel.engines.problem import Floats, Ints
from regsel.errors import InputError, did_you_mean

_MOMENT = re.compile(
    r"\d{1,4}([-/.:])\w{1,3}\1\d{2,4}|\d{1,2}:\d\d|(\d\d? )?[A-Za-z]{3,9}\.? (\d\d?, )?\d{4}$"
)


def candidate_columns(table: Table, wishes: Wishes, left_out: dict[str, str]) -> dict[str, Column]:
    """The columns that can be regressors. The others go into `left_out`, with the reason."""
    columns = {}
    for name in wishes.offered:
        column = table.columns[name]
        is_index = name in table.unnamed and name not in wishes.named
        if not (is_index or name in wishes.factors or name in table.levels) and table.is_numeric(name):
            column = table.numbers(
                name, ", --factor if the column holds categories, or --drop to leave it out"
            )
        present = (
            column[~is_missing(column)] if column.dtype == object or is_missing(column).any() else column
        )
        if not len(present):
            left_out[name] = "it is blank"
        elif is_index:
            left_out[name] = "it has no header, so it is taken for row labels"
        elif (present == present[0]).all():  # so that its gaps cost no rows
            left_out[name] = "it is constant"
        elif column.dtype == object and name not in wishes.named and (reason := _why_labels(present)):
            left_out[name] = reason
        else:
            columns[name] = column
    return columns


def _why_labels(texts: Column) -> str | None:
    distinct = set(texts.tolist())
    if all(map(_MOMENT.match, distinct)):
        return "it holds dates or times (--factor makes it a candidate)"
    if 2 * len(distinct) > len(texts) and len(distinct) > 3:
        return "its text differs in most rows, so it is taken for row labels"
    return None


def complete_rows(
    table: Table, required: dict[str, Column], candidates: dict[str, Column], insist: bool, remarks: list[str]
) -> Ints:
    """The rows with a value in every column, so that all models are compared on the same ones."""
    gaps = {
        name: gap for name, column in (required | candidates).items() if (gap := is_missing(column)).any()
    }
    if not gaps:
        return np.arange(len(table))
    counts = {name: int(gap.sum()) for name, gap in gaps.items()}
    for name in (name for name in required if counts.get(name) == len(table)):
        raise InputError(f"The column {name!r} of {table.name} has no values.")
    worst = sorted(counts, key=lambda name: -counts[name])
    lacking = sum(gaps.values(), np.zeros(len(table), np.int32))
    rows = np.flatnonzero(lacking == 0)
    # No choice of candidates brings back a row without a response.
    usable = len(table) - np.count_nonzero(sum(gaps[name] for name in required if name in gaps))
    if 2 * len(rows) < usable and not (insist and len(rows)):
        name = next(name for name in worst if name in candidates)
        without = np.count_nonzero(lacking == gaps[name])
        raise InputError(
            f"Only {len(rows):,} of the {len(table):,} rows are complete. {name!r} is missing in "
            f"{counts[name]:,}; without it {without:,} would stay. Give --drop {name!r} to leave it out"
            + (", or --complete-cases to go on with the complete rows." if len(rows) else ".")
        )
    dropped = len(table) - len(rows)
    where = f" ({table.place(int(np.argmax(lacking > 0)))})" if dropped == 1 else ""
    causes = listing([f"{name!r} ({counts[name]:,})" if dropped > 1 else repr(name) for name in worst])
    remarks.append(f"Dropped {dropped:,} of {len(table):,} rows{where} for missing values in {causes}.")
    return rows


def make_variable(table: Table, name: str, column: Column, rows: Ints, declared: bool) -> Variable:
    """`declared` says that the user called the column a factor."""
    values = column if len(rows) == len(column) else column[rows]
    if column.dtype != object and not declared:
        return Variable(name, values)
    distinct = set(values.tolist())
    if len(distinct) > MAX_LEVELS:
        raise InputError(
            f"{name!r} has {len(distinct):,} levels, and the limit for a factor is {MAX_LEVELS}. "
            f"Merge some, or give --drop {name!r}."
        )
    if column.dtype != object:
        levels = [number_text(number) for number in sorted(distinct)]
    elif name in table.levels:
        levels = [level for level in dict.fromkeys(table.levels[name]) if level in distinct]
    else:
        levels = sorted(distinct, key=lambda level: (level.casefold(), level))
        if not declared:
            _check_spellings(table, name, levels)
    return Variable(name, level_codes(table, name, values, levels), tuple(levels))


def level_codes(table: Table, name: str, values: Column, levels: Sequence[str]) -> Floats:
    """Each value's place among the levels; NaN where it is missing."""
    codes: dict[str | None, float] = {None: np.nan, **{level: code for code, level in enumerate(levels)}}
    try:
        return np.array([codes[text] for text in as_text(values).tolist()], float)
    except KeyError as error:
        text = error.args[0]
        raise InputError(
            f"{_first_place(table, name, text)}: the model has no level {text!r} of {name!r}. "
            + did_you_mean(text, levels)
        ) from None


def _check_spellings(table: Table, name: str, levels: list[str]) -> None:
    seen: dict[str, str] = {}
    for level in levels:
        if (other := seen.setdefault(spelling(level), level)) != level:
            rare, usual = sorted([level, other], key=lambda text: np.sum(table.columns[name] == text))
            raise InputError(
                f"{_first_place(table, name, rare)}: column {name!r} has {rare!r}, and elsewhere {usual!r}. "
                f"Spell them alike, or give --factor {name!r} if they are different levels."
            )


def _first_place(table: Table, name: str, text: str) -> str:
    return table.place(int(np.argmax(as_text(table.columns[name]) == text)))


def listing(items: Sequence[str], most: int = 8) -> str:
    """Items as a phrase: a, b and c."""
    if len(items) > most:
        return f"{', '.join(items[: most - 1])} and {len(items) - most + 1:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
