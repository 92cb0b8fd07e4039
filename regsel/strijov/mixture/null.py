"""Responses as a fit would generate them if it were the whole truth."""

from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.strijov.evidence.posterior import Posterior
from regsel.strijov.evidence.problem import Choice, Problem, active_columns, outlier_density

_FREEDOM = 4  # of the Student's t under which the spread is fitted, so that outliers do not steer it
_ENTRY = 8.0  # the score statistic at which a shape enters the spread
_MOST_SHAPES = 4


class Null(NamedTuple):
    """y = mean + spread × noise, where the noise is exchangeable within each group."""

    mean: Floats
    spread: Floats
    noise: Floats
    groups: list[Ints]
    labels: Ints  # the fit's, with each outlier given a model
    shape_gain: float  # in log likelihood over normal noise with outliers, less one for each parameter

    def draw(self, problem: Problem, rows: Ints, rng: np.random.Generator) -> Problem:
        """The problem's given rows, with a new response."""
        noise = np.empty(len(self.noise))
        for group in self.groups:
            noise[group] = rng.permutation(self.noise[group])
        data = problem.data.take(rows, axis=1)
        data[-1] = (self.mean + self.spread * noise)[rows]
        return problem._replace(
            data=data, outlier_density=outlier_density(data[-1]), only_model=problem.only_model[rows]
        )


def fit_null(problem: Problem, fit: Choice, found: Posterior, rng: np.random.Generator) -> Null:
    """Keep what one model may show: skew, heavy tails, outliers and a spread that varies. Remove what only
    several would: a link between the residuals' signs and the features, and more than one mode.
    """
    labels, outliers = fit.labels.copy(), fit.labels == 0
    labels[outliers] = rng.choice(labels[~outliers], outliers.sum())
    means = found.weights @ problem.data[active_columns(problem, fit.active)]
    mean = means[labels - 1, np.arange(len(labels))]
    residuals = problem.data[-1] - mean
    spread, noise, gain = np.empty(len(mean)), np.empty(len(mean)), 0.0
    groups = [np.flatnonzero(labels == model) for model in range(1, fit.models + 1)]
    for model, rows in enumerate(groups, 1):
        spread[rows], shapes = fit_spread(np.vstack([problem.data[1:-1, rows], mean[rows]]), residuals[rows])
        noise[rows], pieces = unimodal(residuals[rows] / spread[rows])
        gaps = np.maximum(np.diff(noise[rows]) * len(rows), np.sqrt(2 * np.pi / problem.max_precision))
        free = -len(rows) * np.log(gaps).mean() - np.log(spread[rows]).sum()
        share = np.log(len(rows) / len(mean))
        normal = np.logaddexp(found.joint[0, rows], found.joint[model, rows] - share).sum()
        gain += free - normal - shapes - pieces
    return Null(mean, spread, noise, groups, labels, gain)


def fit_spread(features: Floats, residuals: Floats) -> tuple[Floats, int]:
    """Each row's scale, whose log is linear in some shapes of the features, and the number of those."""
    n = len(residuals)
    shapes = _shapes(features)
    lengths = np.einsum("ij,ij->i", shapes, shapes)
    squares = residuals**2 + 1e-6 * np.median(residuals**2) + 1e-100
    basis, log_scale = np.full((1, n), n**-0.5), np.full(n, np.log(np.median(squares)) / 2)
    while True:
        for _ in range(20):  # Fisher scoring
            scores = (_FREEDOM + 1) / (1 + _FREEDOM * np.exp(2 * log_scale) / squares) - 1
            step = (basis @ scores) @ basis * (_FREEDOM + 3) / (2 * _FREEDOM)
            log_scale += step
            if np.abs(step).max() < 0.01:
                break
        lengths -= (shapes @ basis[-1]) ** 2  # what the basis leaves of each shape
        scores -= (basis @ scores) @ basis
        statistics = (shapes @ scores) ** 2 / np.maximum(lengths, 1e-6) / (scores.var() + 1e-9)
        best = statistics.argmax()
        if statistics[best] < _ENTRY or len(basis) > _MOST_SHAPES:
            return np.exp(log_scale), len(basis) - 1
        added = shapes[best] - (basis @ shapes[best]) @ basis
        basis = np.vstack([basis, added / np.linalg.norm(added)])


def _shapes(features: Floats) -> Floats:
    """Each feature as a slope, as a V and as a step, about its median."""
    centred = features - np.median(features, axis=1, keepdims=True)
    centred = np.clip(centred / (centred.std(axis=1, keepdims=True) + 1e-100), -3, 3)
    return np.vstack([centred, np.abs(centred), centred > 0])


def unimodal(values: Floats) -> tuple[Floats, int]:
    """The sorted values, respaced to follow Grenander's density with one mode, and that density's steps."""
    from scipy.optimize import isotonic_regression

    ordered = np.sort(values)
    gaps, quarter = np.diff(ordered), max(len(values) // 4, 1)
    start = int((ordered[quarter:] - ordered[:-quarter]).argmin())
    gaps[start : start + quarter] = gaps[start : start + quarter].mean()  # or the mode would be a spike
    mode = start + quarter // 2
    falling = isotonic_regression(gaps[:mode], increasing=False).x if mode else []
    gaps = np.concatenate([falling, isotonic_regression(gaps[mode:]).x])
    steps = np.count_nonzero(np.abs(np.diff(gaps)) > 1e-9 * gaps[1:])
    return ordered[0] + np.concatenate([[0], gaps]).cumsum(), int(steps) + 1
