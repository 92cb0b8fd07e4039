"""One model: its terms, and the rows to set aside."""

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.strijov.evidence.posterior import joint_beyond
from regsel.strijov.evidence.precisions import student_precisions
from regsel.strijov.evidence.problem import Choice, Problem, subset
from regsel.strijov.evidence.search import neighbour_gains, polished
from regsel.strijov.evidence.standardised import Standardised

_START_ROWS = 4000  # more would not make a better start
_START_COLUMNS = 200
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
    return max(fits, key=lambda fit: fit.score)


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
    return polished(problem, fit.active, labels, fit.models)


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
        orphan = any(parent >= 0 and not active[parent] for parent in problem.parents[term].tolist())
        if places > 0 and widths[term] <= room and not active[term] and not orphan:
            active[term] = True
            room -= widths[term]
            places -= 1
    return active
