"""A table or arrays to a design: a matrix of numbers with named terms."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.core.batch import DataBatch
from regsel.core.errors import InputError, option
from regsel.core.terms import Terms
from regsel.core.text import listing
from regsel.core.triangle import make_triangle
from regsel.data.cells import Column
from regsel.data.frames import read_column
from regsel.data.limits import check_size
from regsel.data.options import Names
from regsel.data.table import Source, Table, read_table
from regsel.design.choices import match_choices
from regsel.design.encoder import Encoder
from regsel.design.expansion import Term, Variable, make_terms
from regsel.design.gaps import complete_rows, measurements
from regsel.design.levels import make_factor
from regsel.design.pruning import arrange, prune
from regsel.design.variables import candidate_columns

INTERCEPT = "const"
LEAST_ROWS = 3
_WIDEST_RANGE = 1e100  # squares of numbers beyond it, or spread less than its inverse, are not safe


def make_design(
    data: Source,
    y: Source = None,
    *,
    x: Names = (),
    drop: Names = (),
    keep: Names = (),
    factor: Names = (),
    missing_level: Names = (),
    id: str | None = None,
    groups: Source = None,
    weights: Source = None,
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
    """`data` is whatever `read_table` takes. `y`, `weights` and `groups` are columns, by name or by value.

    The candidates are the columns `x`, or all others, without `drop`. `keep` forces terms into every model,
    and `factor` makes columns categorical. `regsel.select` describes the other options.
    Remarks are logged, and kept on the design.
    """
    table = read_table(data, na, decimal=decimal, header=header, encoding=encoding, sheet=sheet)
    original = table.columns
    table, response = _with_column(table, data, y, "y")
    table, weighting = _with_column(table, data, weights, "weights")
    required = {name: measurements(table, name) for name in (response, weighting) if name is not None}
    table, grouping = _with_column(table, data, groups, "groups")
    choices = match_choices(
        table,
        x,
        drop,
        keep,
        factor,
        missing_level,
        [id, grouping],
        set(required),
        split_factors or squares or interactions,
    )
    if grouping is not None:
        required.setdefault(grouping, table.columns[grouping])
    candidates = candidate_columns(table, choices, intercept)
    needed = {
        name: column for name, column in candidates.columns.items() if name not in candidates.gap_levels
    }
    rows, on_gaps = complete_rows(table, required, needed, choices, complete_cases)
    rows, on_weights = _weighted_rows(table, weighting, rows)
    if len(rows) < LEAST_ROWS:
        raise InputError(
            f"A model needs at least {LEAST_ROWS} complete rows, and there are {len(rows)} in {table.name}."
        )
    target = np.zeros(len(rows)) if response is None else required[response][rows]
    on_response = [] if response is None else _check_response(response, target, intercept)

    variables = [
        _variable(table, name, column, rows, name in choices.factors)
        for name, column in candidates.columns.items()
    ]
    ranges = {variable.name: _range(variable.values) for variable in variables}
    constant = {
        variable.name: "it is constant in the rows used"
        for variable in variables
        if not _varies(variable.name, ranges[variable.name], intercept or bool(variable.levels))
    }
    variables = [variable for variable in variables if variable.name not in constant]
    terms, forced = choices.apply(make_terms(variables, split_factors, squares, interactions, intercept))
    _check_names(terms, intercept)
    row_weights = None if weighting is None else required[weighting][rows]
    group_codes = None if grouping is None else np.unique(required[grouping][rows], return_inverse=True)[1]
    matrix = _matrix(terms, variables, target, intercept)
    levels = {variable.name: variable.levels for variable in variables if variable.levels}
    text_levels = {name: levels[name] for name in levels if table.columns[name].dtype == object}
    reading, gap_levels = (
        replace(table.reading, text_levels=text_levels, id=id),
        frozenset(candidates.gap_levels),
    )
    if response is not None:
        ranges[response] = _range(target)
    left_out = candidates.left_out | constant
    if response in original and not _same(original[response], table.columns[response]):
        left_out = {response: "y has its name, so it is taken for the source of y", **left_out}
    remarks = [*table.remarks, *candidates.remarks, *on_gaps, *on_weights, *on_response]
    width, n_read, table = len(original), len(table), replace(table, columns={})
    del (
        original,
        required,
        candidates,
        needed,
        variables,
    )  # so that a large table's memory is free from here on

    pruned = prune(terms, matrix, row_weights, intercept, forced)
    left_out |= pruned.left_out
    remarks += [*_omissions(left_out), *pruned.remarks]
    for remark in remarks:
        logging.getLogger("regsel").warning(remark)
    if not pruned.terms:
        raise InputError(
            f"No column of {table.name} is left as a candidate. "
            f"Check {option('x')}, {option('drop')} and the file's separator."
        )
    return Design(
        data=pruned.data,
        weights=row_weights,
        known_triangle=pruned.triangle,
        terms=arrange(pruned.terms, forced, max_size, intercept),
        encoder=Encoder(pruned.terms, levels, reading, width, gap_levels, ranges, response),
        response=response,
        rows=rows,
        n_read=n_read,
        lines=table.lines,
        left_out=left_out,
        remarks=remarks,
        groups=group_codes,
    )


@dataclass(frozen=True, eq=False)
class Design:
    """The rows that are used, as numbers; their terms; and the encoder that gives the same for new rows."""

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
    groups: Ints | None = None  # (n,): each row's group, from 0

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
        return [column.name for term in self.encoder.terms for column in term.columns]

    @property
    def levels(self) -> Mapping[str, tuple[str, ...]]:
        """Each factor's levels."""
        return self.encoder.levels

    @property
    def baselines(self) -> dict[str, str]:
        """The level of each factor that has no column. Without an intercept, the first factor has none."""
        factors = list(self.levels) if self.terms.intercept else list(self.levels)[1:]
        return {name: self.levels[name][0] for name in factors}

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


def _variable(table: Table, name: str, column: Column, rows: Ints, is_factor: bool) -> Variable:
    values = column if len(rows) == len(column) else column[rows]
    return make_factor(table, name, values) if is_factor or column.dtype == object else Variable(name, values)


def _matrix(terms: list[Term], variables: list[Variable], target: Floats, intercept: bool) -> Floats:
    columns = [column for term in terms for column in term.columns]
    check_size("The design", len(target), len(columns))
    values = {variable.name: variable.values for variable in variables}
    matrix = np.empty((len(target), len(columns) + 1), order="F")
    for j, column in enumerate(columns):
        matrix[:, j] = column.compute(values)
        if len(column.parts) > 1 and not _varies(column.name, _range(matrix[:, j]), intercept):
            matrix[:, j] = 0
    matrix[:, -1] = target
    return matrix


def _omissions(left_out: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(repr(name))
    remarks = [
        f"Left out {names[0]}: {reason}."
        if len(names) == 1
        else f"Left out each of {listing(names)}: {reason}."
        for reason, names in by_reason.items()
    ]
    return (
        remarks if len(remarks) <= 12 else [*remarks[:10], f"In all, {len(left_out):,} columns are left out."]
    )


def _with_column(table: Table, data: Source, given: Source, role: str) -> tuple[Table, str | None]:
    """The table with the column that is `given` by name or by value, and that column's name."""
    if given is None or isinstance(given, str | int):
        return table, None if given is None else table.find(str(given))
    column, is_typed, _ = read_column(given, role, table.reading)
    if len(column) != len(table):
        raise InputError(
            f"{role} has {len(column):,} values, but there are {len(table):,} rows in {table.name}."
        )
    if hasattr(given, "iloc") and hasattr(data, "iloc") and not given.index.equals(data.index):
        raise InputError(
            f"{role} and the data have different indexes. Align them, or pass {role}.to_numpy()."
        )
    name = str(getattr(given, "name", None) or next(iter(getattr(given, "columns", ())), ""))
    if role == "y" and name not in table.columns and not isinstance(data, np.ndarray | list):
        # A response that is left among the candidates would explain itself.
        name = next((own for own, values in table.columns.items() if _same(values, column)), name)
    # A response such as log(price) replaces the column that it is named after. Weights such as 1 / x do not.
    if not name or role != "y":
        name = name or role
        while name in table.columns and not _same(table.columns[name], column):
            name += "'"
    typed_text = table.typed_text | {name} if is_typed else table.typed_text
    return replace(table, columns={**table.columns, name: column}, typed_text=typed_text), name


def _same(a: Column, b: Column) -> bool:
    return a.dtype == b.dtype and all(
        np.array_equal(a[:end], b[:end], equal_nan=a.dtype != object) for end in (10, None)
    )


def _check_names(terms: list[Term], intercept: bool) -> None:
    reserved = [INTERCEPT] if intercept else []
    for names in (
        [term.name for term in terms],
        [*reserved, *(column.name for term in terms for column in term.columns)],
    ):
        name, count = Counter(names).most_common(1)[0] if names else ("", 0)
        if count > 1:
            other = "the intercept" if name == INTERCEPT else "a generated term"
            raise InputError(
                f"The column {name!r} has the name of {other}. Rename it, or give {option('drop', name)}."
            )


def _weighted_rows(table: Table, name: str | None, rows: Ints) -> tuple[Ints, list[str]]:
    """The rows whose weight is not zero, and a remark on any others."""
    if name is None:
        return rows, []
    weights = table.columns[name][rows]
    if (weights < 0).any():
        raise InputError(f"{table.place(rows[np.argmax(weights < 0)])}: the weight in {name!r} is negative.")
    _check_range(name, float(weights.max(initial=0)))
    zeros = np.count_nonzero(weights == 0)
    remarks = [f"Dropped {zeros:,} of {len(table):,} rows for a weight of zero."] if zeros else []
    return rows[weights > 0], remarks


def _check_response(name: str, values: Floats, intercept: bool) -> list[str]:
    """Refuse a constant one, and remark on one with two values."""
    low, high = _range(values)
    if not _varies(name, (low, high), intercept):
        raise InputError(f"The response {name!r} is constant in the rows used: there is nothing to explain.")
    if not has_two_values(values):
        return []
    return [
        f"The response {name!r} has only two values, {low:g} and {high:g}. A linear model may predict "
        "outside them, so logistic regression may suit it better."
    ]


def has_two_values(values: Floats) -> bool:
    return len(set(values[:3].tolist())) < 3 and len(np.unique(values)) == 2


def _range(values: Floats) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def _varies(name: str, extremes: tuple[float, float], intercept: bool) -> bool:
    """Whether values with these extremes differ from a constant, or without an intercept from zero.

    Differences in the last binary digits, as between 0.3 and 0.1 + 0.2, do not count.
    """
    low, high = extremes
    size = max(-low, high)
    _check_range(name, size)
    return high - low > 1e-15 * size if intercept else size > 0


def _check_range(name: str, size: float) -> None:
    if size > _WIDEST_RANGE or 0 < size < 1 / _WIDEST_RANGE:
        raise InputError(
            f"The values of {name!r} reach {size:.3g}; the limits are 1e-100 and 1e100. Rescale them."
        )
