"""The loops under `core.triangle`. On a small table, NumPy's calls would cost more than the arithmetic."""

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.compiling import cached_kernel
from regsel.core.tolerances import LEAST_EIGENVALUE

_TILE = 64  # columns


@cached_kernel()
def centre(stack: Floats, weights: Floats | None, intercept: bool) -> Floats:
    """Centre each table in place, and scale its rows by their weights' roots. Returns the means."""
    count, n, width = stack.shape
    means = np.zeros((count, width))
    for p in range(count):
        table = stack[p]
        first, offset = _means(stack, weights, p, intercept)
        for j in range(width):
            means[p, j] = first[j] + offset[j]
        for i in range(n):
            root = 1.0 if weights is None else np.sqrt(weights[p, i])
            for j in range(width):
                table[i, j] = (table[i, j] - first[j] - offset[j]) * root
    return means


@cached_kernel()
def centre_transposed(stack: Floats, weights: Floats | None, intercept: bool, columns: Floats) -> None:
    """Write what `centre` would, transposed. Eight rows at a time fill a line of the cache."""
    count, n, width = stack.shape
    roots = np.ones(n)
    for p in range(count):
        first, offset = _means(stack, weights, p, intercept)
        if weights is not None:
            for i in range(n):
                roots[i] = np.sqrt(weights[p, i])
        for left in range(0, width, _TILE):
            for top in range(0, n - 7, 8):
                for j in range(left, min(left + _TILE, width)):
                    origin, rest = first[j], offset[j]
                    for i in range(8):
                        row = np.uint64(top + i)
                        columns[p, j, row] = (stack[p, row, j] - origin - rest) * roots[row]
            for i in range(n - n % 8, n):
                for j in range(left, min(left + _TILE, width)):
                    columns[p, j, i] = (stack[p, i, j] - first[j] - offset[j]) * roots[i]


@cached_kernel()
def _means(stack: Floats, weights: Floats | None, p: int, intercept: bool) -> tuple[Floats, Floats]:
    """One table's means, in two parts: its first row, and the mean of the rest.

    Subtracting a row first makes a constant column exactly zero, and loses no digits to an offset.
    """
    _, n, width = stack.shape
    table, first, offset, total = stack[p], np.zeros(width), np.zeros(width), 0.0
    if intercept:
        for j in range(width):
            first[j] = table[0, j]
        for i in range(n):
            weight = 1.0 if weights is None else weights[p, i]
            total += weight
            for j in range(width):
                offset[j] += weight * (table[i, j] - first[j])
    if total > 0:
        for j in range(width):
            offset[j] /= total
    return first, offset


@cached_kernel(fastmath={"reassoc", "contract"})
def cholesky(grams: Floats) -> bool:
    """Replace each matrix with its triangle. Returns False if one has none with its diagonal lowered."""
    width = grams.shape[1]
    for p in range(len(grams)):
        gram, lowered = grams[p], grams[p].copy()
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
                    if not lowered_rest > 0:
                        return False
                    pivot, lowered_pivot = rest**-0.5, lowered_rest**-0.5
                else:
                    gram[j, i] = 0
                gram[i, j], lowered[i, j] = rest * pivot, lowered_rest * lowered_pivot
    return True
