"""Strijov's Bayesian evidence: `multilevel`, `forecast`, and the mathematics of the method `evidence`."""
