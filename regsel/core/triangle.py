"""Rows of data to their triangle, on which every least-squares fit is the same and far cheaper.

The triangle of [X y] is the transposed R of its QR factorisation, after weighting and centring. Its row j
holds the coordinates of column j in an orthonormal basis, and its last row those of y. It is zero above its
diagonal, and has fewer columns than rows when the data have few rows.

Each function takes `data` shaped (..., n, columns + 1), with y last, and `weights` shaped (..., n).
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.tolerances import LEAST_EIGENVALUE

_SLICE_NUMBERS = 2**16


def make_triangle(data: Floats, weights: Floats | None = None, intercept: bool = True) -> Floats:
    """The triangle, in C order. Without an intercept, the columns are not centred."""
    n, width = data.shape[-2:]
    if n > width:
        gram = reduce(np.add, (part.mT @ part for part in centred_slices(data, weights, intercept)))
        with suppress(np.linalg.LinAlgError):
            # This succeeds just when the least eigenvalue is large enough.
            np.linalg.cholesky(gram * (1 - LEAST_EIGENVALUE * np.eye(width)))
            return np.linalg.cholesky(gram)
    upper: Any = np.empty((*data.shape[:-2], 0, width))
    for part in centred_slices(data, weights, intercept):
        upper = np.linalg.qr(np.concatenate([upper, part], axis=-2), mode="r")
    return np.ascontiguousarray(upper.mT)


def centred(data: Floats, weights: Floats | None = None, intercept: bool = True) -> Floats:
    """A copy of the rows, less the columns' weighted means, and times the roots of their weights."""
    parts = list(centred_slices(data, weights, intercept))
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)


def centred_slices(data: Floats, weights: Floats | None, intercept: bool) -> Iterator[Floats]:
    """The same, a slice of rows at a time. That stays in the cache, and needs no copy of tall data."""
    # Subtracting a row first makes a constant column exactly zero, and spares the digits of a large offset.
    first = data[..., :1, :] if intercept else 0.0
    offset = _mean_offset(data, weights) if intercept else 0.0
    for rows in _slices(data):
        part = data[..., rows, :] - first
        part -= offset
        if weights is not None:
            part *= np.sqrt(weights[..., rows, None])
        yield part


def column_means(data: Floats, weights: Floats | None = None) -> Floats:
    """The weighted mean of each column."""
    return data[..., 0, :] + _mean_offset(data, weights)[..., 0, :]


def _mean_offset(data: Floats, weights: Floats | None) -> Floats:
    """The columns' weighted means less the first row, as one row."""
    mass, first = np.ones(data.shape[-2]) if weights is None else weights, data[..., :1, :]
    total = reduce(np.add, (mass[..., None, rows] @ (data[..., rows, :] - first) for rows in _slices(data)))
    return total / mass.sum(axis=-1)[..., None, None]


def _slices(data: Floats) -> list[slice]:
    n, width = data.shape[-2:]
    height = max(_SLICE_NUMBERS // width, 8 * width)
    return [slice(start, start + height) for start in range(0, n, height)]
