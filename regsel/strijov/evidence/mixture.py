"""Several models on shared terms: the search for a given number, and the distances between them."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.strijov.evidence.precisions import soft_mixture
from regsel.strijov.evidence.score import Task, describe
from regsel.strijov.evidence.single import extend, polished, promising_columns, starting_rows, strong_terms
from regsel.strijov.evidence.standardised import Fit, active_columns, subset

LEAST_SHARE = 0.1  # of the rows, in each of several models

MOST_MODELS = 8  # each holds at least a tenth of the rows
_STARTS = 6
_ROUNDS = 30
_POLISHED = 2  # of the starts
_START_ROWS = 1000
_START_COLUMNS = 100
_DRAWS = 2000


class Posteriors(NamedTuple):
    weights: Floats  # (K, d): the intercept, then the active columns
    covariances: Floats  # (K, d, d)
    precisions: Floats  # (K,): of the noise
    joint: Floats  # (K + 1, n): the log of share × density of each row under each label


def fit_mixture(task: Task, fewer: Fit, rng: np.random.Generator) -> Fit:
    """The best fit found with one model more than `fewer`. Its score is −∞ if the rows are too few."""
    models, n = fewer.models + 1, len(task.stray)
    rows = starting_rows(np.ones(n, bool), _START_ROWS, rng)
    part = _with_least_share(subset(task, rows))
    task = _with_least_share(task)
    found = posteriors(task, fewer)
    residuals = task.data[-1] - found.weights @ task.data[active_columns(task, fewer.active)]
    fits = _soft_starts(part, promising_columns(part, _START_COLUMNS), models, rng)
    # With many features, any partition fits. So start again, from only those that have shown promise.
    shown = active_columns(part, np.any([fit.active for fit in [fewer, *fits]], axis=0))
    columns = np.unique([*shown, *_fanning_columns(part, residuals[:, rows]), len(part.data) - 1])
    fits += _soft_starts(part, columns, models, rng)
    loosest = found.precisions.argmin()
    # The new model may be what looked like outliers, or run parallel to the loosest one.
    for moved in (fewer.labels == 0, (fewer.labels == loosest + 1) & (residuals[loosest] > 0)):
        fits.append(polished(part, fewer.active, np.where(moved, models, fewer.labels)[rows], models))
    best = extend(task, rows, max(fits, key=lambda fit: fit.score))
    return best if best.score > -np.inf else polished(task, fewer.active, np.arange(n) % models + 1, models)


def posteriors(task: Task, fit: Fit) -> Posteriors:
    weights, roots, precisions, joint = describe(task, fit.active, fit.labels, fit.models)
    return Posteriors(weights, roots.mT @ roots, precisions, joint)


def separation(found: Posteriors) -> float:
    """D: the least squared Mahalanobis distance between two models' weights."""
    w, cov = found.weights, found.covariances
    pairs = combinations(range(len(w)), 2)
    return min(float((w[a] - w[b]) @ np.linalg.solve(cov[a] + cov[b], w[a] - w[b])) for a, b in pairs)


def jensen_shannon(weights: Floats, covariances: Floats, rng: np.random.Generator) -> Floats:
    """The root of the Jensen-Shannon divergence, in bits, between each two normal posteriors."""
    models, d = weights.shape
    factors = np.linalg.cholesky(covariances)
    draws = weights[..., None] + factors @ rng.standard_normal((d, _DRAWS))
    standard = np.linalg.inv(factors)[:, None] @ (draws - weights[:, None, :, None])
    log_dets = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    density = -0.5 * (standard**2).sum(axis=2) - log_dets[:, None, None]  # [a, b]: of a, at b's draws
    gap = np.abs(density - density[range(models), range(models)])
    entropy = (np.log1p(np.exp(-gap)) + gap * np.exp(-np.logaddexp(0, gap))).mean(axis=2) / np.log(2)
    return np.sqrt(np.maximum(1 - (entropy + entropy.T) / 2, 0)) * (1 - np.eye(models))


def _with_least_share(task: Task) -> Task:
    return task._replace(min_rows=int(np.ceil(LEAST_SHARE * len(task.stray))))


def _fanning_columns(task: Task, residuals: Floats) -> Ints:
    """The three features along which the residuals fan out most, as they do where two slopes cancel."""
    squares = (residuals**2).min(axis=0)
    squares = np.minimum(squares, np.sort(squares)[len(squares) * 9 // 10])
    return 1 + np.argsort(task.data[1:-1] ** 2 @ (squares.mean() - squares))[:3]


def _soft_starts(task: Task, columns: Ints, models: int, rng: np.random.Generator) -> list[Fit]:
    """Soft runs from random partitions; the likeliest are hardened and polished."""
    data, stray, n = task.data[columns], np.exp(task.stray), len(task.stray)
    partitions = rng.integers(1, models + 1, (_STARTS, 1, n)) == np.arange(models + 1)[:, None]
    shares = partitions * (4 / (4 + data[-1] ** 2))
    runs = [soft_mixture(data, stray, start, _ROUNDS, task.max_precision) for start in shares]
    fits = []
    for run in np.argsort([-likelihood for likelihood, _ in runs], kind="stable"):
        labels = shares[run].argmax(axis=0)
        smallest = int(np.bincount(labels, minlength=models + 1)[1:].min())
        fits.append(polished(task, strong_terms(task, columns, runs[run][1], smallest), labels, models))
        if sum(fit.score > -np.inf for fit in fits) == _POLISHED:
            break
    return fits
