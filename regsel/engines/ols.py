"""The reference engine: statsmodels' OLS fits every candidate model from the rows."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
from statsmodels.regression.linear_model import OLS

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import Rows
from regsel.core.tolerances import EXACT_FIT, RANK_TOLERANCE, TIE_TOLERANCE
from regsel.core.triangle import centred
from regsel.engines.base import Engine, Found, Scoring, WorkingModels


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

    def fit(self, problem: int, subset: Mask) -> float:
        """The model's RSS, or infinity if it is singular or saturated."""
        X, y = self._data[problem]
        columns = np.append(self.batch.terms.intercept, self.batch.terms.columns(subset))
        if columns.sum() >= len(y):
            return np.inf
        if not columns.any():
            return float(y @ y)
        (self._origin or self).fits += 1
        model = OLS(y, X[:, columns], hasconst=self.batch.terms.intercept)
        with warnings.catch_warnings(action="ignore"):  # of a singular model, which is refused below
            result = model.fit()
        # The pseudo-inverse cuts off only models that fail this test, since the columns have unit length.
        # R's diagonal is never below the least singular value, so it seldom needs computing.
        if model.wexog_singular_values.min() <= RANK_TOLERANCE and (
            abs(np.diagonal(np.linalg.qr(model.exog, mode="r"))).min() <= RANK_TOLERANCE
        ):
            return np.inf
        return max(float(result.ssr), EXACT_FIT * float(y @ y))

    @cached_property
    def _data(self) -> list[tuple[Floats, Floats]]:
        return [_standardise(self.batch.rows(i), self.batch.terms.intercept) for i in range(len(self.batch))]

    def _least(self, problem: int, scores: Floats, rss: Floats, columns: Ints) -> int:
        """Subsets come smallest and earliest first, so the first of the narrowest wins a tie."""
        best = scores.argmin()
        tolerance = TIE_TOLERANCE * np.sqrt(self.batch.tss[problem] / rss[best])
        tied = np.flatnonzero(scores <= scores[best] * (1 + tolerance))
        return int(tied[columns[tied].argmin()])

    def _nothing_found(self, places: int) -> Found:
        shape = len(self.batch), places
        selected = np.zeros((*shape, len(self.batch.terms)), bool)
        return Found(selected, np.full(shape, np.inf), np.ones(shape[0], bool))

    def _all_subsets(self, problem: int, eligible: Mask) -> tuple[Mask, Floats]:
        subsets = np.fromiter(self._allowed(eligible), np.dtype((bool, (len(self.batch.terms),))))
        rss = np.fromiter((self.fit(problem, subset) for subset in subsets), float, len(subsets))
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
    def __init__(self, engine: OlsEngine, start: Mask) -> None:
        self._engine = engine
        self._widths = engine.batch.terms.widths
        self.active = np.broadcast_to(start, (len(engine.batch), len(self._widths))).copy()
        self.rss = np.array([engine.fit(problem, subset) for problem, subset in enumerate(self.active)])
        for problem in np.flatnonzero(np.isinf(self.rss)).tolist():
            wanted = np.flatnonzero(self.active[problem]).tolist()
            self.active[problem] = False
            self.rss[problem] = engine.fit(problem, self.active[problem])
            for term in wanted:
                self._add(problem, term)
        self.columns = self.active @ self._widths

    def add(self, term: Ints) -> None:
        for problem in np.flatnonzero(term >= 0).tolist():
            self._add(problem, term[problem])
        self.columns = self.active @ self._widths

    def drop(self, terms: Mask) -> None:
        for problem in np.flatnonzero((terms & self.active).any(axis=1)).tolist():
            self.active[problem] &= ~terms[problem]
            self.rss[problem] = self._engine.fit(problem, self.active[problem])
        self.columns = self.active @ self._widths

    def drop_costs(self) -> Floats:
        return np.maximum(self._neighbours(self.active) - self.rss[:, None], 0)

    def add_gains(self) -> Floats:
        gains = self.rss[:, None] - self._neighbours(~self.active)
        return np.where(np.isfinite(gains), np.maximum(gains, 0), -np.inf)

    def _add(self, problem: int, term: int) -> None:
        if not self.active[problem, term] and np.isfinite(rss := self._toggled(problem, term)):
            self.active[problem, term], self.rss[problem] = True, rss

    def _neighbours(self, toggled: Mask) -> Floats:
        rss = np.full(toggled.shape, np.inf)
        for problem, term in np.argwhere(toggled):
            rss[problem, term] = self._toggled(problem, term)
        return rss

    def _toggled(self, problem: int, term: int) -> float:
        subset = self.active[problem].copy()
        subset[term] ^= True
        return self._engine.fit(problem, subset)


def _standardise(rows: Rows, intercept: bool) -> tuple[Floats, Floats]:
    """The constant and X, centred and of unit length so that R's diagonal shows the rank; and y centred."""
    constant = np.ones(len(rows.y)) if rows.weights is None else np.sqrt(rows.weights)
    data = np.column_stack([constant, centred(np.column_stack([rows.X, rows.y]), rows.weights, intercept)])
    lengths = np.linalg.norm(data[:, :-1], axis=0)
    return data[:, :-1] / np.where(lengths > 0, lengths, 1), data[:, -1]
