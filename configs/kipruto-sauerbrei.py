"""Kipruto and Sauerbrei's data, whose X is rescaled before y is drawn, and their count of true terms."""

import numpy as np

import regsel

LEADING = {"a": [1.5, 0, 1, 0, 1, 0, 0.5, 0, 0.5, 0, 0.5, 0, -0.5], "d": [1.0] * 7}


@regsel.generator
def rescaled(rng, n, m, coefficients="a", rho=0.3, snr=1.0):
    """Normal AR(1) rows, with each column then centred and scaled by its sample's standard deviation."""
    beta = np.zeros(m)
    beta[: len(LEADING[coefficients])] = LEADING[coefficients]
    covariance = rho ** abs(np.subtract.outer(np.arange(m), np.arange(m)))
    sigma = np.sqrt(beta @ covariance @ beta / snr)
    X = rng.normal(size=(n, m)) @ np.linalg.cholesky(covariance).T
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return regsel.Draw(X, X @ beta + sigma * rng.normal(size=n), beta, covariance=covariance, sigma=sigma)


@regsel.metric
def true_terms(fit, truth):
    """True terms selected."""
    return float(np.count_nonzero(truth.beta[fit.selected]))
