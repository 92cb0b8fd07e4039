"""Hanke and others' way to choose a fit from a path, and their counts of true and false terms."""

import logging
import math

import numpy as np

import regsel


@regsel.method
def BSS(X, y, max_size=15, budget=0.05):
    """The best subset of each size, and of those the least mBIC2. `budget` is about the seconds of search."""
    method = {"name": "best_subset", "max_size": max_size, "tune": "bic"}
    return least_mbic2(X, y, method, max_size, intercept=False, budget=budget)


@regsel.method
def FSS(X, y, max_size=15):
    """Forward selection, stopped at the least mBIC2."""
    return least_mbic2(
        X, y, {"name": "forward", "max_size": max_size, "tune": "bic"}, max_size, intercept=False
    )


@regsel.method
def refitted_lasso(X, y, max_size=50, penalties=1000):
    """Of the lasso's models, the one whose least-squares fit has the least mBIC2."""
    return least_mbic2(X, y, {"name": "lasso", "penalties": penalties, "tune": "ebic"}, max_size)


def least_mbic2(X, y, method, max_size, **options):
    """The method's own tuner plays no part: only its path is used."""
    (n, m), y = X.shape, y - y.mean()
    logging.disable(logging.WARNING)  # the study counts the unproven fits, so none needs a warning of its own
    try:
        found = regsel.select(X, y, method, inference="naive", cores=1, **options).model
    finally:
        logging.disable(logging.NOTSET)

    def mbic2(model):
        columns, size = X[:, model], len(model) + 1
        residuals = y - columns @ np.linalg.solve(columns.T @ columns, columns.T @ y)
        penalty = size * (math.log(n) + 2 * math.log(m / 4)) - 2 * math.log(math.factorial(size))
        return n * math.log(residuals @ residuals) + penalty

    models = dict.fromkeys(tuple(fit.selected) for fit in found.path if 1 <= len(fit.selected) <= max_size)
    return regsel.Fit(selected=min(map(list, models), key=mbic2), proven=found.proven)


@regsel.metric
def TP(fit, truth):
    return np.count_nonzero(truth.beta[fit.selected])


@regsel.metric
def FP(fit, truth):
    return np.count_nonzero(truth.beta[fit.selected] == 0)
