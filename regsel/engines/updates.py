"""Kernels that add, drop and price terms for a batch of working models. `basis` has the arithmetic."""

from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.engines.basis import (
    CANCELLED,
    CARRIED,
    OVERLAP,
    SLOPES,
    SPAN,
    VARIANCES,
    dot,
    orthonormalise,
    rotate_out,
    solve,
    stage,
    subtract,
    tie_margin,
)
from regsel.engines.lanes import (
    entry,
    padded,
)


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
            if not stage(triangle[problem], first, width, basis, state.inverse[problem], size, state.scratch):
                continue
            for k in range(size, size + width):
                state.z[problem, k] = dot(basis[k], residual, len(residual))
                subtract(residual, state.z[problem, k], basis[k], len(residual))
                state.order[problem, k] = first + k - size
            size += width
            state.active[problem, term] = True
        state.size[problem] = size
        state.rss[problem] = max(dot(residual, residual, len(residual)), state.floor[problem])


@entry
def drop_terms(state: State, owner: Ints, unwanted: Mask, counted: Ints) -> None:
    """Drop the marked terms. `owner` gives each column's term; `counted` is that of `add_gains`."""
    carried = state.scratch[CARRIED]
    for problem in range(len(unwanted)):
        order, residual, basis = state.order[problem], state.residual[problem], state.basis[problem]
        size = state.size[problem]
        for position in range(size - 1, -1, -1):
            term = owner[order[position]]
            if unwanted[problem, term]:
                inverse, z = state.inverse[problem], state.z[problem]
                rotate_out(position, size, inverse, z, basis, len(residual), order, carried)
                size -= 1
                subtract(residual, -z[size], basis[size], len(residual))
                state.active[problem, term], counted[problem] = False, 0
        state.size[problem] = size
        state.rss[problem] = max(dot(residual, residual, len(residual)), state.floor[problem])


@entry
def drop_costs(state: State, owner: Ints, widths: Ints, costs: Floats) -> None:
    """Write the cost of dropping each active term: the squared length of z in the span of its `inverse`."""
    slopes, variances, span = state.scratch[SLOPES], state.scratch[VARIANCES], state.scratch[SPAN:]
    for problem in range(len(costs)):
        inverse, z, size = state.inverse[problem], state.z[problem], state.size[problem]
        solve(inverse, z, size, slopes, variances)
        floor, residual = state.floor[problem], state.residual[problem]
        hidden = floor - dot(residual, residual, len(residual)) if state.rss[problem] == floor else 0.0
        position = 0
        while position < size:
            term = owner[state.order[problem, position]]
            cost = slopes[position] ** 2 / variances[position]
            if widths[term] > 1:
                cost = 0.0
                for i in range(widths[term]):
                    for k in range(padded(size)):
                        span[i, k] = inverse[k, position + i] if position + i <= k < size else 0.0
                    orthonormalise(span, i, padded(size), state.scratch[OVERLAP])
                    cost += dot(span[i], z, size) ** 2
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
                inside[problem, term] += dot(column, basis[k], height) ** 2
            whole = dot(column, column, height)
            outside = whole - inside[problem, term]
            if width == 1 and outside > CANCELLED * whole:
                gain = dot(column, residual, height) ** 2 / outside
            elif stage(triangle[problem], first, width, basis, state.inverse[problem], size, state.scratch):
                gain = 0.0
                for k in range(size, size + width):
                    gain += dot(basis[k], residual, len(residual)) ** 2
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
                tied = min(max(np.sqrt(best) - tie_margin(rss, state.floor[problem]), 0.0) ** 2, best)
                while gains[problem, term] < tied:
                    term += 1
                wanted[problem, 0], moved = term, True
        if not moved:
            return True
        add_terms(state, triangle, starts, most, wanted)


@entry
def coefficients(state: State, slopes: Floats, variances: Floats) -> None:
    """Write each active column's slope, and its diagonal entry of the inverse Gram matrix."""
    b, w = state.scratch[SLOPES], state.scratch[VARIANCES]
    for problem in range(len(slopes)):
        solve(state.inverse[problem], state.z[problem], state.size[problem], b, w)
        for position in range(state.size[problem]):
            slopes[problem, state.order[problem, position]] = b[position]
            variances[problem, state.order[problem, position]] = w[position]
