"""A table or arrays to a design: a matrix of numbers with named terms."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import DataBatch
from regsel.core.errors import InputError
from regsel.core.terms import Terms
from regsel.core.text import listing
from regsel.core.triangle import make_triangle
from regsel.data.cells import Column
from regsel.data.frames import to_column
from regsel.data.limits import check_size
from regsel.data.options import Names as Names
from regsel.data.options import as_names
from regsel.data.table import Table, read_table
from regsel.design.encoder import Encoder
from regsel.design.levels import make_factor
from regsel.design.pruning import arrange, prune
from regsel.design.recipes import Term, Variable, make_terms
from regsel.design.variables import candidate_columns, complete_rows, measurements
from regsel.design.wishes import read_wishes

INTERCEPT = "const"
LEAST_ROWS = 3
_WIDEST_RANGE = 1e100  # squares of numbers beyond it, or spread less than its inverse, are not safe


def make_design(
    data: Any,
    y: Any = None,
    *,
    x: Names = (),
    drop: Names = (),
    keep: Names = (),
    factor: Names = (),
    weights: Any = None,
    na: Names = (),
    decimal: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    intercept: bool = True,
    split_factors: bool = False,
    squares: bool = False,
    interactions: bool = False,
    complete_cases: bool = False,
    max_size: int | None = None,
) -> "Design":
    """`data` is whatever `read_table` takes. `y` and `weights` are columns' names, or their values.

    The candidates are the columns `x`, or all others, without `drop`. `keep` forces terms into every model,
    and `factor` makes columns categorical. Remarks are logged, and kept on the design.
    """
    table = read_table(data, na, decimal=decimal, header=header, encoding=encoding, sheet=sheet)
    remarks, left_out, width = list(table.remarks), dict[str, str](), len(table.columns)
    table, response = _with_column(table, data, y, "y", na, left_out)
    table, weighting = _with_column(table, data, weights, "weights", na, left_out)
    required = {name: measurements(table, name) for name in (response, weighting) if name is not None}
    wishes = read_wishes(
        table, x, drop, keep, factor, set(required), split_factors or squares or interactions
    )
    columns = candidate_columns(table, wishes, intercept, left_out, remarks)
    rows = complete_rows(table, required, columns, complete_cases, remarks)
    if weighting is not None:
        rows = _weighted_rows(table, weighting, rows, remarks)
    if len(rows) < LEAST_ROWS:
        raise InputError(
            f"A model needs at least {LEAST_ROWS} complete rows, and there are {len(rows)} in {table.name}."
        )
    target = np.zeros(len(rows)) if response is None else required[response][rows]
    if response is not None and not _varies(response, target, intercept):
        raise InputError(
            f"The response {response!r} is constant in the rows used: there is nothing to explain."
        )

    variables = [
        _variable(table, name, column, rows, name in wishes.factors) for name, column in columns.items()
    ]
    left_out |= {
        v.name: "it is constant in the rows used"
        for v in variables
        if not _varies(v.name, v.values, intercept or bool(v.levels))
    }
    variables = [variable for variable in variables if variable.name not in left_out]
    terms, forced = wishes.apply(make_terms(variables, split_factors, squares, interactions, intercept))
    _check_names(terms, intercept)
    matrix, row_weights = (
        _matrix(terms, variables, target, intercept),
        None if weighting is None else required[weighting][rows],
    )
    dependencies: list[str] = []
    terms, matrix, triangle = prune(terms, matrix, row_weights, intercept, forced, left_out, dependencies)

    remarks += [*_omissions(left_out), *dependencies]
    for remark in remarks:
        logging.getLogger("regsel").warning(remark)
    if not terms:
        raise InputError(
            f"No column of {table.name} is left as a candidate. Check --x, --drop and the file's separator."
        )
    levels = {variable.name: variable.levels for variable in variables if variable.levels}
    encoder = Encoder(terms, levels, table.reading, width)
    layout = arrange(terms, forced, max_size, intercept)
    return Design(
        matrix,
        row_weights,
        triangle,
        layout,
        encoder,
        response,
        rows,
        len(table),
        table.lines,
        left_out,
        remarks,
    )


@dataclass(frozen=True, eq=False)
class Design:
    data: Floats  # (n, columns + 1): X, then y, or zeros if there is no response
    weights: Floats | None
    known_triangle: Floats | None  # None for wide data, whose methods may never need it
    terms: Terms
    encoder: Encoder
    response: str | None
    rows: Ints  # (n,): the table's rows that are used, from 0
    n_read: int  # the table's rows in all
    lines: Ints | None = None  # (n_read,): each row's line in the file
    left_out: dict[str, str] = field(default_factory=dict)  # column: why
    remarks: Sequence[str] = ()

    @property
    def n(self) -> int:
        return len(self.data)

    @property
    def X(self) -> Floats:
        return self.data[:, :-1]

    @property
    def y(self) -> Floats | None:
        return None if self.response is None else self.data[:, -1]

    @cached_property
    def term_names(self) -> list[str]:
        return [term.name for term in self.encoder.terms]

    @cached_property
    def column_names(self) -> list[str]:
        return [recipe.name for term in self.encoder.terms for recipe in term.recipes]

    @property
    def levels(self) -> Mapping[str, tuple[str, ...]]:
        """Each factor's levels."""
        return self.encoder.levels

    @property
    def baselines(self) -> dict[str, str]:
        """The level of each factor that has no column. Without an intercept, the first factor has none."""
        return {
            name: levels[0] for name, levels in list(self.levels.items())[0 if self.terms.intercept else 1 :]
        }

    @cached_property
    def triangle(self) -> Floats:
        """The triangle of `data`, as `core.triangle` describes it."""
        if self.known_triangle is not None:
            return self.known_triangle
        return make_triangle(self.data, self.weights, self.terms.intercept)

    def batch(self, seed: int = 0) -> DataBatch:
        """The design as a batch of one problem, whose random numbers come from `seed`."""
        weights = None if self.weights is None else self.weights[None]
        triangle = None if self.known_triangle is None else self.known_triangle[None]
        return DataBatch(self.data[None], self.terms, weights, [seed], triangle)

    def encode(self, new: Any, selected: Mask | None = None) -> Floats:
        return self.encoder.encode(new, selected)


def _variable(table: Table, name: str, column: Column, rows: Ints, is_factor: bool) -> Variable:
    values = column if len(rows) == len(column) else column[rows]
    return make_factor(table, name, values) if is_factor or column.dtype == object else Variable(name, values)


def _matrix(terms: list[Term], variables: list[Variable], target: Floats, intercept: bool) -> Floats:
    recipes = [recipe for term in terms for recipe in term.recipes]
    check_size("The design", len(target), len(recipes))
    values = {variable.name: variable.values for variable in variables}
    matrix = np.empty((len(target), len(recipes) + 1), order="F")
    for j, recipe in enumerate(recipes):
        matrix[:, j] = recipe.compute(values)
        if len(recipe.parts) > 1 and not _varies(recipe.name, matrix[:, j], intercept):
            matrix[:, j] = 0
    matrix[:, -1] = target
    return matrix


def _omissions(left_out: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(repr(name))
    remarks = [f"Left out {'each of ' * (len(ns) > 1)}{listing(ns)}: {why}." for why, ns in by_reason.items()]
    return (
        remarks if len(remarks) <= 12 else [*remarks[:10], f"In all, {len(left_out):,} columns are left out."]
    )


def _with_column(
    table: Table, data: Any, given: Any, role: str, na: Names, left_out: dict[str, str]
) -> tuple[Table, str | None]:
    """The name of the column that is `given`; values are added to the table."""
    if given is None or isinstance(given, str | int):
        return table, None if given is None else table.find(str(given))
    column = to_column(given, role, as_names(na))
    if len(column) != len(table):
        raise InputError(
            f"{role} has {len(column):,} values, but there are {len(table):,} rows in {table.name}."
        )
    if hasattr(given, "iloc") and hasattr(data, "iloc") and not given.index.equals(data.index):
        raise InputError(
            f"{role} and the data have different indexes. Align them, or pass {role}.to_numpy()."
        )
    # A Series such as log(price) takes the place of the column that it is named after.
    name = str(getattr(given, "name", None) or next(iter(getattr(given, "columns", ())), ""))
    if role == "y" and name not in table.columns and not isinstance(data, np.ndarray | list):
        # A response that is left among the candidates would explain itself.
        name = next((own for own, values in table.columns.items() if _same(values, column)), name)
    if not name:
        name = role
        while name in table.columns and not _same(table.columns[name], column):
            name += "'"
    elif name in table.columns and not _same(table.columns[name], column):
        left_out[name] = f"{role} has its name, so it is taken for the source of {role}"
    return replace(table, columns={**table.columns, name: column}), name


def _same(a: Column, b: Column) -> bool:
    return a.dtype == b.dtype and all(
        np.array_equal(a[:end], b[:end], equal_nan=a.dtype != object) for end in (10, None)
    )


def _check_names(terms: list[Term], intercept: bool) -> None:
    reserved = [INTERCEPT] if intercept else []
    for names in (
        [term.name for term in terms],
        [*reserved, *(r.name for term in terms for r in term.recipes)],
    ):
        name, count = Counter(names).most_common(1)[0] if names else ("", 0)
        if count > 1:
            other = "the intercept" if name == INTERCEPT else "a generated term"
            raise InputError(
                f"The column {name!r} has the name of {other}. Rename it, or give --drop {name!r}."
            )


def _weighted_rows(table: Table, name: str, rows: Ints, remarks: list[str]) -> Ints:
    weights = table.columns[name][rows]
    if (weights < 0).any():
        raise InputError(f"{table.place(rows[np.argmax(weights < 0)])}: the weight in {name!r} is negative.")
    if zeros := np.count_nonzero(weights == 0):
        remarks.append(f"Dropped {zeros:,} of {len(table):,} rows for a weight of zero.")
    _varies(name, np.append(weights, 0))
    return rows[weights > 0]


def _varies(name: str, values: Floats, intercept: bool = True) -> bool:
    """Whether the values differ from a constant, or without an intercept from zero.

    Differences in the last binary digits, as between 0.3 and 0.1 + 0.2, do not count.
    """
    low, high = float(values.min()), float(values.max())
    size = max(-low, high)
    if size > _WIDEST_RANGE or 0 < size < 1 / _WIDEST_RANGE:
        raise InputError(
            f"The values of {name!r} reach {size:.3g}; the limits are 1e-100 and 1e100. Rescale them."
        )
    return high - low > 1e-15 * size if intercept else size > 0
