"""Least squares' usual t intervals and tests, which take the model as fixed before the data were seen."""

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.inference.estimates import Estimates

CONFIDENCE = 0.95


def standard_errors(estimates: Estimates) -> Floats:
    """(problems, columns): of the least-squares slopes; 0 for a column outside the model."""
    fitted = estimates.least_squares
    return np.sqrt(fitted.variances * (fitted.rss / np.maximum(estimates.df, 1))[:, None])


def half_widths(errors: Floats, df: Ints) -> Floats:
    """Of the intervals for estimates with these standard errors, (problems, any number)."""
    from scipy.special import stdtrit

    distinct, where = np.unique(df, return_inverse=True)  # the quantile is slow, and few df occur
    return stdtrit(distinct, (1 + CONFIDENCE) / 2)[where, None] * errors


def p_values(t: Floats, df: Ints) -> Floats:
    """Two-sided, for t statistics shaped (problems, any number)."""
    from scipy.special import stdtr

    return 2 * stdtr(df[:, None], -abs(t))
