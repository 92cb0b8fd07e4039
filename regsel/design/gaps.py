"""Missing values: the codes that hide them, the rows that they cost, and how to keep more."""

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.errors import InputError, option, retry_with
from regsel.core.text import listing
from regsel.data.cells import Column, is_missing, number_text
from regsel.data.table import Table
from regsel.design.choices import Choices

_CODES = frozenset(
    sign * float(digits * length + end)
    for length in range(1, 10)
    for digits, end in [
        ("7", "7"),
        ("8", "8"),
        ("9", "7"),
        ("9", "8"),
        ("9", "9"),
        ("9", "9.9"),
        ("9", "9.99"),
    ]
    for sign in (1, -1)
)


def measurements(table: Table, name: str, advice: str = "", known: tuple[float, ...] = ()) -> Floats:
    """A column's numbers; or an error, if a file has -999, 999 or the like far from the rest.

    `known` holds values of the column that are real, as its least and greatest in the training rows are.
    """
    values = table.numbers(name, advice)
    if not table.may_hide_codes or _CODES.isdisjoint([np.fmin.reduce(values), np.fmax.reduce(values)]):
        return values
    distinct = np.unique(values[~np.isnan(values)])
    suspect = np.isin(distinct, list(_CODES))
    if not len(rest := np.append(distinct[~suspect], known)):
        return values
    codes = [code for code in distinct[suspect].tolist() if _stands_apart(code, rest.min(), rest.max())]
    if not codes:
        return values
    row, na = int(np.isin(values, codes).argmax()), [*table.reading.na, *map(number_text, codes)]
    raise InputError(
        f"{table.place(row)}: {number_text(float(values[row]))} in column {name!r} looks like a code for a "
        f"missing value. Give {option('na', na[0] if len(na) == 1 else na)} if it is one, "
        f"or add {option('na', 'NA')} if it is a real value."
    )


def _stands_apart(code: float, low: float, high: float) -> bool:
    """Whether the code is further from the other values than they are from each other."""
    if code < 0 <= low:
        return True
    # Counts reach 77 or 99 by chance more often than longer codes.
    return (code - high if code > 0 else low - code) > (high - low) * (3 if -99 < code < 99.5 else 1)


def complete_rows(
    table: Table, required: dict[str, Column], candidates: dict[str, Column], choices: Choices, insist: bool
) -> tuple[Ints, list[str]]:
    """The rows with a value in every column, so that all models are compared on the same ones.

    A remark on the others comes with them.
    """
    gaps = {
        name: gap for name, column in (required | candidates).items() if (gap := is_missing(column)).any()
    }
    if not gaps:
        return np.arange(len(table)), []
    counts = {name: int(gap.sum()) for name, gap in gaps.items()}
    for name in required:
        if counts.get(name) == len(table):
            raise InputError(f"The column {name!r} of {table.name} has no values.")
    worst = sorted(counts, key=lambda name: -counts[name])
    lacking = np.zeros(len(table), int)
    for gap in gaps.values():
        lacking += gap
    rows = np.flatnonzero(lacking == 0)
    dropped = len(table) - len(rows)
    causes = listing([f"{name!r} ({counts[name]:,})" if dropped > 1 else repr(name) for name in worst], 5)
    optional = {name: gaps[name] for name in worst if name not in required}
    factors = [name for name in optional if candidates[name].dtype == object or name in choices.factors]
    # No choice of candidates brings back a row without a response.
    usable = len(table) - int(np.count_nonzero(sum(gaps[name] for name in required if name in gaps)))
    if 2 * len(rows) < usable and not (insist and len(rows)):
        advice = _remedy(optional, factors, lacking, usable, choices, len(candidates))
        if len(rows):
            advice.insert(0, f"{option('complete_cases', True)} goes on with those rows.")
        few = f"Only {len(rows):,}" if len(rows) else "None"
        problem = f"{few} of the {len(table):,} rows are complete, for gaps in {causes}."
        raise InputError(" ".join([problem, *advice]))
    where = f" ({table.place(int(np.argmax(lacking > 0)))})" if dropped == 1 else ""
    remark = f"Dropped {dropped:,} of {len(table):,} rows{where} for missing values in {causes}."
    if factors and counts[factors[0]] > 1:
        remark += f" {option('missing_level', factors[0])} keeps its gaps as the level NA."
    regained = {
        name: np.count_nonzero(gap & (lacking == 1)) for name, gap in optional.items() if name not in factors
    }
    if regained and regained[costliest := max(regained, key=regained.__getitem__)] > max(len(table) / 20, 1):
        remark += f" {option('drop', costliest)} would keep {regained[costliest]:,} more."
    return rows, [remark]


def _remedy(
    gaps: dict[str, Mask], factors: list[str], lacking: Ints, usable: int, choices: Choices, candidates: int
) -> list[str]:
    """Options that keep most rows: the factors' gaps become levels, and the worst other columns go."""
    lacking = lacking - sum(gaps[name] for name in factors)
    drop = []
    for name in (name for name in gaps if name not in factors and name not in choices.kept):
        # Once enough rows stay, a column still goes if it alone costs a third of them.
        left = np.count_nonzero(lacking == 0)
        if 2 * left < usable or 2 * np.count_nonzero(lacking == gaps[name]) >= 3 * left:
            drop.append(name)
            lacking = lacking - gaps[name]
    left = np.count_nonzero(lacking == 0)
    if 2 * left < usable or len(drop) == candidates:
        return []
    steps = ["with the factors' gaps as the level NA"] if factors else []
    if drop:
        steps.append(f"without {drop[0]!r}" if len(drop) == 1 else f"without {len(drop)} columns")
    more = {"missing_level": ["all"] if factors else [], "drop": drop}
    return [
        f"To keep {left:,} rows, {' and '.join(steps)}, {retry_with(more, {'drop': sorted(choices.dropped)})}"
    ]
