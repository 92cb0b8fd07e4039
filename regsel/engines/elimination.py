"""Kernels for backward elimination among plain terms, straight from the triangle."""

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.core.compiling import cached_kernel
from regsel.core.tolerances import EXACT_FIT
from regsel.engines.basis import (
    CANCELLED,
    CARRIED,
    OVERLAP,
    PRICES,
    SLOPES,
    VARIANCES,
    admit,
    dot,
    extend_inverse,
    is_ample,
    rotate_out,
    skipping,
    solve,
    tie_margin,
)
from regsel.engines.lanes import (
    LANES,
    count_from,
    entry,
    greatest,
    if_less,
    larger,
    load,
    padded,
    spread,
    store,
)


@cached_kernel(error_model="numpy")
def has_full_rank(triangle: Floats) -> bool:
    """Whether no column of X is redundant, in any of these square triangles."""
    m = triangle.shape[1] - 1
    squares, order, inverse = np.empty(m), np.arange(m), np.empty((m, padded(m) + LANES))
    for problem in range(len(triangle)):
        columns, determinant = triangle[problem], 1.0
        for j in range(m):
            squares[j] = dot(columns[j], columns[j], min(padded(j + 1), m + 1))
            determinant *= columns[j, j] ** 2 / squares[j]
        if not is_ample(determinant, m):
            for j in range(m):
                if admit(inverse, j, columns[j], columns[j, j], squares, order) == np.inf:
                    return False
    return True


@entry
def backward_path(
    triangle: Floats, inverse: Floats, scratch: Floats, order: Ints, dropped: Ints, costs: Floats, rss: Floats
) -> None:
    """Drop the cheapest column until none is left, from full-rank square triangles.

    The triangle's own axes are the first basis, and no column comes back, so the basis is never formed.
    """
    m = dropped.shape[1]
    z, slopes, variances = scratch[OVERLAP], scratch[SLOPES], scratch[VARIANCES]
    carried, prices = scratch[CARRIED], scratch[PRICES]
    for problem in range(len(triangle)):
        for j in range(m):
            extend_inverse(inverse, j, triangle[problem, j], triangle[problem, j, j])
            z[j], order[j] = triangle[problem, m, j], j
        floor = EXACT_FIT * dot(triangle[problem, m], triangle[problem, m], m + 1)
        current = triangle[problem, m, m] ** 2
        kept = 0.0  # no variance has fallen below this share of its last fresh value
        for size in range(m, 0, -1):
            if kept < CANCELLED:
                solve(inverse, z, size, slopes, variances)
                kept = 1.0
            negated = spread(-np.inf)
            for at in range(0, size, LANES):
                b = load(slopes, at)
                price = if_less(count_from(at), size, b * b / load(variances, at), np.inf)
                store(prices, at, price)
                negated = larger(negated, 0.0 - price)
            least = -greatest(negated)
            limit = max((np.sqrt(least) + tie_margin(current, floor)) ** 2, floor - current, least)
            last_tied = spread(0.0)
            for at in range(0, size, LANES):
                last_tied = if_less(limit, load(prices, at), last_tied, count_from(at))
            position = min(int(greatest(last_tied)), size - 1)
            dropped[problem, m - size], rss[problem, m - size] = order[position], max(current, floor)
            rotate_out(position, size, inverse, z, inverse, np.int64(0), order, carried)
            lost = z[size - 1]
            costs[problem, m - size] = max(lost**2 - max(floor - current, 0.0), 0.0)
            current += lost**2
            share = spread(0.0)
            for at in range(0, size - 1, LANES):
                gone, variance = load(carried, at), skipping(variances, at, position)
                share = larger(share, if_less(count_from(at), size - 1, gone * gone / variance, 0.0))
                store(slopes, at, skipping(slopes, at, position) - gone * lost)
                store(variances, at, variance - gone * gone)
            kept *= 1 - greatest(share)
