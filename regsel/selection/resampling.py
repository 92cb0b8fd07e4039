"""A whole selection, repeated on resamples of the rows, in which a level or a term may be absent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import Batch
from regsel.core.terms import Terms
from regsel.core.tolerances import RANK_TOLERANCE
from regsel.design.redundancy import own_columns
from regsel.engines.base import Effort, EngineName
from regsel.engines.choice import make_engine
from regsel.methods.base import Method, run_method


class Reselections(NamedTuple):
    """What a method did on each of some resamples."""

    selected: Mask  # (resamples, m)
    eligible: Mask  # (resamples, m): the terms that vary in each
    proven: Mask  # (resamples,)
    failed: Mask  # (resamples,): the method raised, or the response was constant
    cautions: Counter[str]  # the number of resamples that each is true of


def reselect(method: Method, resamples: Batch, engine: EngineName, effort: Effort) -> Reselections:
    """Run a method on each resample, among the columns that it can estimate."""
    shape = len(resamples), len(resamples.terms)
    selected, eligible = np.zeros(shape, bool), np.zeros(shape, bool)
    proven, failed, cautions = np.ones(len(resamples), bool), resamples.tss == 0, Counter[str]()
    for members, columns in _alike(resamples):
        if columns.all():
            group = resamples if len(members) == len(resamples) else resamples.part(members)
        else:
            group = resamples.part(members, columns=columns)
        fits = run_method(method, make_engine(engine, group, effort))
        present = resamples.terms.holding(columns)
        selected[members[:, None], present], eligible[members] = fits.selected, present
        if fits.proven is not None:
            proven[members] = fits.proven
        if fits.failures:
            failed[members[list(fits.failures)]] = True
        for sentence, holds in fits.cautions.items():
            cautions[sentence] += int(holds.sum())
    return Reselections(selected, eligible, proven, failed, cautions)


def joined(parts: Sequence[Reselections]) -> Reselections:
    """The resamples of each part in turn."""
    return Reselections(
        selected=np.concatenate([part.selected for part in parts]),
        eligible=np.concatenate([part.eligible for part in parts]),
        proven=np.concatenate([part.proven for part in parts]),
        failed=np.concatenate([part.failed for part in parts]),
        cautions=sum((part.cautions for part in parts), Counter[str]()),
    )


def _alike(resamples: Batch) -> Iterator[tuple[Ints, Mask]]:
    """Groups of resamples that can use the same columns, and those columns. Some resamples can use none."""
    usable = _usable_columns(resamples.triangle, resamples.terms)
    groups: dict[bytes, list[int]] = {}
    for i in np.flatnonzero((resamples.tss > 0) & usable.any(axis=1)).tolist():
        groups.setdefault(usable[i].tobytes(), []).append(i)
    return ((np.array(members), usable[members[0]]) for members in groups.values())


def _usable_columns(triangle: Floats, terms: Terms) -> Mask:
    """Where a resample lacks a level, its factor has a column too many, and would never have full rank."""
    columns = triangle[:, :-1]
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", columns, columns))
    usable = lengths > 0
    if not (terms.grouped or terms.nested):
        return usable
    pivots = np.zeros_like(lengths)
    pivots[:, : columns.shape[2]] = abs(columns.diagonal(axis1=1, axis2=2))
    compound = (terms.widths > 1) | (terms.parents >= 0).any(axis=1)
    for i, term in np.argwhere(terms.holding(pivots <= RANK_TOLERANCE * lengths) & compound).tolist():
        inherited = [j for parent in terms.parents[term] if parent >= 0 for j in _span(terms, parent)]
        usable[i, _span(terms, term)] = own_columns(columns[i], _span(terms, term), inherited)
    return usable


def _span(terms: Terms, term: int) -> range:
    return range(terms.starts[term], terms.starts[term + 1])
