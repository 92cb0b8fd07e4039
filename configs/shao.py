"""Shao's two ways to cross-validate every subset, as an example of a plugin.

A method takes X and y, and returns the columns that it selects. Its keyword arguments are options that a
config can set. One named `rng` is given the trial's own generator, so that a run repeats.
"""

from itertools import product

import numpy as np

import regsel


@regsel.method
def loocv(X, y):
    """Of all subsets, the least leave-one-out error."""
    return best_on(np.eye(len(y), dtype=bool), X, y)


@regsel.method
def mccv(X, y, rng, held_out=25, splits=80):
    """Of all subsets, the least error on the held-out rows of random splits."""
    first_rows = np.arange(len(y)) < held_out
    return best_on(rng.permuted(np.tile(first_rows, (splits, 1)), axis=1), X, y)


def best_on(held, X, y):
    """The subset, as a mask, that best predicts the rows held out. `held` has a row for each split."""
    columns = np.column_stack([np.ones(len(y)), X])
    subsets = np.array([(True, *used) for used in product([False, True], repeat=X.shape[1])])
    training = columns.T * ~held[:, None]
    # The normal equations of each subset in each split. Those of an unused column say that its slope is 0.
    pairs = subsets[:, None, :, None] & subsets[:, None, None, :]
    left = np.where(pairs, training @ columns, np.eye(columns.shape[1]))
    right = subsets[:, None] * (training @ y)
    predictions = np.linalg.solve(left, right[..., None])[..., 0] @ columns.T
    errors = ((y - predictions) ** 2 * held).sum(axis=(1, 2))
    return subsets[errors.argmin(), 1:]
