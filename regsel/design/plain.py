"""The short way to a design, for arrays that need no cleaning.

A small search takes tens of microseconds, and so would NumPy's many calls in `make_triangle`. Two kernels do
the same arithmetic, and give way to the general code wherever the data are not plainly well-conditioned.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.compiling import cached_kernel
from regsel.core.terms import Terms
from regsel.core.tolerances import LEAST_EIGENVALUE, RANK_TOLERANCE
from regsel.core.triangle import make_triangle
from regsel.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from regsel.data.options import ReadOptions
from regsel.design.design import Design
from regsel.design.encoder import Encoder
from regsel.design.recipes import Variable, make_terms

_WIDEST = 100  # beyond it LAPACK is the faster


def plain_design(X: Any, y: Any, intercept: bool = True) -> Design | None:
    """What `make_design` would give; or None, if that might have anything to say or do."""
    if type(X) is not np.ndarray or type(y) is not np.ndarray or X.ndim != 2 or y.shape != X.shape[:1]:
        return None
    if not intercept:
        return None
    n, m = X.shape
    if not (0 < m < n - 1 and m <= MAX_COLUMNS and n <= MAX_ROWS and n * m <= MAX_CELLS):
        return None
    if X.dtype.kind not in "fiub" or y.dtype.kind not in "fiub":
        return None
    data = np.empty((n, m + 1))
    data[:, :m], data[:, m] = X, y
    centred = np.empty((n, m + 1))
    if not _centre(data, centred):
        return None
    if m > _WIDEST or not _cholesky(triangle := centred.T @ centred):
        del centred
        triangle = make_triangle(data)
        if not (abs(triangle.diagonal()) > RANK_TOLERANCE * np.linalg.norm(triangle, axis=1)).all():
            return None
    return Design(data, None, triangle, *_plain_terms(m), "y", np.arange(n), n)


@lru_cache(maxsize=64)
def _plain_terms(m: int) -> tuple[Terms, Encoder]:
    variables = [Variable(f"x{j}", np.empty(0)) for j in range(1, m + 1)]
    return Terms.plain(m), Encoder(make_terms(variables, False, False, False, True), {}, ReadOptions(), m)


@cached_kernel()
def _centre(data: Floats, centred: Floats) -> bool:
    """Fill `centred`. Returns whether every column is finite, of moderate size, and clearly not constant."""
    n, width = data.shape
    first, mean, spread = data[0].copy(), np.zeros(width), np.zeros(width)
    for i in range(n):
        for j in range(width):
            offset = data[i, j] - first[j]
            mean[j] += offset
            spread[j] += abs(offset)
    for j in range(width):
        mean[j] /= n
        size = abs(first[j]) + spread[j]
        if not (1e-90 * n < size < 1e100 and spread[j] > 1e-13 * n * abs(first[j])):
            return False
    for i in range(n):
        for j in range(width):
            centred[i, j] = data[i, j] - first[j] - mean[j]
    return True


@cached_kernel(fastmath={"reassoc", "contract"})
def _cholesky(gram: Floats) -> bool:
    """Replace `gram` with its triangle, if it has one with its diagonal lowered, as `make_triangle` does."""
    width = len(gram)
    lowered = gram.copy()
    for i in range(width):
        lowered[i, i] *= 1 - LEAST_EIGENVALUE
    for j in range(width):
        pivot = lowered_pivot = 1.0
        for i in range(j, width):
            rest, lowered_rest = gram[i, j], lowered[i, j]
            for k in range(j):
                rest -= gram[i, k] * gram[j, k]
                lowered_rest -= lowered[i, k] * lowered[j, k]
            if i == j:
                if lowered_rest <= 0:
                    return False
                pivot, lowered_pivot = rest**-0.5, lowered_rest**-0.5
            else:
                gram[j, i] = 0
            gram[i, j], lowered[i, j] = rest * pivot, lowered_rest * lowered_pivot
    return True
