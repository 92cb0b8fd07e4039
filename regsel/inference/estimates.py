"""A method's fits, completed: least squares supplies whatever the method did not give."""

from dataclasses import dataclass

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import Batch, DataBatch
from regsel.core.fit import Fits
from regsel.engines.refit import LeastSquares, refit


@dataclass(frozen=True, eq=False)
class Estimates:
    """The coefficients of each problem's selected model, on the rows that the method kept."""

    batch: Batch  # rows that were set aside have a weight of 0
    slopes: Floats  # (problems, columns): the method's own or else least squares; NaN if there are neither
    intercepts: Floats  # (problems,): likewise, and 0 where models have none
    least_squares: LeastSquares  # on the selected terms, whatever the method's own slopes
    df: Ints  # (problems,): the residual degrees of freedom of that fit
    oversized: Mask  # (problems,): the model has too many columns for least squares


def estimate(batch: Batch, fits: Fits) -> Estimates:
    """Complete `fits`, which a method made on `batch` or on other rows of the same columns."""
    terms, kept = batch.terms, np.full(len(batch), batch.n)
    if fits.outliers is not None and fits.outliers.any():
        weights = ~fits.outliers * (1.0 if batch.weights is None else batch.weights)
        batch, kept = DataBatch(batch.data, terms, weights), kept - fits.outliers.sum(axis=1)
    fitted = refit(batch, fits.selected)
    oversized = fits.selected @ terms.widths >= kept - terms.intercept
    slopes = _given(fits.slopes, otherwise=np.where(oversized[:, None], np.nan, fitted.slopes))
    intercepts = _given(fits.intercepts, otherwise=batch.intercepts(slopes))
    df = kept - terms.intercept - fitted.estimable.sum(axis=1)
    return Estimates(batch, slopes, intercepts, fitted, df, oversized)


def _given(values: Floats | None, otherwise: Floats) -> Floats:
    return otherwise if values is None else np.where(np.isnan(values), otherwise, values)
