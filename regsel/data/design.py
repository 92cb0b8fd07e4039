"""A table or arrays to a design: a matrix of numbers with named terms."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regsel.data.frames import to_column
from regsel.data.limits import check_size
from regsel.data.pruning import arrange, prune
from regsel.data.table import Table, as_names, read_table
from regsel.data.terms import Term, make_terms
from regsel.data.variables import candidate_columns, complete_rows, level_codes, listing, make_variable
from regsel.engines.problem import Floats, Ints, Mask, Terms, factorise
from regsel.errors import InputError, did_you_mean

Names = str | Iterable[str] | None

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
    table = read_table(data, as_names(na))
    remarks, left_out = list(table.remarks), dict[str, str]()
    table, response = _with_column(table, data, y, "y", na)
    table, weighting = _with_column(table, data, weights, "weights", na)
    required = {name: table.numbers(name) for name in (response, weighting) if name is not None}
    generates = split_factors or squares or interactions
    kept, kept_terms = _resolve(table, keep, generates)
    dropped, dropped_terms = _resolve(table, drop, generates)
    factors, chosen = _resolve(table, factor)[0], _resolve(table, x)[0]
    asked = chosen | kept | factors
    for name in asked & set(required):
        raise InputError(
            f"{name!r} is the {'response' if name == response else 'weight'}, so it cannot be a candidate."
        )
    for name in kept & dropped:
        raise InputError(f"{name!r} is both kept and dropped. Choose one.")
    offered = (chosen | kept if chosen else set(table.columns)) - dropped - set(required)
    columns = candidate_columns(table, [n for n in table.columns if n in offered], asked, factors, left_out)
    rows = complete_rows(table, required, columns, complete_cases, remarks)
    if weighting is not None:
        rows = _weighted_rows(table, weighting, rows, remarks)
    if len(rows) < LEAST_ROWS:
        raise InputError(
            f"A model needs at least {LEAST_ROWS} complete rows, and there are {len(rows)} in {table.name}."
        )

    variables = []
    for name, column in columns.items():
        variable = make_variable(table, name, column, rows, name in factors)
        if _varies(name, variable.values):
            variables.append(variable)
        else:
            left_out[name] = "it is constant in the rows used"
    terms = make_terms(variables, split_factors, squares, interactions)
    _check_names(terms)
    unwanted = _find_terms(terms, dropped_terms)
    terms = [term for term in terms if unwanted.isdisjoint([term.name, *term.parents])]
    forced = _find_terms(terms, kept_terms) | {
        t.name for t in terms if not t.parents and t.variables[0] in kept
    }
    forced |= {parent for term in terms if term.name in forced for parent in term.parents}

    recipes = [recipe for term in terms for recipe in term.recipes]
    check_size("The design", len(rows), len(recipes))
    matrix = np.zeros((len(rows), len(recipes) + 1), order="F")
    values = {variable.name: variable.values for variable in variables}
    for j, recipe in enumerate(recipes):
        matrix[:, j] = recipe.compute(values)
        if len(recipe.parts) > 1:
            _varies(recipe.name, matrix[:, j])
    if response is not None:
        matrix[:, -1] = required[response][rows]
        if not _varies(response, matrix[:, -1]):
            raise InputError(
                f"The response {response!r} is constant in the rows used: there is nothing to explain."
            )
    row_weights = None if weighting is None else required[weighting][rows]
    design = Design(
        matrix, row_weights, np.empty((0, 0)), Terms.plain(0), terms, response, rows, len(table), table.name,
        table.lines, {v.name: v.levels for v in variables if v.levels}, left_out, remarks,
    )  # fmt: skip
    del (
        table,
        data,
        columns,
        variables,
        values,
        required,
    )  # a large file's columns, before factorising copies them
    return _finish(design, forced, max_size)


@dataclass(frozen=True, eq=False)
class Design:
    data: Floats  # (n, columns + 1): X, then y, or zeros if there is no response
    weights: Floats | None
    factor: Floats  # of `data`, as in `Problems`
    terms: Terms
    definitions: Sequence[Term]
    response: str | None
    rows: Ints  # (n,): the table's rows that are used, from 0
    n_read: int  # the table's rows in all
    source: str = "the data"
    lines: Ints | None = None  # (n_read,): each row's line in the file
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of the factors, baseline first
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
        return [term.name for term in self.definitions]

    @cached_property
    def column_names(self) -> list[str]:
        return [recipe.name for term in self.definitions for recipe in term.recipes]

    def encode(self, new: Any, selected: Mask | None = None) -> Floats:
        """New rows as the selected terms' columns, with NaN where missing. Other columns may be absent."""
        table = read_table(new)
        terms = [term for t, term in enumerate(self.definitions) if selected is None or selected[t]]
        values = {}
        for name in dict.fromkeys(name for term in terms for name in term.variables):
            found = table.find(name)
            if name in self.levels:
                values[name] = level_codes(table, found, table.columns[found], self.levels[name])
            else:
                values[name] = table.numbers(found)
        columns = [recipe.compute(values) for term in terms for recipe in term.recipes]
        return np.array(columns).reshape(len(columns), len(table)).T


def _finish(design: Design, forced: set[str], max_size: int | None) -> Design:
    """Factorise, leave out what is redundant, and say what was done."""
    matrix, factor = design.data, factorise(design.data, design.weights)
    notes: list[str] = []
    definitions, columns = prune(design.definitions, factor, design.n, forced, design.left_out, notes)
    if not columns.all():
        matrix = matrix[:, np.append(columns, True)]
        factor = np.ascontiguousarray(
            np.transpose(np.linalg.qr(factor[np.append(columns, True)].T, mode="r"))
        )
    by_reason: dict[str, list[str]] = {}
    for name, reason in design.left_out.items():
        by_reason.setdefault(reason, []).append(repr(name))
    omissions = [
        f"Left out {'each of ' * (len(ns) > 1)}{listing(ns)}: {why}." for why, ns in by_reason.items()
    ]
    if len(omissions) > 12:
        omissions[10:] = [f"In all, {len(design.left_out):,} columns are left out."]
    remarks = [*design.remarks, *omissions, *notes]
    for remark in remarks:
        logging.getLogger("regsel").warning(remark)
    if not definitions:
        raise InputError(" ".join([f"No column of {design.source} is left as a candidate.", *omissions]))
    terms = arrange(definitions, forced, max_size)
    return replace(design, data=matrix, factor=factor, terms=terms, definitions=definitions, remarks=remarks)


def _with_column(table: Table, data: Any, given: Any, role: str, na: Names) -> tuple[Table, str | None]:
    """The name of the column that is `given`; values are added to the table."""
    if given is None or isinstance(given, str):
        return table, None if given is None else table.find(given)
    column = to_column(given, role, as_names(na))
    if len(column) != len(table):
        raise InputError(
            f"{role} has {len(column):,} values, but there are {len(table):,} rows in {table.name}."
        )
    if hasattr(given, "iloc") and hasattr(data, "iloc") and not given.index.equals(data.index):
        raise InputError(
            f"{role} and the data have different indexes. Align them, or pass {role}.to_numpy()."
        )
    name = role if getattr(given, "name", None) is None else str(given.name)
    # A column with this name and these values is the same column, and no candidate.
    while name in table.columns and not _same(table.columns[name], column):
        name += "'"
    return replace(table, columns={**table.columns, name: column}), name


def _same(a: Any, b: Any) -> bool:
    return a.dtype == b.dtype and np.array_equal(a, b, equal_nan=a.dtype != object)


def _resolve(table: Table, names: Names, terms_too: bool = False) -> tuple[set[str], list[str]]:
    """The columns among `names`, and the rest, which can only be generated terms."""
    columns, others = set(), []
    for name in as_names(names):
        if terms_too and name not in table.columns and any(sign in name for sign in "=^:"):
            others.append(name)
        else:
            columns.add(table.find(name))
    return columns, others


def _find_terms(terms: list[Term], names: list[str]) -> set[str]:
    known = {":".join(term.parents[::-1]): term.name for term in terms if len(term.parents) == 2}
    known |= {term.name: term.name for term in terms}
    for name in names:
        if name not in known:
            raise InputError(f"There is no term {name!r}. {did_you_mean(name, known.values())}")
    return {known[name] for name in names}


def _check_names(terms: list[Term]) -> None:
    for names in (
        [term.name for term in terms],
        [INTERCEPT, *(r.name for term in terms for r in term.recipes)],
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


def _varies(name: str, values: Floats) -> bool:
    """Differences in the last binary digits, as between 0.3 and 0.1 + 0.2, do not count."""
    low, high = float(values.min()), float(values.max())
    size = max(-low, high)
    if size > _WIDEST_RANGE or 0 < size < 1 / _WIDEST_RANGE:
        raise InputError(
            f"The values of {name!r} reach {size:.3g}; the limits are 1e-100 and 1e100. Rescale them."
        )
    return high - low > 1e-15 * size
