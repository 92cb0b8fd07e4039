"""Variables to terms: a factor's indicator columns, squares and interactions."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats
from regsel.data.limits import check_size


class Variable(NamedTuple):
    """A candidate column, in the rows used."""

    name: str
    values: Floats  # for a factor, each row's place among the levels
    levels: tuple[str, ...] = ()  # the first is the baseline


class TermColumn(NamedTuple):
    """A column: the product of some variables, each as it is (None) or as the indicator of a level."""

    name: str
    parts: tuple[tuple[str, int | None], ...]

    def compute(self, values: Mapping[str, Floats]) -> Floats:
        multipliers = (
            values[name] if level is None else np.where(np.isnan(values[name]), np.nan, values[name] == level)
            for name, level in self.parts
        )
        return reduce(np.multiply, multipliers)


class Term(NamedTuple):
    """Columns that enter and leave a model together."""

    name: str
    columns: tuple[TermColumn, ...]
    parents: tuple[str, ...] = ()  # earlier terms that a model must hold to hold this one; theirs are implied

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for column in self.columns for name, _ in column.parts))


def plain_term(name: str) -> Term:
    """A numeric variable as it is."""
    return Term(name, (TermColumn(name, ((name, None),)),))


def make_terms(
    variables: Sequence[Variable], split_factors: bool, squares: bool, interactions: bool, intercept: bool
) -> list[Term]:
    """The main terms, then the squares, then the products of two."""
    # Without an intercept the first factor has no baseline, as in R. In products it still has one.
    whole = None if intercept else next((variable for variable in variables if variable.levels), None)
    terms = [term for v in variables for term in _main_terms(v, split_factors, has_baseline=v is not whole)]
    products = _products(terms) if interactions else []
    if squares:
        terms += [_square(variable.name) for variable in variables if _can_curve(variable, intercept)]
    return terms + products


def ancestors(terms: Sequence[Term]) -> dict[str, list[str]]:
    """Each term's parents, their parents, and so on."""
    found: dict[str, list[str]] = {}
    for term in terms:
        inherited = [name for parent in term.parents for name in found[parent]]
        found[term.name] = list(dict.fromkeys([*term.parents, *inherited]))
    return found


def joined(terms: Sequence[Term], members: set[str]) -> tuple[list[Term], str]:
    """The terms, with the `members` as one in the place of the first; and its name."""
    inside = [term for term in terms if term.name in members]
    name = "+".join(term.name for term in inside)
    result = []
    for term in terms:
        if term is inside[0]:
            result.append(Term(name, tuple(column for member in inside for column in member.columns)))
        elif term.name not in members:
            parents = dict.fromkeys(name if parent in members else parent for parent in term.parents)
            result.append(term._replace(parents=tuple(parents)))
    return result, name


def main_columns(variable: Variable, has_baseline: bool) -> list[TermColumn]:
    """A numeric variable's own column, or a factor's indicators."""
    name = variable.name
    if not variable.levels:
        return [TermColumn(name, ((name, None),))]
    columns = [TermColumn(f"{name}={level}", ((name, code),)) for code, level in enumerate(variable.levels)]
    return columns[1:] if has_baseline else columns


def _main_terms(variable: Variable, split: bool, has_baseline: bool) -> list[Term]:
    columns = main_columns(variable, has_baseline)
    if split and len(columns) > 1:
        return [Term(column.name, (column,)) for column in columns]
    return [Term(variable.name, tuple(columns))]


def _can_curve(variable: Variable, intercept: bool) -> bool:
    """A line goes through any two points. Without an intercept, one of them is the origin."""
    points = variable.values if intercept else np.append(variable.values, 0)
    return not variable.levels and len(np.unique(points)) > 2


def _square(name: str) -> Term:
    return Term(f"{name}^2", (TermColumn(f"{name}^2", ((name, None), (name, None))),), (name,))


def _products(main: Sequence[Term]) -> list[Term]:
    terms, width = [], sum(len(term.columns) for term in main)
    for a, b in combinations(main, 2):
        left, right = _without_baseline(a), _without_baseline(b)
        if left and right and a.variables != b.variables:
            width += len(left) * len(right)
            check_size("The design, with its interactions,", 0, width)
            columns = (TermColumn(f"{p.name}:{q.name}", p.parts + q.parts) for p, q in product(left, right))
            terms.append(Term(f"{a.name}:{b.name}", tuple(columns), (a.name, b.name)))
    return terms


def _without_baseline(term: Term) -> list[TermColumn]:
    return [column for column in term.columns if all(level != 0 for _, level in column.parts)]
