"""Hanke and others' measures of a whole path: its true terms at a given size, and its best F1."""

import numpy as np

import regsel


@regsel.metric
def true_at_size(fit, truth, path, size=10):
    return np.count_nonzero(truth.beta[model_of_each_size(path)[size - 1]])


@regsel.metric
def best_F1_on_path(fit, truth, path):
    k = np.count_nonzero(truth.beta)
    return max(
        2 * np.count_nonzero(truth.beta[model]) / (len(model) + k) for model in model_of_each_size(path)
    )


def model_of_each_size(path):
    """From size 1. The lasso has no such list, so its models are the first columns to enter."""
    if [len(fit.selected) for fit in path] == list(range(1, len(path) + 1)):
        return [fit.selected for fit in path]
    used = np.array([fit.slopes != 0 for fit in path])
    entry = np.where(used.any(axis=0), used.argmax(axis=0), len(path))
    # As in their code, a tie goes to the earlier column. The true columns come first, so that favours them.
    order = np.argsort(entry, kind="stable")
    return [order[:size] for size in range(1, len(order) + 1)]
