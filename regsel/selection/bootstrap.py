"""How often a method selects each term and each model, when the rows are resampled."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import Batch, DataBatch
from regsel.core.errors import InputError
from regsel.core.numbers import check_whole
from regsel.core.pool import map_tasks
from regsel.core.terms import Terms
from regsel.core.tolerances import RANK_TOLERANCE
from regsel.core.triangle import make_triangle
from regsel.design.design import LEAST_ROWS
from regsel.design.redundancy import own_columns
from regsel.engines.base import Effort, EngineName
from regsel.engines.choice import make_engine
from regsel.methods.base import Method, run_method
from regsel.selection.model import Record
from regsel.selection.sample import Sample
from regsel.selection.searcher import Searcher

MAX_RESAMPLES = 100_000
_MODELS_LISTED = 10
_WORTH_A_POOL = 0.15  # seconds of work; less is done before the workers would have paid for their start
_BLOCK_CELLS = 250_000  # about what the processor's cache holds
# Repeated rows double the variance of a noise term's t, which among many columns fills a model with noise.
# Subsamples of this share select noise about as often as fresh samples do.
_SUBSAMPLE_SHARE = 0.8
_FEW_COLUMNS = 40


def bootstrap(searcher: Searcher, method: Method, resamples: int, subsample: bool | None) -> "Bootstrap":
    check_whole("bootstrap", resamples, 1, MAX_RESAMPLES)
    sample, terms = searcher.sample, searcher.design.terms
    if subsample is None:
        subsample = terms.n_columns > min(_FEW_COLUMNS, sample.n / 4)
    drawn = round(_SUBSAMPLE_SHARE * sample.n) if subsample else sample.n
    if reason := "it needs 3 rows" if drawn < LEAST_ROWS else method.obstacle(drawn, terms):
        raise InputError(f"{method.name} cannot run on subsamples of {drawn} rows: {reason}.")
    job = _Job(sample, drawn, terms, method, searcher.engine_name, searcher.resample_effort(), searcher.seed)
    # The size of a block depends on the data alone, so the result is the same on any number of cores.
    size = 1 if len(terms) > 40 else min(max(_BLOCK_CELLS // sample.data.size, 1), 50)
    blocks = [range(start, min(start + size, resamples)) for start in range(0, resamples, size)]
    with searcher.watch("Bootstrap") as progress:
        started = time.perf_counter()
        parts = [_run_block(job, blocks[0])]
        brief = (time.perf_counter() - started) * len(blocks) < _WORTH_A_POOL
        parts += map_tasks(partial(_run_block, job), blocks[1:], 1 if brief else searcher.cores, progress)
    picks = _Picks(*map(np.concatenate, zip(*parts, strict=True)))
    if picks.failed.all():
        raise InputError(f"{method.name} failed on every resample, or the response was constant in each.")
    names, counted = searcher.design.term_names, picks.selected[~picks.failed]
    eligible = picks.eligible[~picks.failed].sum(axis=0)
    with np.errstate(invalid="ignore"):
        shares = counted.sum(axis=0) / eligible
    commonest = Counter(map(tuple, counted.tolist())).most_common(_MODELS_LISTED)
    result = Bootstrap(
        resamples,
        drawn if subsample else None,
        dict(zip(names, shares.tolist(), strict=True)),
        dict(zip(names, eligible.tolist(), strict=True)),
        [
            {"selected": list(compress(names, mask)), "frequency": count / len(counted)}
            for mask, count in commonest
        ],
        int(np.sum(~picks.proven)),
        int(picks.failed.sum()),
    )
    if result.unproven:
        logging.getLogger("regsel").warning(
            f"Bootstrap: {result.unproven:,} of the {resamples:,} searches are not proven; raise --budget."
        )
    return result


@dataclass(frozen=True)
class Bootstrap:
    resamples: int
    subsample: int | None  # the rows of each, if they were drawn without replacement
    frequencies: dict[str, float]  # each term's share of the resamples in which it could be selected
    eligible: dict[str, int]  # the number of those: a term that is constant in a resample cannot be
    models: list[Record]  # the commonest, each with `selected` and `frequency`
    unproven: int
    failed: int  # the method raised, or the response was constant; these count nowhere


class _Job(NamedTuple):
    sample: Sample
    drawn: int
    terms: Terms
    method: Method
    engine: EngineName
    effort: Effort
    seed: int


class _Picks(NamedTuple):
    selected: Mask  # (resamples, m)
    eligible: Mask
    proven: Mask  # (resamples,)
    failed: Mask


def resample_rows(n: int, drawn: int, seed: int, resample: int) -> Ints:
    """All n with replacement, or fewer without."""
    rng = np.random.default_rng([seed, 1, resample])
    return rng.integers(n, size=n) if drawn == n else rng.permutation(n)[:drawn]


def _run_block(job: _Job, block: range) -> _Picks:
    sample, terms, count = job.sample, job.terms, len(block)
    rows = np.array([resample_rows(sample.n, job.drawn, job.seed, resample) for resample in block])
    data, weights = sample.data[rows], None if sample.weights is None else sample.weights[rows]
    triangle = make_triangle(data, weights)
    shape = count, len(terms)
    picks = _Picks(
        np.zeros(shape, bool),
        np.zeros(shape, bool),
        np.ones(count, bool),
        np.abs(triangle[:, -1]).sum(axis=1) == 0,
    )
    usable = _usable_columns(triangle, terms)
    alike: dict[bytes, list[int]] = {}
    for i in np.flatnonzero(~picks.failed & usable.any(axis=1)).tolist():
        alike.setdefault(usable[i].tobytes(), []).append(i)
    for members in alike.values():
        columns = usable[members[0]]
        present = terms.holding(columns)
        own_weights = None if weights is None else weights[members]
        if columns.all():
            own_terms, own_data, own_triangle = (
                terms,
                data if len(members) == count else data[members],
                triangle[members],
            )
        else:
            own_terms, own_data = _narrowed(terms, columns), data[members][..., np.append(columns, True)]
            own_triangle = make_triangle(own_data, own_weights)
        resamples = [block[i] for i in members]
        problems = _problems(own_triangle, own_data, own_weights, own_terms, job.seed, resamples)
        selection = run_method(job.method, make_engine(job.engine, problems, job.effort))
        picks.selected[np.array(members)[:, None], present] = selection.selected
        picks.eligible[members] = present
        picks.proven[members] = True if selection.proven is None else selection.proven
        picks.failed[[members[i] for i in selection.failures]] = True
    return picks


def _problems(
    triangle: Floats, data: Floats, weights: Floats | None, terms: Terms, seed: int, resamples: list[int]
) -> Batch:
    return DataBatch(data, terms, weights, [[seed, 2, resample] for resample in resamples], triangle)


def _usable_columns(triangle: Floats, terms: Terms) -> Mask:
    """Where a resample lacks a level, its factor has a column too many, and would never have full rank."""
    columns = triangle[:, :-1]
    lengths = np.linalg.norm(columns, axis=2)
    usable = lengths > 0
    pivots = np.zeros_like(lengths)
    pivots[:, : columns.shape[2]] = abs(columns.diagonal(axis1=1, axis2=2))
    doubtful = terms.holding(pivots <= RANK_TOLERANCE * lengths) & (
        (terms.widths > 1) | (terms.parents[:, 0] >= 0)
    )
    for i in np.flatnonzero(doubtful.any(axis=1)):
        for t in np.flatnonzero(doubtful[i]).tolist():
            own, parents = (
                _span(terms, t),
                [_span(terms, parent) for parent in terms.parents[t] if parent >= 0],
            )
            usable[i, own] = own_columns(columns[i], own, [j for span in parents for j in span])
    return usable


def _span(terms: Terms, t: int) -> range:
    return range(terms.starts[t], terms.starts[t + 1])


def _narrowed(terms: Terms, columns: Mask) -> Terms:
    """The terms with only these columns. A term that loses its parent has lost its own columns too."""
    widths = np.add.reduceat(columns.astype(int), terms.starts[:-1])
    present = widths > 0
    places = np.append(np.cumsum(present) - 1, -1)
    return replace(
        terms,
        starts=np.append(0, widths[present].cumsum()),
        forced=terms.forced[present],
        parents=places[terms.parents[present]],
        max_size=min(terms.max_size, int(present.sum())),
    )
