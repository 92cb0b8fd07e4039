"""A batch of regression problems, each reduced to one triangular factor."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

# A column is redundant when less than this share of its length lies outside the others' span.
# The least share in NIST's Filip, which has full rank, is 6e-8.
RANK_TOLERANCE = 1e-10
# An RSS below this share of the total sum of squares is an exact fit, and is raised to that share.
EXACT_FIT = 1e-22
# Scores are tied within this times √(tss / RSS), relatively, which is how their rounding error grows.
# The smaller model wins, then the one with earlier terms.
TIE_TOLERANCE = 1e-12
# Likewise for a stepping method's terms, compared by the root of the share of the RSS that each explains.
STEP_TOLERANCE = 1e-10
# Cross-products lose a factor 1/λ of precision, where λ is the correlation matrix's least eigenvalue.
LEAST_EIGENVALUE = 1e-4
_SLICE_NUMBERS = 2**16


@dataclass(frozen=True, eq=False)
class Terms:
    """The m candidate terms, each a run of adjacent columns, and the models that they may form."""

    starts: Ints  # (m + 1,): term t owns columns starts[t] to starts[t + 1] - 1
    forced: Mask  # (m,): in every model; a forced term's parents are forced too
    parents: Ints  # (m, 2): earlier terms that a model must hold to hold this one; -1 for none
    max_size: int  # the most terms in a model, forced ones included

    @classmethod
    def plain(cls, m: int) -> "Terms":
        """One column a term, and no constraints."""
        return cls(np.arange(m + 1), np.zeros(m, bool), np.full((m, 2), -1), m)

    def __len__(self) -> int:
        return len(self.forced)

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def n_columns(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def nested(self) -> bool:
        return bool((self.parents >= 0).any())

    @cached_property
    def grouped(self) -> bool:
        return self.n_columns > len(self)

    def may_leave(self, active: Mask) -> Mask:
        """The terms of each model that are neither forced nor the parent of another."""
        free = active & ~self.forced
        if self.nested:
            problem, child = np.nonzero(active)
            for parent in self.parents[child].T:
                free[problem[parent >= 0], parent[parent >= 0]] = False
        return free

    def may_enter(self, active: Mask) -> Mask:
        """The terms outside each model whose parents are in it, while it is under the size cap."""
        free = ~active
        if self.nested:
            free &= (active[:, self.parents] | (self.parents < 0)).all(axis=2)
        if self.max_size < len(self):
            free &= active.sum(axis=1, keepdims=True) < self.max_size
        return free

    def holding(self, columns: Mask) -> Mask:
        """The terms that own any of these columns."""
        return np.logical_or.reduceat(columns, self.starts[:-1], axis=-1)

    def columns(self, selected: Mask) -> Mask:
        """Masks over terms, as masks over columns."""
        return np.repeat(selected, self.widths, axis=-1)


class Rows(NamedTuple):
    """One problem's data. X has no constant column."""

    X: Floats
    y: Floats
    weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Problems:
    """Problems that share their terms and their number of rows.

    `factor` has shape (problems, columns + 1, r), in C order, and is zero above its diagonal. Row j holds
    the coordinates of the centred, weighted column j in an orthonormal basis, and the last row those of y.
    So every model has the same RSS and slopes on it as on the rows. r < columns + 1 when n is small.
    """

    factor: Floats
    n: int
    terms: Terms
    rows: Callable[[int], Rows]  # problem i's rows, built on demand
    rng: Callable[[int], np.random.Generator] = np.random.default_rng  # for methods that draw
    truth: Mask | None = None  # (m,), known only in a study

    def __len__(self) -> int:
        return len(self.factor)

    @cached_property
    def tss(self) -> Floats:
        return np.einsum("ij,ij->i", self.factor[:, -1], self.factor[:, -1])


def factorise(data: Floats, weights: Floats | None = None) -> Floats:
    """The `Problems.factor` of `data`, shaped (..., n, columns + 1) with y last; `weights` is (..., n)."""
    n, width = data.shape[-2:]
    # Tall data are taken a slice at a time, which stays in the cache and needs no copy of them.
    height = max(_SLICE_NUMBERS // width, 8 * width)
    slices = [slice(start, start + height) for start in range(0, n, height)]
    mass = np.ones(n) if weights is None else weights
    # Subtracting a row first makes a constant column exactly zero, and spares the digits of a large offset.
    first = data[..., :1, :]
    mean = reduce(np.add, (mass[..., None, rows] @ (data[..., rows, :] - first) for rows in slices))
    mean /= mass.sum(axis=-1)[..., None, None]

    def centred() -> Iterator[Floats]:
        for rows in slices:
            part = data[..., rows, :] - first
            part -= mean
            yield part if weights is None else part * np.sqrt(weights[..., rows, None])

    if n > width:
        gram = reduce(np.add, (part.mT @ part for part in centred()))
        with suppress(np.linalg.LinAlgError):
            # This succeeds just when the least eigenvalue is large enough.
            np.linalg.cholesky(gram * (1 - LEAST_EIGENVALUE * np.eye(width)))
            return np.linalg.cholesky(gram)
    triangle: Any = np.empty((*mean.shape[:-2], 0, width))
    for part in centred():
        triangle = np.linalg.qr(np.concatenate([triangle, part], axis=-2), mode="r")
    return np.ascontiguousarray(triangle.mT)
