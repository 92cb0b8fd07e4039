"""Noise whose spread varies with the features: the rows' precisions B follow it."""

import math
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.strijov.evidence.posterior import posterior
from regsel.strijov.evidence.problem import Choice, Problem, active_columns, subset, weighted
from regsel.strijov.evidence.regions import outliers_region_gain
from regsel.strijov.evidence.search import polished
from regsel.strijov.evidence.single import starting_rows
from regsel.strijov.evidence.standardised import Standardised

_FREEDOM = 4  # of the Student's t under which the spread is fitted, so that outliers do not steer it
_MOST_SHAPES = 4
_ENTRY = 6.0  # the score statistic at which a shape enters, beyond the charge for searching
_ROUNDS = 4
_MISFIT = 6.0  # times the squared gap between two fits that noise would make
_MOST_ROWS = 4000


class Spread(NamedTuple):
    """A row's spread. Its log is linear in k shapes, each of a feature or of the fitted value."""

    directions: Floats  # (k, 1 + columns): what each shape is of, centred and scaled, as weights on a row
    kinds: Ints  # (k,): a slope, a V or a step, as `_shapes` orders them
    slopes: Floats  # (k,)
    level: float

    def at(self, features: Floats) -> Floats:
        """Of each row. `features` is (1 + columns, n), and starts with the intercept."""
        shapes = _shapes(self.directions @ features)[self.kinds, np.arange(len(self.kinds))]
        return np.exp(self.level + self.slopes @ shapes)


class SpreadFit(NamedTuple):
    """A fit to rows that were each divided by their spread, whose mean square is 1."""

    problem: Problem
    fit: Choice
    spread: Spread | None  # None where it is even
    roots: Floats  # (n,): 1 / spread


def follow_spread(scaled: Standardised, fit: Choice, rng: np.random.Generator) -> SpreadFit:
    """Alternately fit the spread and polish, while the score rises by more than the shapes cost.

    Far outliers have no say in the spread, or a cluster of them would pass for a wide one.
    """
    problem = scaled.problem
    entry = _ENTRY + 2 * math.log(3 * len(problem.data))

    def merit(state: SpreadFit) -> float:
        shapes = 0 if state.spread is None else len(state.spread.slopes)
        score = state.fit.score + outliers_region_gain(state.problem, state.fit)
        return score + np.log(state.roots).sum() - shapes * entry / 2

    best = SpreadFit(problem, fit, None, np.ones(problem.n))
    trusted = scaled.near  # even as outliers
    for _ in range(_ROUNDS):
        counted = (trusted | (best.fit.labels > 0)) & (problem.data[0] > 0)
        trial = _refit(problem, best, starting_rows(counted, _MOST_ROWS, rng), entry)
        if trial is None:
            break
        if merit(trial) > merit(best):
            best = trial
        elif best.spread is None and (counted & (best.fit.labels == 0)).any():
            trusted = np.zeros(problem.n, bool)  # a cluster of outliers may have passed for a spread
        else:
            break
    return best


def _refit(problem: Problem, state: SpreadFit, rows: Ints, entry: float) -> SpreadFit | None:
    """With a spread fitted to the residuals of these rows; None if they show none."""
    fit, data = state.fit, problem.data.take(rows, axis=1)
    found = posterior(state.problem, fit)
    own = found.joint[1:, rows].argmax(axis=0)
    weights = np.zeros((fit.models, len(data) - 1))
    weights[:, active_columns(problem, fit.active)] = found.weights
    residuals = data[-1] - (weights @ data[:-1])[own, np.arange(len(rows))]
    sizes = np.sqrt((residuals**2 + 1 / problem.max_precision) * found.precisions[own])
    spread = fit_spread(data[:-1] / data[0], weights.mean(axis=0), sizes, entry)
    if not len(spread.slopes):
        return None
    spreads = spread.at(problem.data[:-1] / np.maximum(problem.data[0], 1e-150))
    average = math.sqrt(np.mean(spreads[fit.labels > 0] ** 2))
    divided = weighted(problem, average / spreads)
    refit = polished(divided, fit.active, fit.labels, fit.models, fit.gate)
    return SpreadFit(
        divided, refit, spread._replace(level=spread.level - math.log(average)), average / spreads
    )


def unweighted_if_misfit(problem: Problem, state: SpreadFit) -> SpreadFit:
    """For one model: the same rows with even precisions, if the two fits differ by more than noise explains.

    Then no linear model holds, and the weighted one would suit only the rows of least spread.
    """
    if state.spread is None:
        return state
    rows = np.flatnonzero(state.fit.labels)
    kept = subset(problem, rows)._replace(outlier_density=np.full(len(rows), -np.inf))
    even = polished(kept, state.fit.active, state.fit.labels[rows], 1)
    found, uneven = posterior(kept, even), posterior(state.problem, state.fit)
    X = kept.data[active_columns(kept, even.active)]
    gaps = found.weights[0] @ X - uneven.weights[0] @ kept.data[active_columns(kept, state.fit.active)]
    leverages = found.precisions[0] * ((found.roots[0] @ X) ** 2).sum(axis=0)
    expected = leverages @ state.roots[rows] ** -2 / uneven.precisions[0]
    if gaps @ gaps <= _MISFIT * expected:
        return state
    return SpreadFit(problem, even._replace(labels=state.fit.labels), None, np.ones(problem.n))


def fit_spread(features: Floats, weights: Floats, residuals: Floats, entry: float) -> Spread:
    """Add shapes while one's score statistic exceeds `entry`. The fitted values are `weights @ features`."""
    n = len(residuals)
    sources = np.vstack([features[1:], weights @ features])
    ordered = np.sort(sources, axis=1)
    centres = ordered[:, n // 2]
    sources -= centres[:, None]
    scales = ordered[:, 3 * n // 4] - ordered[:, n // 4]
    scales = np.where(scales > 1e-9, scales, 1.0)
    shapes = _shapes(sources / scales[:, None]).reshape(-1, n)
    lengths = np.einsum("ij,ij->i", shapes, shapes)
    squares = residuals**2
    typical = np.sort(squares)[n // 2] + 1e-100
    squares += 1e-6 * typical
    basis, log_spread = np.full((1, n), n**-0.5), np.full(n, math.log(typical) / 2 + 0.25)
    chosen: list[int] = []
    while True:
        for _ in range(20):  # Fisher scoring
            scores = (_FREEDOM + 1) / (1 + _FREEDOM * np.exp(2 * log_spread) / squares) - 1
            step = (basis @ scores) @ basis * (_FREEDOM + 3) / (2 * _FREEDOM)
            log_spread += step
            if np.abs(step).max() < 0.02:
                break
        lengths -= (shapes @ basis[-1]) ** 2  # what the basis leaves of each shape
        scores -= (basis @ scores) @ basis
        statistics = (shapes @ scores) ** 2 / np.maximum(lengths, 1e-6) / (scores @ scores / n + 1e-9)
        best = int(statistics.argmax())
        if statistics[best] < entry or len(chosen) == _MOST_SHAPES:
            break
        added = shapes[best] - (basis @ shapes[best]) @ basis
        basis = np.vstack([basis, added / np.linalg.norm(added)])
        chosen.append(best)
    level, *slopes = np.linalg.solve(basis @ np.vstack([np.ones(n), shapes[chosen]]).T, basis @ log_spread)
    kinds, picked = np.divmod(np.array(chosen, np.int64), len(sources))
    directions = np.zeros((len(chosen), len(features)))
    for direction, source in zip(directions, picked, strict=True):
        direction[:] = weights if source == len(sources) - 1 else np.arange(len(features)) == source + 1
        direction[0] -= centres[source]
    return Spread(directions / scales[picked, None], kinds, np.array(slopes), level)


def _shapes(centred: Floats) -> Floats:
    """(3, ...): a slope, a V and a step. Far out the first two grow as a log, so the spread as a power."""
    slope = np.arcsinh(centred)
    return np.array([slope, np.abs(slope), centred > 1e-9])
