"""Kernels that add and drop a model's columns by orthogonal updates, so the condition number is not squared.

A model of a columns is held as an orthonormal `basis` q_0 .. q_(a-1) of their span, with

    q_k = Σ_(i ≤ k) inverse[k, i] x_order[i],    z_k = q_k · y,    residual = y − Σ z_k q_k.

So the slopes are b = inverse' z, the inverse Gram matrix is W = inverse' inverse, and dropping
column i costs b_i² / W_ii. A column enters by Gram-Schmidt and leaves by Givens rotations.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from regsel.engines.problem import EXACT_FIT, RANK_TOLERANCE, STEP_TOLERANCE, Floats, Ints, Mask

kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")

# A running difference that falls below this share of its start has lost digits, and is computed afresh.
_CANCELLED = 1e-3


class State(NamedTuple):
    """The models of a batch. The first axis of each array is the problem."""

    basis: Floats
    inverse: Floats
    z: Floats
    order: Ints  # the column at each position; a term's columns stay adjacent
    residual: Floats
    size: Ints
    active: Mask
    rss: Floats
    floor: Floats  # the RSS of an exact fit


@kernel
def add_terms(state: State, factor: Floats, starts: Ints, most: int, wanted: Ints) -> None:
    """Add the terms in each row of `wanted`, but for -1 and those that cannot enter."""
    overlap = np.empty(state.z.shape[1])
    for problem in range(len(wanted)):
        basis, residual, size = state.basis[problem], state.residual[problem], state.size[problem]
        for term in wanted[problem]:
            if term < 0 or state.active[problem, term]:
                continue
            first, width = starts[term], starts[term + 1] - starts[term]
            if size + width > most:
                continue
            if not _stage(factor[problem], first, width, basis, state.inverse[problem], size, overlap):
                continue
            for k in range(size, size + width):
                state.z[problem, k] = _dot(basis[k], residual, len(residual))
                _subtract(residual, state.z[problem, k], basis[k], len(residual))
                state.order[problem, k] = first + k - size
            size += width
            state.active[problem, term] = True
        state.size[problem] = size
        state.rss[problem] = max(_dot(residual, residual, len(residual)), state.floor[problem])


@kernel
def drop_terms(state: State, owner: Ints, unwanted: Mask) -> None:
    """Drop the marked terms. `owner` gives each column's term."""
    carried = np.empty(state.z.shape[1])
    for problem in range(len(unwanted)):
        order, residual, basis = state.order[problem], state.residual[problem], state.basis[problem]
        size = state.size[problem]
        for position in range(size - 1, -1, -1):
            term = owner[order[position]]
            if unwanted[problem, term]:
                _remove(position, size, state.inverse[problem], state.z[problem], basis, order, carried)
                size -= 1
                _subtract(residual, -state.z[problem, size], basis[size], len(residual))
                state.active[problem, term] = False
        state.size[problem] = size
        state.rss[problem] = max(_dot(residual, residual, len(residual)), state.floor[problem])


@kernel
def drop_costs(state: State, owner: Ints, widths: Ints, costs: Floats) -> None:
    """Write the cost of dropping each active term: the squared length of z in the span of its `inverse`."""
    room = state.z.shape[1]
    slopes, variances, overlap = np.empty(room), np.empty(room), np.empty(room)
    span = np.empty((widths.max(), room))
    for problem in range(len(costs)):
        inverse, z, size = state.inverse[problem], state.z[problem], state.size[problem]
        _solve(inverse, z, size, slopes, variances)
        floor, residual = state.floor[problem], state.residual[problem]
        hidden = floor - _dot(residual, residual, len(residual)) if state.rss[problem] == floor else 0.0
        position = 0
        while position < size:
            term = owner[state.order[problem, position]]
            cost = slopes[position] ** 2 / variances[position]
            if widths[term] > 1:
                cost = 0.0
                for i in range(widths[term]):
                    for k in range(room):
                        span[i, k] = inverse[k, position + i] if position + i <= k < size else 0.0
                    _orthonormalise(span, i, size, overlap)
                    cost += _dot(span[i], z, size) ** 2
            costs[problem, term] = max(cost - hidden, 0.0)
            position += widths[term]


@kernel
def add_gains(
    state: State, factor: Floats, starts: Ints, most: int, inside: Floats, counted: Ints, gains: Floats
) -> None:
    """Write the gain from each term that can enter: the squared length of the residual in its new span.

    `inside` is each column's squared length along the first `counted` basis vectors, kept between calls.
    """
    overlap = np.empty(state.z.shape[1])
    for problem in range(len(gains)):
        basis, residual, size = state.basis[problem], state.residual[problem], state.size[problem]
        for term in range(len(starts) - 1):
            first, width = starts[term], starts[term + 1] - starts[term]
            if state.active[problem, term] or size + width > most:
                continue
            column, height = factor[problem, first], min(first + 1, len(residual))
            if counted[problem] == 0:
                inside[problem, term] = 0.0
            for k in range(counted[problem], size):
                inside[problem, term] += _dot(column, basis[k], height) ** 2
            whole = _dot(column, column, height)
            outside = whole - inside[problem, term]
            if width == 1 and outside > _CANCELLED * whole:
                gain = _dot(column, residual, height) ** 2 / outside
            elif _stage(factor[problem], first, width, basis, state.inverse[problem], size, overlap):
                gain = 0.0
                for k in range(size, size + width):
                    gain += _dot(basis[k], residual, len(residual)) ** 2
            else:
                continue
            gains[problem, term] = min(gain, state.rss[problem] - state.floor[problem])
        counted[problem] = size


@kernel
def coefficients(state: State, slopes: Floats, variances: Floats) -> None:
    """Write each active column's slope, and its diagonal entry of the inverse Gram matrix."""
    b, w = np.empty(state.z.shape[1]), np.empty(state.z.shape[1])
    for problem in range(len(slopes)):
        _solve(state.inverse[problem], state.z[problem], state.size[problem], b, w)
        for position in range(state.size[problem]):
            slopes[problem, state.order[problem, position]] = b[position]
            variances[problem, state.order[problem, position]] = w[position]


@kernel
def has_full_rank(factor: Floats) -> bool:
    """Whether no column of X is redundant, in any of these square factors."""
    for problem in range(len(factor)):
        for j in range(factor.shape[1] - 1):
            column = factor[problem, j]
            if column[j] ** 2 <= RANK_TOLERANCE**2 * _dot(column, column, j + 1):
                return False
    return True


@kernel
def backward_path(factor: Floats, dropped: Ints, costs: Floats, rss: Floats) -> None:
    """Drop the cheapest column until none is left, from full-rank square factors.

    The factor's own axes are the first basis, and no column comes back, so the basis is never formed.
    """
    m = dropped.shape[1]
    inverse, no_basis, order = np.empty((m, m)), np.empty((m, 0)), np.empty(m, np.int64)
    z, slopes, variances, carried = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    prices = np.empty(m)
    for problem in range(len(factor)):
        for j in range(m):
            _extend_inverse(inverse, j, factor[problem, j], factor[problem, j, j])
            z[j], order[j] = factor[problem, m, j], j
        floor = EXACT_FIT * _dot(factor[problem, m], factor[problem, m], m + 1)
        current = factor[problem, m, m] ** 2
        kept = 0.0  # no variance has fallen below this share of its last fresh value
        for size in range(m, 0, -1):
            if kept < _CANCELLED:
                _solve(inverse, z, size, slopes, variances)
                kept = 1.0
            for i in range(size):
                prices[i] = slopes[i] ** 2 / variances[i]
            least = prices[0]
            for i in range(size):
                least = min(least, prices[i])
            limit = max((np.sqrt(least) + STEP_TOLERANCE * np.sqrt(current)) ** 2, floor - current, least)
            position = size - 1
            while position > 0 and prices[position] > limit:
                position -= 1
            dropped[problem, m - size], rss[problem, m - size] = order[position], max(current, floor)
            _remove(position, size, inverse, z, no_basis, order, carried)
            lost = z[size - 1]
            costs[problem, m - size] = max(lost**2 - max(floor - current, 0.0), 0.0)
            current += lost**2
            for i in range(position, size - 1):
                slopes[i], variances[i] = slopes[i + 1], variances[i + 1]
            share = 0.0
            for i in range(size - 1):
                share = max(share, carried[i] ** 2 / variances[i])
                slopes[i] -= carried[i] * lost
                variances[i] -= carried[i] ** 2
            kept *= 1 - share


@kernel
def _stage(
    factor: Floats, first: int, width: int, basis: Floats, inverse: Floats, size: int, overlap: Floats
) -> bool:
    """Extend `basis` and `inverse` by a term's columns, past `size`. False if one of them is redundant."""
    for k in range(size, size + width):
        column = first + k - size
        for i in range(basis.shape[1]):
            basis[k, i] = factor[column, i]
        length = _orthonormalise(basis, k, basis.shape[1], overlap)
        if length**2 <= RANK_TOLERANCE**2 * (length**2 + _dot(overlap, overlap, k)):
            return False
        _extend_inverse(inverse, k, overlap, length)
    return True


@kernel
def _orthonormalise(basis: Floats, row: int, height: int, overlap: Floats) -> float:
    """Make basis[row] a unit vector orthogonal to the rows above. Gives its length outside their span."""
    vector = basis[row]
    for k in range(row):
        overlap[k] = _dot(vector, basis[k], height)
    for k in range(row):
        _subtract(vector, overlap[k], basis[k], height)
    squared = _dot(vector, vector, height)
    if squared < _dot(overlap, overlap, row):  # most of it cancelled; a second pass is always enough
        for k in range(row):
            left = _dot(vector, basis[k], height)
            _subtract(vector, left, basis[k], height)
            overlap[k] += left
        squared = _dot(vector, vector, height)
    length = np.sqrt(squared)
    shrink = 1 / length
    for i in range(height):
        vector[i] *= shrink
    return length


@kernel
def _extend_inverse(inverse: Floats, row: int, overlap: Floats, length: float) -> None:
    """The row for a column that equals Σ overlap[k] q_k + length q_row."""
    new, shrink = inverse[row], 1 / length
    for i in range(row):
        new[i] = 0.0
    for k in range(row):
        _subtract(new, overlap[k] * shrink, inverse[k], k + 1)
    new[row] = shrink


@kernel
def _remove(
    position: int, size: int, inverse: Floats, z: Floats, basis: Floats, order: Ints, carried: Floats
) -> None:
    """Rotate the basis until only its last vector involves the column at `position`, and close the gap.

    That vector ends in basis[size - 1] and z[size - 1], and its row of `inverse` in `carried`.
    """
    for i in range(position):
        carried[i] = inverse[position, i]
    pivot = inverse[position, position]
    squared = pivot**2
    for k in range(position + 1, size):
        squared += inverse[k, position] ** 2
        length = np.sqrt(squared)
        cos, sin, pivot = pivot / length, inverse[k, position] / length, length
        carried[k - 1] = 0.0
        above, row = inverse[k - 1], inverse[k]
        _rotate(above, row, carried, cos, sin, position)
        _rotate(above[position:], row[position + 1 :], carried[position:], cos, sin, k - position)
        for i in range(basis.shape[1]):
            u, v = basis[k - 1, i], basis[k, i]
            basis[k - 1, i], basis[k, i] = cos * v - sin * u, cos * u + sin * v
        z[k - 1], z[k] = cos * z[k] - sin * z[k - 1], cos * z[k - 1] + sin * z[k]
        order[k - 1] = order[k]


@kernel
def _rotate(out: Floats, row: Floats, carried: Floats, cos: float, sin: float, count: int) -> None:
    for i in range(count):
        u, v = carried[i], row[i]
        out[i], carried[i] = cos * v - sin * u, cos * u + sin * v


@kernel
def _solve(inverse: Floats, z: Floats, size: int, slopes: Floats, variances: Floats) -> None:
    for k in range(size):
        slopes[k] = variances[k] = 0.0
        for i in range(k + 1):
            slopes[i] += inverse[k, i] * z[k]
            variances[i] += inverse[k, i] ** 2


@kernel
def _dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@kernel
def _subtract(target: Floats, weight: float, source: Floats, count: int) -> None:
    for i in range(count):
        target[i] -= weight * source[i]
