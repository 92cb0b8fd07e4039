"""The short way to a design, for arrays that need no cleaning.

A small search takes tens of microseconds, and `make_design` looks at each column for longer than that.
"""

from functools import lru_cache

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.compiling import cached_kernel
from regsel.core.terms import Terms
from regsel.core.triangle import centred, cholesky_triangle, qr_triangle
from regsel.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from regsel.data.options import ReadOptions
from regsel.design.design import LEAST_ROWS, Design
from regsel.design.encoder import Encoder
from regsel.design.expansion import plain_term
from regsel.design.redundancy import has_full_rank, twins
from regsel.design.response import has_two_values


def plain_design(X: object, y: object, intercept: bool = True) -> Design | None:
    """What `make_design` would give; or None, if that might have anything to say or do."""
    if type(X) is not np.ndarray or type(y) is not np.ndarray or X.ndim != 2 or y.shape != X.shape[:1]:
        return None
    n, m = X.shape
    if not (0 < m <= MAX_COLUMNS and LEAST_ROWS <= n <= MAX_ROWS and n * m <= MAX_CELLS):
        return None
    if X.dtype.kind not in "fiub" or y.dtype.kind not in "fiub":
        return None
    data = np.empty((n, m + 1))
    data[:, :m], data[:, m] = X, y
    if not _all_vary(data) or has_two_values(y):
        return None
    if m >= n:
        triangle = None
        if twins(centred(data, None, intercept).T[:-1]):
            return None
    elif (triangle := cholesky_triangle(data, None, intercept)) is None:
        triangle = qr_triangle(data, None, intercept)
        if not has_full_rank(triangle[:-1]):
            return None
    return Design(data, None, triangle, *_plain_terms(m, intercept), "y", np.arange(n), n)


@lru_cache(maxsize=64)
def _plain_terms(m: int, intercept: bool) -> tuple[Terms, Encoder]:
    terms = [plain_term(f"x{j}") for j in range(1, m + 1)]
    return Terms.plain(m, intercept), Encoder(terms, {}, ReadOptions(), m, response="y")


@cached_kernel()
def _all_vary(data: Floats) -> bool:
    """Whether every column is finite, of moderate size, and clearly not constant."""
    n, width = data.shape
    first, spread = data[0].copy(), np.zeros(width)
    for i in range(n):
        for j in range(width):
            spread[j] += abs(data[i, j] - first[j])
    for j in range(width):
        size = abs(first[j]) + spread[j]
        if not (1e-90 * n < size < 1e100 and spread[j] > 1e-13 * n * abs(first[j])):
            return False
    return True
