"""The reference engine: statsmodels' OLS fits every candidate model from the rows."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from statsmodels.regression.linear_model import OLS

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import Rows
from regsel.core.tolerances import EXACT_FIT, RANK_TOLERANCE, tie_width
from regsel.core.triangle import centred
from regsel.engines.base import Engine, Found, Scoring, WorkingModels


class OlsFit(NamedTuple):
    rss: float  # never below that of an exact fit
    residuals: Floats
    solver: Floats  # (slope columns, n): the rows of the pseudo-inverse, which turn y into the slopes


class OlsEngine(Engine):
    def models(self, start: Mask) -> "OlsModels":
        return OlsModels(self, start)

    def full_models(self) -> WorkingModels:
        # One fit settles the usual case, where nothing is redundant.
        models = self.models(np.ones(len(self.batch.terms), bool))
        return models if models.active.all() else super().full_models()

    def best_subsets(self, scoring: Scoring, count: int = 1) -> Found:
        found = self._nothing_found(count)
        widths = self.batch.terms.widths
        for problem in range(len(self.batch)):
            subsets, rss = self._all_subsets(problem, np.isfinite(scoring.scale))
            columns = subsets @ widths
            scores = rss * scoring.scale[columns] + scoring.shift[problem, columns]
            for place in range(min(count, len(rss))):
                best = self._least(problem, scores, rss, columns)
                found.selected[problem, place], found.rss[problem, place] = subsets[best], rss[best]
                scores[best] = np.inf
        return found

    def best_of_each_size(self) -> Found:
        terms = self.batch.terms
        found = self._nothing_found(len(terms) + 1)
        for problem in range(len(self.batch)):
            subsets, rss = self._all_subsets(problem, np.ones(terms.n_columns + 1, bool))
            sizes = subsets.sum(axis=1)
            for size in np.unique(sizes):
                best = self._least(problem, np.where(sizes == size, rss, np.inf), rss, subsets @ terms.widths)
                found.selected[problem, size], found.rss[problem, size] = subsets[best], rss[best]
        return found

    def fit(self, problem: int, subset: Mask) -> OlsFit | None:
        """The model's fit, or None if it is singular or saturated."""
        X, y = self._data[problem]
        intercept = self.batch.terms.intercept
        columns = np.append(intercept, self.batch.terms.columns(subset))
        if columns.sum() >= len(y):
            return None
        if not columns.any():
            return OlsFit(float(y @ y), y, np.empty((0, len(y))))
        (self._origin or self).fits += 1
        model = OLS(y, X[:, columns], hasconst=intercept)
        with warnings.catch_warnings(action="ignore"):  # of a singular model, which is refused below
            residuals = model.fit().resid
        # The pseudo-inverse cuts off only models that fail this test, since the columns have unit length.
        # R's diagonal is never below the least singular value, so it seldom needs computing.
        if model.wexog_singular_values.min() <= RANK_TOLERANCE and (
            abs(np.diagonal(np.linalg.qr(model.exog, mode="r"))).min() <= RANK_TOLERANCE
        ):
            return None
        # On ill-conditioned columns the pseudo-inverse leaves a little of y unfitted, hiding an exact fit.
        residuals = residuals - model.exog @ (model.pinv_wexog @ residuals)
        rss = max(float(residuals @ residuals), EXACT_FIT * float(y @ y))
        return OlsFit(rss, residuals, model.pinv_wexog[1:] if intercept else model.pinv_wexog)

    def drop_costs(self, problem: int, subset: Mask, fit: OlsFit) -> Floats:
        """For each of a model's terms, the numerator of Wald's test: b' W⁻¹ b, over the term's columns.

        With P for their rows of the solver, b = P y and W = P P'. So it is the squared length of y in the
        span of those rows, which needs no inverse of W.
        """
        y, widths = self._data[problem][1], self.batch.terms.widths[subset]
        starts = np.cumsum(widths) - widths
        costs = ((fit.solver @ y) ** 2 / (fit.solver**2).sum(axis=1))[starts]
        for term in np.flatnonzero(widths > 1):
            span = np.linalg.qr(fit.solver[starts[term] : starts[term] + widths[term]].T).Q
            costs[term] = np.sum((y @ span) ** 2)
        below_floor = fit.rss - fit.residuals @ fit.residuals
        return np.maximum(costs - below_floor, 0)

    @cached_property
    def _data(self) -> list[tuple[Floats, Floats]]:
        return [_standardise(self.batch.rows(i), self.batch.terms.intercept) for i in range(len(self.batch))]

    def _least(self, problem: int, scores: Floats, rss: Floats, columns: Ints) -> int:
        """Subsets come smallest and earliest first, so the first of the narrowest wins a tie."""
        best = scores.argmin()
        tolerance = tie_width(self.batch.tss[problem], rss[best])
        tied = np.flatnonzero(scores <= scores[best] * (1 + tolerance))
        return int(tied[columns[tied].argmin()])

    def _nothing_found(self, places: int) -> Found:
        shape = len(self.batch), places
        selected = np.zeros((*shape, len(self.batch.terms)), bool)
        return Found(selected, np.full(shape, np.inf), np.ones(shape[0], bool))

    def _all_subsets(self, problem: int, eligible: Mask) -> tuple[Mask, Floats]:
        subsets = np.fromiter(self._allowed(eligible), np.dtype((bool, (len(self.batch.terms),))))
        fits = (self.fit(problem, subset) for subset in subsets)
        rss = np.fromiter((fit.rss if fit else np.inf for fit in fits), float, len(subsets))
        return subsets[np.isfinite(rss)], rss[np.isfinite(rss)]

    def _allowed(self, eligible: Mask) -> Iterator[Mask]:
        terms = self.batch.terms
        largest = min(terms.max_size, int(np.flatnonzero(eligible).max(initial=0)))
        for size in range(largest - int(terms.forced.sum()) + 1):
            for chosen in combinations(np.flatnonzero(~terms.forced), size):
                subset = terms.forced.copy()
                subset[list(chosen)] = True
                parents = terms.parents[subset]
                if subset[parents[parents >= 0]].all() and eligible[subset @ terms.widths]:
                    yield subset


class OlsModels(WorkingModels):
    """Each change of a model is one fit, as is each candidate for entry. Drop tests need no further fit."""

    def __init__(self, engine: OlsEngine, start: Mask) -> None:
        self._engine = engine
        count, m = len(engine.batch), len(engine.batch.terms)
        self.active = np.zeros((count, m), bool)
        self.rss, self.columns = np.zeros(count), np.zeros(count, np.int64)
        self._fits: dict[int, OlsFit] = {}
        for problem, wanted in enumerate(np.broadcast_to(start, (count, m))):
            if not self._move(problem, wanted):
                self._move(problem, np.zeros(m, bool))
                for term in np.flatnonzero(wanted).tolist():
                    self._move(problem, self._with(problem, term))

    def add(self, term: Ints) -> None:
        for problem in np.flatnonzero(term >= 0).tolist():
            if not self.active[problem, term[problem]]:
                self._move(problem, self._with(problem, term[problem]))

    def drop(self, terms: Mask) -> None:
        for problem in np.flatnonzero((terms & self.active).any(axis=1)).tolist():
            self._move(problem, self.active[problem] & ~terms[problem])

    def drop_costs(self) -> Floats:
        costs = np.full(self.active.shape, np.inf)
        for problem, subset in enumerate(self.active):
            costs[problem, subset] = self._engine.drop_costs(problem, subset, self._fits[problem])
        return costs

    def add_gains(self) -> Floats:
        gains = np.full(self.active.shape, -np.inf)
        for problem, term in np.argwhere(~self.active).tolist():
            if larger := self._engine.fit(problem, self._with(problem, term)):
                # The difference of the two RSS would lose a small gain's digits.
                explained = self._fits[problem].residuals - larger.residuals
                gains[problem, term] = explained @ explained
        above_floor = np.maximum(self.rss - EXACT_FIT * self._engine.batch.tss, 0)
        return np.minimum(gains, above_floor[:, None])

    def _with(self, problem: int, term: int) -> Mask:
        subset = self.active[problem].copy()
        subset[term] = True
        return subset

    def _move(self, problem: int, subset: Mask) -> bool:
        """Make this the problem's model, unless it is singular or saturated."""
        fit = self._engine.fit(problem, subset)
        if fit:
            self._fits[problem], self.active[problem], self.rss[problem] = fit, subset, fit.rss
            self.columns[problem] = subset @ self._engine.batch.terms.widths
        return fit is not None


def _standardise(rows: Rows, intercept: bool) -> tuple[Floats, Floats]:
    """The constant and X, centred and of unit length so that R's diagonal shows the rank; and y centred."""
    constant = np.ones(len(rows.y)) if rows.weights is None else np.sqrt(rows.weights)
    data = np.column_stack([constant, centred(np.column_stack([rows.X, rows.y]), rows.weights, intercept)])
    lengths = np.linalg.norm(data[:, :-1], axis=0)
    return data[:, :-1] / np.where(lengths > 0, lengths, 1), data[:, -1]
