"""One model: its terms, and the rows to set aside."""

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.strijov.evidence.posterior import joint_beyond
from regsel.strijov.evidence.precisions import student_precisions
from regsel.strijov.evidence.problem import Choice, Problem, active_columns, subset
from regsel.strijov.evidence.regions import outliers_region_gain
from regsel.strijov.evidence.search import neighbour_gains, polished
from regsel.strijov.evidence.standardised import Standardised

_START_ROWS = 4000  # more would not make a better start
_START_COLUMNS = 200
_CENTRAL = 0.6  # of the rows
_FEW_COLUMNS = 10
_STRONG = 6.0  # the squared t statistic of a term that starts active


def fit_single(scaled: Standardised, rng: np.random.Generator) -> Choice:
    """Search among the rows that are not far out, so that those cannot mask each other; then on all."""
    rows = starting_rows(scaled.near, _START_ROWS, rng)
    fit = extend(scaled.problem, rows, _search(subset(scaled.problem, rows)))
    return fit if fit.score > -np.inf else _search(scaled.problem)


def inclusion_probabilities(problem: Problem, fit: Choice) -> Floats:
    """Each term's posterior probability, among the models one toggle or one swap of it from the fit."""
    odds = np.exp(np.minimum(neighbour_gains(problem, fit.active, fit.labels, fit.models), 50))
    against = odds.sum(axis=0)  # the odds against each term's present state
    against[fit.active] += odds[1:].sum(axis=1)
    return np.where(fit.active, 1, against) / (1 + against)


def _search(problem: Problem) -> Choice:
    columns = promising_columns(problem, _START_COLUMNS)
    strength, errors = student_precisions(problem.data[columns], problem.max_precision)
    n = len(errors)
    order = np.argsort(-errors, kind="stable")
    fits = []
    beyond_three_sigma = min(int((errors > 9).sum()), n // 2)
    for outliers in sorted({0, beyond_three_sigma, n // 4}):
        labels = np.ones(n, np.int64)
        labels[order[:outliers]] = 0
        fits.append(polished(problem, strong_terms(problem, columns, strength, n - outliers), labels, 1))
    best = max(fits, key=lambda fit: fit.score)
    # A cluster that lies out in the features bends each of those starts to itself.
    active = best.active
    if len(columns) <= _FEW_COLUMNS:  # it may hide terms too, and few cost little to try
        active = strong_terms(
            problem, columns, np.append(0, np.full(len(columns) - 2, np.inf)), int(_CENTRAL * n)
        )
    rivals = [polished(problem, active, labels, 1) for labels in _central_rows(problem, best.active)]
    distinct = {fit.labels.tobytes(): fit for fit in sorted([best, *rivals], key=lambda fit: fit.score)}
    if len(distinct) == 1:
        return distinct.popitem()[1]
    return max(distinct.values(), key=lambda fit: fit.score + outliers_region_gain(problem, fit))


def _central_rows(problem: Problem, active: Mask) -> Ints:
    """Labels that keep the rows nearest to the medians: in y and the active columns, or in a lopsided one."""
    values, n = problem.data[1:], problem.n
    centred = values - np.sort(values, axis=1)[:, n // 2, None]
    used = active_columns(problem, active)[1:] - 1
    lopsided = np.argsort(-np.abs(centred[:-1].sum(axis=1)), kind="stable")  # the mean is off the median
    alone = {*lopsided[:1].tolist(), *lopsided[np.isin(lopsided, used)][:2].tolist()}
    distances = np.vstack([centred[used], centred[-1]]) ** 2
    distances = np.vstack([distances.sum(axis=0), centred[sorted(alone)] ** 2])
    limits = np.sort(distances, axis=1)[:, int(_CENTRAL * n), None]
    return (distances <= limits).astype(np.int64)


def starting_rows(eligible: Mask, most: int, rng: np.random.Generator) -> Ints:
    """The eligible rows, or a random `most` of them, in order."""
    rows = np.flatnonzero(eligible)
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def extend(problem: Problem, rows: Ints, fit: Choice) -> Choice:
    """A fit to some rows, carried over to all."""
    if len(rows) == problem.n or fit.score == -np.inf:
        return fit
    labels = joint_beyond(problem, rows, fit).argmax(axis=0)
    labels[rows] = fit.labels
    return polished(problem, fit.active, labels, fit.models, fit.gate)


def promising_columns(problem: Problem, most: int) -> Ints:
    """The rows of `problem.data` for a start, which needs two rows a weight: all, or the nearest to y."""
    width, n = problem.data.shape
    most = min(most, n // 2)
    if width - 2 <= most:
        return np.arange(width)
    closeness = np.abs(problem.data[1:-1] @ np.clip(problem.data[-1], -3, 3))
    return np.concatenate([[0], 1 + np.sort(np.argsort(-closeness)[:most]), [width - 1]])


def strong_terms(problem: Problem, columns: Ints, strength: Floats, rows: int) -> Mask:
    """The forced terms, then the strong ones in order, as far as the rules allow a model of these rows."""
    active = problem.forced.copy()
    widths = problem.starts[1:] - problem.starts[:-1]
    room, places = rows // 2 - 1 - widths @ active, problem.max_size - np.count_nonzero(active)
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > _STRONG)]
    for term in (np.searchsorted(problem.starts, columns[order], side="right") - 1).tolist():
        wanted = _missing_family(problem, active, term)
        width = sum(widths[member] for member in wanted)
        if len(wanted) <= places and width <= room:
            for member in wanted:
                active[member] = True
            room -= width
            places -= len(wanted)
    return active


def _missing_family(problem: Problem, active: Mask, term: int) -> set[int]:
    """The term and its ancestors, less the active ones. A product may be strong while they are not."""
    if term < 0 or active[term]:
        return set()
    return {term}.union(
        *(_missing_family(problem, active, parent) for parent in problem.parents[term].tolist())
    )
