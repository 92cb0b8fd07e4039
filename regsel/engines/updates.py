"""Kernels that add and drop a model's columns by orthogonal updates, so the condition number is not squared.

A model of a columns is held as an orthonormal `basis` q_0 .. q_(a-1) of their span, with

    q_k = Σ_(i ≤ k) inverse[k, i] x_order[i],    z_k = q_k · y,    residual = y − Σ z_k q_k.

So the slopes are b = inverse' z, the inverse Gram matrix is W = inverse' inverse, and dropping
column i costs b_i² / W_ii. A column enters by Gram-Schmidt and leaves by Givens rotations.
Vectors are padded with zeros to whole lanes, and the rows of `inverse` by one lane more.
"""

from typing import Any, NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.tolerances import EXACT_FIT, RANK_TOLERANCE, STEP_TOLERANCE
from regsel.engines.lanes import (
    LANES,
    count_from,
    entry,
    greatest,
    if_less,
    inlined,
    item,
    kernel,
    larger,
    load,
    padded,
    spread,
    store,
    total,
)

# A running difference that falls below this share of its start has lost digits, and is computed afresh.
_CANCELLED = 1e-3
_OVERLAP, _CARRIED, _SLOPES, _VARIANCES, _PRICES, SPAN = range(6)  # the rows of `scratch`


class State(NamedTuple):
    """The models of a batch. The first axis of each array but `scratch` is the problem."""

    basis: Floats
    inverse: Floats
    z: Floats
    order: Ints  # the column at each position; a term's columns stay adjacent
    residual: Floats
    size: Ints
    active: Mask
    rss: Floats
    floor: Floats  # the RSS of an exact fit
    scratch: Floats


@entry
def add_terms(state: State, triangle: Floats, starts: Ints, most: int, wanted: Ints) -> None:
    """Add the terms in each row of `wanted`, but for -1 and those that cannot enter."""
    for problem in range(len(wanted)):
        basis, residual, size = state.basis[problem], state.residual[problem], state.size[problem]
        for place in range(wanted.shape[1]):
            term = wanted[problem, place]
            if term < 0 or state.active[problem, term]:
                continue
            first, width = starts[term], starts[term + 1] - starts[term]
            if size + width > most:
                continue
            if not _stage(
                triangle[problem], first, width, basis, state.inverse[problem], size, state.scratch
            ):
                continue
            for k in range(size, size + width):
                state.z[problem, k] = _dot(basis[k], residual, len(residual))
                _subtract(residual, state.z[problem, k], basis[k], len(residual))
                state.order[problem, k] = first + k - size
            size += width
            state.active[problem, term] = True
        state.size[problem] = size
        state.rss[problem] = max(_dot(residual, residual, len(residual)), state.floor[problem])


@entry
def drop_terms(state: State, owner: Ints, unwanted: Mask, counted: Ints) -> None:
    """Drop the marked terms. `owner` gives each column's term; `counted` is that of `add_gains`."""
    carried = state.scratch[_CARRIED]
    for problem in range(len(unwanted)):
        order, residual, basis = state.order[problem], state.residual[problem], state.basis[problem]
        size = state.size[problem]
        for position in range(size - 1, -1, -1):
            term = owner[order[position]]
            if unwanted[problem, term]:
                inverse, z = state.inverse[problem], state.z[problem]
                _remove(position, size, inverse, z, basis, len(residual), order, carried)
                size -= 1
                _subtract(residual, -z[size], basis[size], len(residual))
                state.active[problem, term], counted[problem] = False, 0
        state.size[problem] = size
        state.rss[problem] = max(_dot(residual, residual, len(residual)), state.floor[problem])


@entry
def drop_costs(state: State, owner: Ints, widths: Ints, costs: Floats) -> None:
    """Write the cost of dropping each active term: the squared length of z in the span of its `inverse`."""
    slopes, variances, span = state.scratch[_SLOPES], state.scratch[_VARIANCES], state.scratch[SPAN:]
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
                    for k in range(padded(size)):
                        span[i, k] = inverse[k, position + i] if position + i <= k < size else 0.0
                    _orthonormalise(span, i, padded(size), state.scratch[_OVERLAP])
                    cost += _dot(span[i], z, size) ** 2
            costs[problem, term] = max(cost - hidden, 0.0)
            position += widths[term]


@entry
def add_gains(
    state: State, triangle: Floats, starts: Ints, most: int, inside: Floats, counted: Ints, gains: Floats
) -> None:
    """Write the gain from each term that can enter: the squared length of the residual in its new span.

    `inside` is each column's squared length along the first `counted` basis vectors, kept between calls.
    """
    for problem in range(len(gains)):
        basis, residual, size = state.basis[problem], state.residual[problem], state.size[problem]
        for term in range(len(starts) - 1):
            first, width = starts[term], starts[term + 1] - starts[term]
            if state.active[problem, term] or size + width > most:
                continue
            column, height = triangle[problem, first], min(padded(first + 1), triangle.shape[2])
            if counted[problem] == 0:
                inside[problem, term] = 0.0
            for k in range(counted[problem], size):
                inside[problem, term] += _dot(column, basis[k], height) ** 2
            whole = _dot(column, column, height)
            outside = whole - inside[problem, term]
            if width == 1 and outside > _CANCELLED * whole:
                gain = _dot(column, residual, height) ** 2 / outside
            elif _stage(triangle[problem], first, width, basis, state.inverse[problem], size, state.scratch):
                gain = 0.0
                for k in range(size, size + width):
                    gain += _dot(basis[k], residual, len(residual)) ** 2
            else:
                continue
            gains[problem, term] = min(gain, state.rss[problem] - state.floor[problem])
        counted[problem] = size


@entry
def add_while(
    state: State,
    triangle: Floats,
    starts: Ints,
    most: int,
    inside: Floats,
    counted: Ints,
    needed: Floats,
    gains: Floats,
    wanted: Ints,
) -> bool:
    """`WorkingModels.add_while`, for terms of one column. False if it stopped because the state is full."""
    while True:
        for problem in range(len(gains)):
            if state.size[problem] == state.z.shape[1] < most:
                return False
            for term in range(gains.shape[1]):
                gains[problem, term] = -np.inf
        add_gains(state, triangle, starts, most, inside, counted, gains)
        moved = False
        for problem in range(len(gains)):
            best, rss, term = 0.0, state.rss[problem], 0
            for gain in gains[problem]:
                best = max(best, gain)
            wanted[problem, 0] = -1
            if best > 0 and best > needed[state.size[problem] + 1] * (rss - best):
                tied = min(max(np.sqrt(best) - STEP_TOLERANCE * np.sqrt(rss), 0.0) ** 2, best)
                while gains[problem, term] < tied:
                    term += 1
                wanted[problem, 0], moved = term, True
        if not moved:
            return True
        add_terms(state, triangle, starts, most, wanted)


@entry
def coefficients(state: State, slopes: Floats, variances: Floats) -> None:
    """Write each active column's slope, and its diagonal entry of the inverse Gram matrix."""
    b, w = state.scratch[_SLOPES], state.scratch[_VARIANCES]
    for problem in range(len(slopes)):
        _solve(state.inverse[problem], state.z[problem], state.size[problem], b, w)
        for position in range(state.size[problem]):
            slopes[problem, state.order[problem, position]] = b[position]
            variances[problem, state.order[problem, position]] = w[position]


@entry
def has_full_rank(triangle: Floats) -> bool:
    """Whether no column of X is redundant, in any of these square factors."""
    for problem in range(len(triangle)):
        for j in range(triangle.shape[1] - 1):
            column = triangle[problem, j]
            if column[j] ** 2 <= RANK_TOLERANCE**2 * _dot(column, column, min(padded(j + 1), len(column))):
                return False
    return True


@entry
def backward_path(
    triangle: Floats, inverse: Floats, scratch: Floats, order: Ints, dropped: Ints, costs: Floats, rss: Floats
) -> None:
    """Drop the cheapest column until none is left, from full-rank square factors.

    The factor's own axes are the first basis, and no column comes back, so the basis is never formed.
    """
    m = dropped.shape[1]
    z, slopes, variances = scratch[_OVERLAP], scratch[_SLOPES], scratch[_VARIANCES]
    carried, prices = scratch[_CARRIED], scratch[_PRICES]
    for problem in range(len(triangle)):
        for j in range(m):
            _extend_inverse(inverse, j, triangle[problem, j], triangle[problem, j, j])
            z[j], order[j] = triangle[problem, m, j], j
        floor = EXACT_FIT * _dot(triangle[problem, m], triangle[problem, m], m + 1)
        current = triangle[problem, m, m] ** 2
        kept = 0.0  # no variance has fallen below this share of its last fresh value
        for size in range(m, 0, -1):
            if kept < _CANCELLED:
                _solve(inverse, z, size, slopes, variances)
                kept = 1.0
            negated = spread(-np.inf)
            for at in range(0, size, LANES):
                b = load(slopes, at)
                price = if_less(count_from(at), size, b * b / load(variances, at), np.inf)
                store(prices, at, price)
                negated = larger(negated, 0.0 - price)
            least = -greatest(negated)
            limit = max((np.sqrt(least) + STEP_TOLERANCE * np.sqrt(current)) ** 2, floor - current, least)
            last_tied = spread(0.0)
            for at in range(0, size, LANES):
                last_tied = if_less(limit, load(prices, at), last_tied, count_from(at))
            position = min(int(greatest(last_tied)), size - 1)
            dropped[problem, m - size], rss[problem, m - size] = order[position], max(current, floor)
            _remove(position, size, inverse, z, inverse, np.int64(0), order, carried)
            lost = z[size - 1]
            costs[problem, m - size] = max(lost**2 - max(floor - current, 0.0), 0.0)
            current += lost**2
            share = spread(0.0)
            for at in range(0, size - 1, LANES):
                gone, variance = load(carried, at), _skipping(variances, at, position)
                share = larger(share, if_less(count_from(at), size - 1, gone * gone / variance, 0.0))
                store(slopes, at, _skipping(slopes, at, position) - gone * lost)
                store(variances, at, variance - gone * gone)
            kept *= 1 - greatest(share)


@kernel
def _stage(
    triangle: Floats, first: int, width: int, basis: Floats, inverse: Floats, size: int, scratch: Floats
) -> bool:
    """Extend `basis` and `inverse` by a term's columns, past `size`. False if one of them is redundant."""
    overlap, height = scratch[_OVERLAP], triangle.shape[1]
    for k in range(size, size + width):
        column, vector = triangle[first + k - size], basis[k]
        store(vector, len(vector) - LANES, 0.0)
        for at in range(0, height - LANES + 1, LANES):
            store(vector, at, load(column, at))
        for i in range(height & -LANES, height):
            vector[i] = item(column, i)
        length = _orthonormalise(basis, k, len(vector), overlap)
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
    squares = spread(0.0)
    for at in range(0, height, LANES):
        rest = load(vector, at)
        for k in range(row):
            rest -= item(overlap, k) * load(basis, k * basis.shape[1] + at)
        store(vector, at, rest)
        squares += rest * rest
    squared = total(squares)
    if squared < _dot(overlap, overlap, row):  # most of it cancelled; a second pass is always enough
        for k in range(row):
            left = _dot(vector, basis[k], height)
            _subtract(vector, left, basis[k], height)
            overlap[k] += left
        squared = _dot(vector, vector, height)
    length = np.sqrt(squared)
    for at in range(0, height, LANES):
        store(vector, at, load(vector, at) * (1 / length))
    return length


@inlined
def _extend_inverse(inverse: Floats, row: int, overlap: Floats, length: float) -> None:
    """The row for a column that equals Σ overlap[k] q_k + length q_row."""
    new, stride = inverse[row], inverse.shape[1]
    for at in range(0, padded(row) + LANES, 2 * LANES):  # two sums at once hide each other's latency
        low = high = spread(0.0)
        for k in range(at, row):
            low -= item(overlap, k) * load(inverse, k * stride + at)
            if k >= at + LANES:
                high -= item(overlap, k) * load(inverse, k * stride + at + LANES)
        store(new, at, low * (1 / length))
        if at + LANES < stride:
            store(new, at + LANES, high * (1 / length))
    new[row] = 1 / length


@inlined
def _remove(
    position: int,
    size: int,
    inverse: Floats,
    z: Floats,
    basis: Floats,
    height: int,
    order: Ints,
    carried: Floats,
) -> None:
    """Rotate the basis until only its last vector involves the column at `position`, and close the gap.

    That vector ends in basis[size - 1] and z[size - 1], and its row of `inverse` in `carried`.
    """
    for at in range(0, size, LANES):
        store(carried, at, if_less(count_from(at), position, load(inverse[position], at), 0.0))
    pivot = inverse[position, position]
    squared, last = pivot**2, z[position]
    for k in range(position + 1, size):
        above, row = inverse[k - 1], inverse[k]
        squared += item(row, position) ** 2
        length = np.sqrt(squared)
        cos, sin, pivot = pivot / length, item(row, position) / length, length
        for at in range(0, k, LANES):
            u, v = load(carried, at), _skipping(row, at, position)
            store(above, at, cos * v - sin * u)
            store(carried, at, cos * u + sin * v)
        for at in range(0, height, LANES):
            u, v = load(basis[k - 1], at), load(basis[k], at)
            store(basis[k - 1], at, cos * v - sin * u)
            store(basis[k], at, cos * u + sin * v)
        z[k - 1], last = cos * item(z, k) - sin * last, cos * last + sin * item(z, k)
        order[k - 1] = order[k]
    z[size - 1] = last


@inlined
def _skipping(vector: Floats, at: int, position: int) -> Any:
    """The lanes at `at`, of the vector without its entry at `position`."""
    return if_less(count_from(at), position, load(vector, at), load(vector, at + 1))


@inlined
def _solve(inverse: Floats, z: Floats, size: int, slopes: Floats, variances: Floats) -> None:
    for at in range(0, size, LANES):
        b = w = spread(0.0)
        for k in range(at, size):
            row = load(inverse, k * inverse.shape[1] + at)
            b, w = b + row * item(z, k), w + row * row
        store(slopes, at, b)
        store(variances, at, w)


@inlined
def _dot(a: Floats, b: Floats, count: int) -> float:
    sums = spread(0.0)
    for at in range(0, count & -LANES, LANES):
        sums += load(a, at) * load(b, at)
    result = total(sums)
    for i in range(count & -LANES, count):
        result += item(a, i) * item(b, i)
    return result


@inlined
def _subtract(target: Floats, weight: float, source: Floats, count: int) -> None:
    for at in range(0, count, LANES):
        store(target, at, load(target, at) - weight * load(source, at))
