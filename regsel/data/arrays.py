"""The short way to a design, for arrays that need no cleaning: little more than their factorisation."""

from functools import lru_cache
from typing import Any

import numpy as np

from regsel.data.design import Design
from regsel.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from regsel.data.terms import Term, Variable, make_terms
from regsel.engines.problem import RANK_TOLERANCE, Terms, factorise


def plain_design(X: Any, y: Any) -> Design | None:
    """What `make_design` would give; or None, if that might have anything to say or do."""
    if type(X) is not np.ndarray or type(y) is not np.ndarray or X.ndim != 2 or y.shape != X.shape[:1]:
        return None
    n, m = X.shape
    if not (0 < m < n - 1 and m <= MAX_COLUMNS and n <= MAX_ROWS and n * m <= MAX_CELLS):
        return None
    if X.dtype.kind not in "fiub" or y.dtype.kind not in "fiub":
        return None
    data = np.concatenate((X, y[:, None]), axis=1, dtype=float)
    if not np.abs(data).max() < 1e100:  # false for NaN too
        return None
    factor = factorise(data)
    # A column's pivot is what it adds to those before: it must not be lost beside its spread or its offset.
    least = RANK_TOLERANCE * (np.abs(factor).sum(axis=1) + np.abs(data[0]) + 1e-80)
    if not (np.abs(factor.diagonal()) > least).all():
        return None
    return Design(data, None, factor, *_plain_terms(m), "y", np.arange(n), n, m)


@lru_cache(maxsize=64)
def _plain_terms(m: int) -> tuple[Terms, list[Term]]:
    variables = [Variable(f"x{j}", np.empty(0)) for j in range(1, m + 1)]
    return Terms.plain(m), make_terms(variables, split_factors=False, squares=False, interactions=False)
