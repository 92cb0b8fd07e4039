"""The lasso and the relaxed lasso, tuned by cross-validation on scikit-learn's exact LARS path."""

import warnings
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from regsel.engines.base import Engine
from regsel.engines.problem import Floats, Rows, Terms, factorise
from regsel.methods.base import AnyCase, Method, Selection

_PENALTIES = 50


class Lasso(Method):
    """The lasso on standardised columns, with its penalty chosen by cross-validation."""

    name = "lasso"

    folds: int = Field(default=10, ge=2, le=100)
    rule: Annotated[Literal["min", "1se"], AnyCase] = "min"

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        problems = engine.problems
        terms = problems.terms
        slopes = np.array(
            [self._tune(problems.rows(i), terms, problems.rng(i)) for i in range(len(problems))]
        )
        return Selection(terms.holding(slopes != 0) | terms.forced, slopes=slopes)

    def obstacle(self, n: int, terms: Terms) -> str | None:
        if terms.nested:
            return "it cannot keep squares and interactions with their parents; BIC or stepwise can"
        return f"cross-validation needs at least 4 rows, not {n}" if n < 4 else None

    def identity(self) -> dict[str, Any]:
        from importlib.metadata import version

        return super().identity() | {"scikit-learn": version("scikit-learn")}

    def relax(self, path: Floats, X: Floats, y: Floats) -> Floats:
        """The candidate fits at each penalty, as (penalties, fits, columns)."""
        return path[:, None]

    def _tune(self, rows: Rows, terms: Terms, rng: np.random.Generator) -> Floats:
        n = len(rows.y)
        weights = np.ones(n) if rows.weights is None else rows.weights
        data = np.column_stack([rows.X, rows.y])
        data -= data[0].copy()
        data -= weights @ data / weights.sum()
        spread = np.sqrt(weights @ data**2 / weights.sum())
        spread[spread == 0] = 1
        data /= spread
        largest = max(abs((weights * data[:, -1]) @ data[:, :-1]).max() / weights.sum(), 1e-12)
        penalties = largest * np.geomspace(1, 1e-4 if n > terms.n_columns else 1e-2, _PENALTIES)
        fits, _ = self._fit(data, weights, terms, penalties)
        fold = rng.permutation(n) % self.folds
        errors = []
        for held in (fold == number for number in range(min(self.folds, n))):
            slopes, centre = self._fit(data[~held], weights[~held], terms, penalties)
            new = data[held] - centre
            errors.append((slopes @ new[:, :-1].T - new[:, -1]) ** 2 @ weights[held] / weights[held].sum())
        mean = np.mean(errors, axis=0)
        mean[(terms.holding(fits != 0) | terms.forced).sum(axis=1) > terms.max_size] = np.inf
        best = mean.argmin()
        if self.rule == "1se":
            best = (mean <= mean[best] + np.std(errors, axis=0, ddof=1)[best] / np.sqrt(len(errors))).argmax()
        return fits[best] * spread[-1] / spread[:-1]

    def _fit(self, data: Floats, weights: Floats, terms: Terms, penalties: Floats) -> tuple[Floats, Floats]:
        """The slopes of every candidate fit, sparsest first, and the data's means."""
        centre = weights @ data / weights.sum()
        # The factor stands in for the rows: every fit is the same on it, and it is never taller than wide.
        centred = factorise(data, weights / weights.sum()).T
        forced = np.append(terms.columns(terms.forced), False)
        # Forced columns bear no penalty, so they are projected out, and fitted to what the others leave.
        on_forced = np.linalg.lstsq(centred[:, forced], centred[:, ~forced])[0]
        free = centred[:, ~forced] - centred[:, forced] @ on_forced
        X, y = free[:, :-1], free[:, -1]
        fits = self.relax(_lasso_path(X, y, penalties), X, y)
        fits = fits.reshape(fits.shape[0] * fits.shape[1], X.shape[1])
        slopes = np.empty((len(fits), terms.n_columns))
        slopes[:, ~forced[:-1]] = fits
        slopes[:, forced[:-1]] = on_forced[:, -1] - fits @ on_forced[:, :-1].T
        return slopes, centre


class RelaxedLasso(Lasso):
    """A blend of the lasso and least squares on its terms, both tuned by cross-validation."""

    name = "relaxed_lasso"

    def relax(self, path: Floats, X: Floats, y: Floats) -> Floats:
        unshrunk = np.zeros_like(path)
        for i, kept in enumerate(path != 0):
            if i and np.array_equal(kept, path[i - 1] != 0):
                unshrunk[i] = unshrunk[i - 1]
            else:
                unshrunk[i, kept] = np.linalg.lstsq(X[:, kept], y)[0]
        share = np.linspace(1, 0, 5)[:, None]
        return share * path[:, None] + (1 - share) * unshrunk[:, None]


def _lasso_path(X: Floats, y: Floats, penalties: Floats) -> Floats:
    """The minimisers of ½ |y − Xb|² + penalty |b|₁, which are linear between the path's knots."""
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path

    if not X.shape[1]:
        return np.zeros((len(penalties), 0))
    with warnings.catch_warnings(), sklearn.config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)  # it has left a redundant column out
        root = np.sqrt(len(y))  # it minimises a mean square, not a sum
        knots, _, slopes = lars_path(
            root * X, root * y, Gram="auto", method="lasso", alpha_min=penalties[-1], max_iter=10 * len(y)
        )
    place = np.interp(-penalties, -knots, np.arange(len(knots)))
    before = place.astype(int)
    share = (place - before)[:, None]
    path = (1 - share) * slopes.T[before] + share * slopes.T[np.minimum(before + 1, len(knots) - 1)]
    return np.where(abs(path) > 1e-12, path, 0)  # a column that leaves the path keeps a rounding error
