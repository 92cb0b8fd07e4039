"""Least squares for one chosen model, from the triangular factor of its sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.tolerances import EXACT_FIT
from regsel.selection.sample import Sample

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimates:
    slopes: Floats
    root: Floats  # root @ root.T is the inverse of the centred Gram matrix
    means: Floats  # of the columns, then of y
    total_weight: float
    rss: float
    tss: float
    df: int  # residual

    @property
    def coefficients(self) -> Floats:
        """The intercept, then the slopes."""
        return np.append(self.means[-1] - self.means[:-1] @ self.slopes, self.slopes)

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.rss / self.df))

    @property
    def exact(self) -> bool:
        return self.rss <= EXACT_FIT * self.tss

    def unscaled_covariance(self) -> Floats:
        root = np.vstack([-self.means[:-1] @ self.root, self.root])
        covariance = root @ root.T
        covariance[0, 0] += 1 / self.total_weight
        return covariance

    def inference(self) -> dict[str, Floats]:
        from scipy.special import stdtr

        value = self.coefficients
        se = self.sigma * np.sqrt(self.unscaled_covariance().diagonal())
        t = value / se
        reach = self._quantile() * se
        return {
            "se": se,
            "t": t,
            "p": 2 * stdtr(self.df, -abs(t)),
            "low": value - reach,
            "high": value + reach,
        }

    def predict(self, X: Floats) -> Floats:
        return self.means[-1] + (X - self.means[:-1]) @ self.slopes

    def prediction_reach(self, X: Floats, weight: float) -> Floats:
        """Half the width of the interval for a new row of this weight."""
        leverage = 1 / self.total_weight + (((X - self.means[:-1]) @ self.root) ** 2).sum(axis=1)
        return self._quantile() * self.sigma * np.sqrt(1 / weight + leverage)

    def _quantile(self) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.df, (1 + CONFIDENCE) / 2))


def estimate(sample: Sample, columns: Mask) -> Estimates:
    """The fit of y on these columns, which must have full rank in the sample."""
    chosen = np.append(np.flatnonzero(columns), -1)
    p = len(chosen) - 1
    r: Any = np.linalg.qr(sample.triangle[chosen].T, mode="r")
    root = np.linalg.inv(r[:p, :p])
    weights = np.ones(sample.n) if sample.weights is None else sample.weights
    total = float(weights.sum())
    tss = sample.tss
    rss = float(r[p, p] ** 2)
    slopes = np.linalg.solve(r[:p, :p], r[:p, p])
    means = (weights @ sample.data)[chosen] / total
    return Estimates(slopes, root, means, total, max(rss, EXACT_FIT * tss), tss, sample.n - p - 1)


def statsmodels_fit(
    sample: Sample, columns: Mask, names: list[str], response: str, estimates: Estimates
) -> Any:
    """statsmodels' results for the same model. `names` starts with the intercept's."""
    import pandas as pd
    from statsmodels.regression import linear_model as lm

    X = np.column_stack([np.ones(sample.n), sample.data[:, :-1][:, columns]])
    exog = pd.DataFrame(X, sample.rows, names)
    endog = pd.Series(sample.data[:, -1], sample.rows, name=response)
    if sample.weights is None:
        model = lm.OLS(endog, exog, hasconst=True)
    else:
        model = lm.WLS(endog, exog, sample.weights, hasconst=True)
    # `model.fit` would take a badly scaled design for a singular one, or lose every digit of its covariance.
    q, r = np.linalg.qr(model.wexog)
    model.rank, model.normalized_cov_params = len(names), estimates.unscaled_covariance()
    model.pinv_wexog, model.wexog_singular_values = np.linalg.solve(r, q.T), np.linalg.svdvals(r)
    kind = lm.OLSResults if sample.weights is None else lm.RegressionResults
    return lm.RegressionResultsWrapper(kind(model, estimates.coefficients, model.normalized_cov_params))
