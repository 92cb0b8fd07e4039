"""Strijov's Bayesian evidence: `multilevel`, `forecast`, and the mathematics of the method `evidence`.

    clusters    k-means, for starts
    evidence/   the score of a choice of terms and row labels, and the search for one model
    mixture/    several models on shared terms, and the test of their number
    periodic/   regimes, their cycle, and the forecast of a periodic series
    series/     a user's file or frame, placed on an even grid of time

`mixture` and `periodic` each build on `evidence`.
"""
