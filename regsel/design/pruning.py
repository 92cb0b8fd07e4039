"""Leave out the terms that can never matter, and lay out the rest for the engines."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.errors import InputError, option
from regsel.core.terms import Terms
from regsel.core.text import listing
from regsel.core.triangle import centred, make_triangle
from regsel.design.expansion import Term, ancestors
from regsel.design.redundancy import dependencies, has_full_rank, independent, own_columns, twins

_DEPENDENCIES_NAMED = 3


class Pruned(NamedTuple):
    terms: list[Term]  # those that stay
    data: Floats  # their columns, then y
    triangle: Floats | None  # None if there are more columns than rows
    left_out: dict[str, str]
    remarks: list[str]


def prune(
    terms: list[Term], data: Floats, weights: Floats | None, intercept: bool, forced: set[str]
) -> Pruned:
    """A twin goes. A sum of other columns stays, because a model may prefer it to its parts."""
    n, highest_rank = len(data), len(data) - intercept
    triangle = make_triangle(data, weights, intercept) if data.shape[1] <= n else None
    columns = (centred(data, weights, intercept).T if triangle is None else triangle)[:-1]
    if len(columns) < highest_rank and has_full_rank(columns):
        return Pruned(terms, data, triangle, {}, [])
    kept, left_out = _useful_columns(terms, columns, forced, intercept)
    if not kept.all():
        masks = np.split(kept, np.cumsum([len(term.columns) for term in terms])[:-1])
        terms = [
            term._replace(columns=tuple(compress(term.columns, mask)))
            for term, mask in zip(terms, masks, strict=True)
            if mask.any()
        ]
        data, columns = data[:, np.append(kept, True)], columns[kept]
        if triangle is not None:
            triangle = make_triangle(triangle[np.append(kept, True)].T, intercept=False)
    owners = [term.name for term in terms for _ in term.columns]
    is_forced = [name in forced for name in owners]
    _check_forced(list(compress(owners, is_forced)), columns[is_forced], n, intercept)
    # With fewer rows, dependence is no news.
    remarks = _dependence_remarks(owners, columns) if len(columns) < highest_rank else []
    return Pruned(terms, data, triangle, left_out, remarks)


def _dependence_remarks(owners: list[str], columns: Floats) -> list[str]:
    remarks = []
    for j, sources in dependencies(columns, _DEPENDENCIES_NAMED):
        others = [repr(name) for name in dict.fromkeys(owners[i] for i in sources) if name != owners[j]]
        remarks.append(
            f"{owners[j]!r} is linearly dependent on {listing(others)}, so no model holds them all."
        )
    return list(dict.fromkeys(remarks))


def _useful_columns(
    terms: list[Term], columns: Floats, forced: set[str], intercept: bool
) -> tuple[Mask, dict[str, str]]:
    """The columns to keep, and why each term that has none is left out."""
    left_out, needs = {}, ancestors(terms)
    ends = np.cumsum([len(term.columns) for term in terms])
    spans = {term.name: range(end - len(term.columns), end) for term, end in zip(terms, ends, strict=True)}
    kept = np.ones(len(columns), bool)
    single = [term.name for term in terms if len(term.columns) == 1 and not term.parents]
    single.sort(key=lambda name: name not in forced)  # of twins, the first stays
    difference = "scale or origin" if intercept else "scale"
    for twin, original in sorted(twins(columns[[spans[name][0] for name in single]]).items()):
        if single[twin] not in forced:  # two kept twins are refused later
            left_out[single[twin]] = f"it is a twin of {single[original]!r}, the same but for {difference}"
    for term in terms:
        span = spans[term.name]
        if any(name in left_out for name in [term.name, *needs[term.name]]):
            kept[span] = False
        elif term.parents:  # it may have spare columns, as where two factors' levels never meet
            kept[span] = own_columns(columns, span, [j for parent in needs[term.name] for j in spans[parent]])
            if not kept[span].any():
                left_out[term.name] = "it adds nothing to its parents"
    return kept, left_out


def _check_forced(names: list[str], columns: Floats, n: int, intercept: bool) -> None:
    if len(names) >= n - intercept:
        raise InputError(f"The kept terms have {len(names)} columns, too many for {n} rows. Keep fewer.")
    if not (free := independent(columns)).all():
        raise InputError(f"{names[free.argmin()]!r} is linearly dependent on other kept terms. Keep fewer.")


def arrange(terms: Sequence[Term], forced: set[str], max_size: int | None, intercept: bool) -> Terms:
    """The terms as the engines know them: by their places."""
    place = {term.name: t for t, term in enumerate(terms)}
    mask = np.array([term.name in forced for term in terms])
    if max_size is not None and max_size < mask.sum():
        raise InputError(
            f"{option('max_size')} is {max_size}, but {mask.sum()} terms are kept in every model."
        )
    needs = list(ancestors(terms).values())
    parents = np.full((len(terms), max(1, *map(len, needs))), -1)
    for t, names in enumerate(needs):
        if names:
            parents[t, : len(names)] = [place[name] for name in names]
    return Terms(
        np.cumsum([0, *(len(term.columns) for term in terms)]),
        mask,
        parents,
        len(terms) if max_size is None else min(max_size, len(terms)),
        intercept,
    )
