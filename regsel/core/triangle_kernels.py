"""The loops under `core.triangle`. On a small table, NumPy's calls would cost more than the arithmetic."""

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.compiling import cached_kernel
from regsel.core.tolerances import LEAST_EIGENVALUE


@cached_kernel()
def centre(stack: Floats, weights: Floats | None, intercept: bool) -> Floats:
    """Centre each table in place, and scale its rows by their weights' roots. Returns the means."""
    count, n, width = stack.shape
    means = np.zeros((count, width))
    for p in range(count):
        # Subtracting a row first makes a constant column exactly zero, and loses no digits to an offset.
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
                means[p, j] = first[j] + offset[j]
        for i in range(n):
            root = 1.0 if weights is None else np.sqrt(weights[p, i])
            for j in range(width):
                table[i, j] = (table[i, j] - first[j] - offset[j]) * root
    return means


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
