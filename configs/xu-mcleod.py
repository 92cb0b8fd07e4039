"""Xu and McLeod's measures. The last three compare only a model's size with the truth's."""

import numpy as np

import regsel


@regsel.metric
def model_error_sum(fit, truth, X):
    """Squared error of the fitted means, summed over the rows."""
    errors = fit.intercept + X @ (fit.slopes - truth.beta)
    return float(errors @ errors)


@regsel.metric
def size_below_true(fit, truth):
    """Share of models smaller than the truth."""
    return float(len(fit.selected) < np.count_nonzero(truth.beta))


@regsel.metric
def size_equal_true(fit, truth):
    """Share of models of the true size."""
    return float(len(fit.selected) == np.count_nonzero(truth.beta))


@regsel.metric
def size_above_true(fit, truth):
    """Share of models larger than the truth."""
    return float(len(fit.selected) > np.count_nonzero(truth.beta))
