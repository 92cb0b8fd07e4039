"""Leave out the terms that can never matter, and lay out the rest for the engines."""

from collections.abc import Sequence

import numpy as np

from regsel.data.redundancy import dependencies, has_full_rank, independent, own_columns, twins
from regsel.data.terms import Term
from regsel.data.variables import listing
from regsel.engines.problem import Floats, Mask, Terms
from regsel.errors import InputError

_DEPENDENCIES_NAMED = 3


def prune(
    terms: Sequence[Term],
    factor: Floats,
    n: int,
    forced: set[str],
    left_out: dict[str, str],
    remarks: list[str],
) -> tuple[list[Term], Mask]:
    """The terms that stay, and which columns.

    A twin goes. A sum of other columns stays, because a model may prefer it to its parts.
    """
    columns = factor[:-1]
    kept = np.ones(len(columns), bool)
    if len(columns) < n - 1 and has_full_rank(columns):
        return list(terms), kept
    owners = np.repeat(np.arange(len(terms)), [len(term.recipes) for term in terms])
    ends = np.cumsum([len(term.recipes) for term in terms])
    spans = {term.name: range(end - len(term.recipes), end) for term, end in zip(terms, ends, strict=True)}
    for term in (term for term in terms if term.parents):  # as where two factors' levels never meet
        inherited = [j for parent in term.parents for j in spans[parent]]
        kept[spans[term.name]] = own_columns(columns, spans[term.name], inherited)
        if not kept[spans[term.name]].any():
            left_out[term.name] = "it adds nothing to its parents"

    single = [term for term in terms if kept[spans[term.name]].sum() == 1 and not term.parents]
    single.sort(key=lambda term: term.name not in forced)  # of twins, the first stays
    for twin, original in sorted(twins(columns[[spans[term.name][0] for term in single]]).items()):
        left_out[single[twin].name] = (
            f"it is a twin of {single[original].name!r}, the same but for scale or origin"
        )
    stay = []
    for term in terms:
        span = spans[term.name]
        if term.name in left_out or any(parent in left_out for parent in term.parents):
            kept[span] = False
        else:
            stay.append(
                term._replace(recipes=tuple(r for r, j in zip(term.recipes, span, strict=True) if kept[j]))
            )

    names = [terms[t].name for t in owners[kept]]
    _check_forced(
        [name for name in names if name in forced], columns[kept][[name in forced for name in names]], n
    )
    if kept.sum() < n - 1:  # with fewer rows, dependence is no news
        for j, sources in dependencies(columns[kept], _DEPENDENCIES_NAMED):
            others = [repr(name) for name in dict.fromkeys(names[i] for i in sources) if name != names[j]]
            remark = f"{names[j]!r} is linearly dependent on {listing(others)}, so no model holds them all."
            remarks.extend([remark] * (remark not in remarks))
    return stay, kept


def _check_forced(names: list[str], columns: Floats, n: int) -> None:
    if len(names) > n - 2:
        raise InputError(f"The kept terms have {len(names)} columns, too many for {n} rows. Keep fewer.")
    if not (free := independent(columns)).all():
        raise InputError(f"{names[free.argmin()]!r} is linearly dependent on other kept terms. Keep fewer.")


def arrange(terms: Sequence[Term], forced: set[str], max_size: int | None) -> Terms:
    place = {term.name: t for t, term in enumerate(terms)}
    mask = np.array([term.name in forced for term in terms])
    if max_size is not None and max_size < mask.sum():
        raise InputError(f"--max-size is {max_size}, but {mask.sum()} terms are kept in every model.")
    return Terms(
        np.cumsum([0, *(len(term.recipes) for term in terms)]),
        mask,
        np.array([[*map(place.get, term.parents), -1, -1][:2] for term in terms]),
        len(terms) if max_size is None else min(max_size, len(terms)),
    )
