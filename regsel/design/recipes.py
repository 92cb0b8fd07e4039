"""Variables to terms: a factor's indicator columns, squares and interactions."""

from collections.abc import Mapping, Sequence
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


class Recipe(NamedTuple):
    """A column: the product of some variables, each as it is (None) or as the indicator of a level."""

    name: str
    parts: tuple[tuple[str, int | None], ...]

    def compute(self, values: Mapping[str, Floats]) -> Floats:
        first, *others = (
            values[name] if level is None else np.where(np.isnan(values[name]), np.nan, values[name] == level)
            for name, level in self.parts
        )
        return first * others[0] if others else first


class Term(NamedTuple):
    name: str
    recipes: tuple[Recipe, ...]
    parents: tuple[str, ...] = ()

    @property
    def variables(self) -> list[str]:
        return [name for name, _ in self.recipes[0].parts]


def make_terms(
    variables: Sequence[Variable], split_factors: bool, squares: bool, interactions: bool, intercept: bool
) -> list[Term]:
    main = [term for variable in variables for term in _main_terms(variable, split_factors)]
    # Without an intercept the first factor has no baseline, as in R. In products it still has one.
    whole = None if intercept else next((variable for variable in variables if variable.levels), None)
    terms = [term for v in variables for term in _main_terms(v, split_factors, baseline=v is not whole)]
    if squares:
        # The square of a column with two values says nothing new.
        curved = [
            v.name
            for v in variables
            if not v.levels and len(np.unique(v.values if intercept else np.append(v.values, 0))) > 2
        ]
        terms += [Term(f"{name}^2", (Recipe(f"{name}^2", ((name, None),) * 2),), (name,)) for name in curved]
    columns = sum(len(term.recipes) for term in terms)
    if interactions:
        if whole and split_factors and len(whole.levels) == 2:  # its one column is named after its level
            main = [
                term._replace(name=term.recipes[0].name) if term.name == whole.name else term for term in main
            ]
        for a, b in combinations(main, 2):
            if a.variables != b.variables:
                columns += len(a.recipes) * len(b.recipes)
                check_size("The design, with its interactions,", 0, columns)
                recipes = (
                    Recipe(f"{p.name}:{q.name}", p.parts + q.parts) for p, q in product(a.recipes, b.recipes)
                )
                terms.append(Term(f"{a.name}:{b.name}", tuple(recipes), (a.name, b.name)))
    return terms


def _main_terms(variable: Variable, split: bool, baseline: bool = True) -> list[Term]:
    name = variable.name
    if not variable.levels:
        return [Term(name, (Recipe(name, ((name, None),)),))]
    recipes = [
        Recipe(f"{name}={level}", ((name, code),))
        for code, level in enumerate(variable.levels)
        if code or not baseline
    ]
    if split and len(recipes) > 1:
        return [Term(recipe.name, (recipe,)) for recipe in recipes]
    return [Term(name, tuple(recipes))]
