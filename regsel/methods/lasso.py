"""The lasso and the relaxed lasso, tuned by cross-validation on scikit-learn's exact LARS path."""

import warnings
from typing import Any

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.terms import Terms
from regsel.methods.base import Context
from regsel.methods.paths import Path
from regsel.methods.tuning import PathMethod

_PENALTIES = 50


class Lasso(PathMethod):
    """The lasso on standardised columns, with its penalty chosen by cross-validation."""

    name = "lasso"

    def path(self, context: Context, like: Path | None = None) -> Path:
        batch, terms = context.batch, context.batch.terms
        lengths = np.linalg.norm(batch.coordinates, axis=2)
        lengths[lengths == 0] = 1
        unit = batch.coordinates / lengths[:, :, None]
        spread = lengths[:, -1:] / np.sqrt(batch.total_weight)[:, None]
        if like is None:
            largest = np.maximum(abs(unit[:, :-1] @ unit[:, -1:].mT).max(axis=1), 1e-12) * spread
            penalties = largest * np.geomspace(1, 1e-4 if batch.n > terms.n_columns else 1e-2, _PENALTIES)
        else:
            penalties = like.grid[:, :: like.grid.shape[1] // _PENALTIES]
        slopes = np.array([self._fit(unit[i].T, terms, penalties[i] / spread[i]) for i in range(len(batch))])
        slopes *= (lengths[:, -1:] / lengths[:, :-1])[:, None]
        columns = np.tile(np.arange(terms.n_columns), (len(batch), 1))
        return Path(columns, slopes, penalties.repeat(slopes.shape[1] // _PENALTIES, axis=1))

    def obstacle(self, n: int, terms: Terms) -> str | None:
        if terms.nested:
            return "it cannot keep squares and interactions with their parents; BIC or stepwise can"
        return super().obstacle(n, terms)

    def identity(self) -> dict[str, Any]:
        from importlib.metadata import version

        return super().identity() | {"scikit-learn": version("scikit-learn")}

    def relax(self, path: Floats, X: Floats, y: Floats) -> Floats:
        """The candidate fits at each penalty, as (penalties, fits, columns)."""
        return path[:, None]

    def _fit(self, centred: Floats, terms: Terms, penalties: Floats) -> Floats:
        """The slopes of every candidate fit, sparsest first."""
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
        return slopes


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
