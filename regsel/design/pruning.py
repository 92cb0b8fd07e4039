"""Leave out the terms that can never matter, and lay out the rest for the engines."""

from collections.abc import Sequence

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.errors import InputError
from regsel.core.terms import Terms
from regsel.core.text import listing
from regsel.core.triangle import centred, make_triangle
from regsel.design.recipes import Term
from regsel.design.redundancy import dependencies, has_full_rank, independent, own_columns, twins

_DEPENDENCIES_NAMED = 3


def prune(
    terms: list[Term],
    data: Floats,
    weights: Floats | None,
    intercept: bool,
    forced: set[str],
    left_out: dict[str, str],
    remarks: list[str],
) -> tuple[list[Term], Floats, Floats | None]:
    """The terms that stay, with their data and its triangle, unless there are more columns than rows.

    A twin goes. A sum of other columns stays, because a model may prefer it to its parts.
    """
    n, most = len(data), len(data) - intercept
    triangle = make_triangle(data, weights, intercept) if data.shape[1] <= n else None
    columns = (centred(data, weights, intercept).T if triangle is None else triangle)[:-1]
    if len(columns) < most and has_full_rank(columns):
        return terms, data, triangle
    kept = _useful_columns(terms, columns, forced, intercept, left_out)
    flags = iter(kept)
    terms = [term._replace(recipes=tuple(r for r in term.recipes if next(flags))) for term in terms]
    terms = [term for term in terms if term.recipes]
    if not kept.all():
        data = data[:, np.append(kept, True)]
        columns = columns[kept]
        if triangle is not None:
            triangle = np.ascontiguousarray(
                np.transpose(np.linalg.qr(triangle[np.append(kept, True)].T, mode="r"))
            )
    names = [term.name for term in terms for _ in term.recipes]
    _check_forced(
        [name for name in names if name in forced], columns[[name in forced for name in names]], n, intercept
    )
    if len(columns) < most:  # with fewer rows, dependence is no news
        for j, sources in dependencies(columns, _DEPENDENCIES_NAMED):
            others = [repr(name) for name in dict.fromkeys(names[i] for i in sources) if name != names[j]]
            remark = f"{names[j]!r} is linearly dependent on {listing(others)}, so no model holds them all."
            remarks.extend([remark] * (remark not in remarks))
    return terms, data, triangle


def _useful_columns(
    terms: list[Term], columns: Floats, forced: set[str], intercept: bool, left_out: dict[str, str]
) -> Mask:
    ends = np.cumsum([len(term.recipes) for term in terms])
    spans = {term.name: range(end - len(term.recipes), end) for term, end in zip(terms, ends, strict=True)}
    kept = np.ones(len(columns), bool)
    single = [term.name for term in terms if len(term.recipes) == 1 and not term.parents]
    single.sort(key=lambda name: name not in forced)  # of twins, the first stays
    difference = "scale or origin" if intercept else "scale"
    for twin, original in sorted(twins(columns[[spans[name][0] for name in single]]).items()):
        if single[twin] not in forced:  # two kept twins are refused later
            left_out[single[twin]] = f"it is a twin of {single[original]!r}, the same but for {difference}"
    for term in terms:
        span = spans[term.name]
        if any(name in left_out for name in [term.name, *term.parents]):
            kept[span] = False
        elif term.parents:  # it may have spare columns, as where two factors' levels never meet
            kept[span] = own_columns(columns, span, [j for parent in term.parents for j in spans[parent]])
            if not kept[span].any():
                left_out[term.name] = "it adds nothing to its parents"
    return kept


def _check_forced(names: list[str], columns: Floats, n: int, intercept: bool) -> None:
    if len(names) >= n - intercept:
        raise InputError(f"The kept terms have {len(names)} columns, too many for {n} rows. Keep fewer.")
    if not (free := independent(columns)).all():
        raise InputError(f"{names[free.argmin()]!r} is linearly dependent on other kept terms. Keep fewer.")


def arrange(terms: Sequence[Term], forced: set[str], max_size: int | None, intercept: bool) -> Terms:
    place = {term.name: t for t, term in enumerate(terms)}
    mask = np.array([term.name in forced for term in terms])
    if max_size is not None and max_size < mask.sum():
        raise InputError(f"--max-size is {max_size}, but {mask.sum()} terms are kept in every model.")
    return Terms(
        np.cumsum([0, *(len(term.recipes) for term in terms)]),
        mask,
        np.array([[*map(place.get, term.parents), -1, -1][:2] for term in terms]),
        len(terms) if max_size is None else min(max_size, len(terms)),
        intercept,
    )
