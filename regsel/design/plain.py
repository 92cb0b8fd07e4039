"""The short way to a design, for arrays and wide frames that need no cleaning.

A small search takes tens of microseconds, and `make_design` looks at each column for longer than that.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.compiling import cached_kernel
from regsel.core.terms import Terms
from regsel.core.tolerances import RANK_TOLERANCE
from regsel.core.triangle import cholesky_triangle, qr_triangle
from regsel.data.frames import MANY_COLUMNS
from regsel.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from regsel.data.options import ReadOptions
from regsel.data.table import Source, read_table
from regsel.design.design import INTERCEPT, LEAST_ROWS, Design
from regsel.design.encoder import Encoder
from regsel.design.expansion import plain_term
from regsel.design.redundancy import has_full_rank, twins
from regsel.design.response import has_two_values, same, with_column
from regsel.design.variables import extremes, may_number_rows

_TILE = 32  # columns


def plain_design(X: object, y: object, intercept: bool = True) -> Design | None:
    """What `make_design` would give; or None, if that might have anything to say or do."""
    if hasattr(X, "columns") and getattr(X, "shape", (0, 0))[1] > MANY_COLUMNS:
        return _from_frame(X, y, intercept)
    if type(X) is not np.ndarray or type(y) is not np.ndarray or X.ndim != 2 or y.shape != X.shape[:1]:
        return None
    n, m = X.shape
    if not (0 < m <= MAX_COLUMNS and LEAST_ROWS <= n <= MAX_ROWS and n * m <= MAX_CELLS):
        return None
    if X.dtype.kind not in "fiub" or y.dtype.kind not in "fiub":
        return None
    if has_two_values(y):
        return None
    triangle = coordinates = None
    if m >= n:
        data, coordinates = np.empty((m + 1, n)).T, np.empty((m + 1, n))
        data[:, m] = y
        if not _copy_and_centre(np.asarray(X, float), bool(intercept), data.T, coordinates):
            return None
        if _may_have_twins(coordinates[:-1]) and twins(coordinates[:-1]):
            return None
    else:
        data = np.empty((n, m + 1))
        data[:, :m], data[:, m] = X, y
        if not _all_vary(data):
            return None
        if (triangle := cholesky_triangle(data, None, intercept)) is None:
            triangle = qr_triangle(data, None, intercept)
            if not has_full_rank(triangle[:-1]):
                return None
    terms, encoder = _plain_terms(m, intercept)
    return Design(data, None, triangle, terms, encoder, "y", np.arange(n), n, known_coordinates=coordinates)


def _from_frame(frame: Source, y: Source, intercept: bool) -> Design | None:
    """The design of the frame's numbers, under its names."""
    given = read_table(frame)
    table, response = with_column(given, frame, y, "y")
    if response is None or table.unnamed or any(column.dtype == object for column in table.columns.values()):
        return None
    target, names = table.columns[response], [name for name in table.columns if name != response]
    if (
        not same(given.columns.get(response, target), target)
        or INTERCEPT in names
        or any(map(may_number_rows, names))
    ):
        return None
    X = np.array([table.columns[name] for name in names])
    if (design := plain_design(X.T, target, intercept)) is None:
        return None
    ranges = dict(zip(names, zip(X.min(axis=1).tolist(), X.max(axis=1).tolist(), strict=True), strict=True))
    ranges[response] = extremes(target)
    terms = [plain_term(name) for name in names]
    encoder = Encoder(terms, {}, table.reading, len(given.columns), ranges=ranges, response=response)
    return replace(design, encoder=encoder, response=response)


def _may_have_twins(columns: Floats) -> bool:
    """Twins have the same ratio of their first two values, and in continuous data no other columns do."""
    with np.errstate(divide="ignore", invalid="ignore"):
        angles = np.sort(np.arctan(abs(columns[:, 0] / columns[:, 1])))
    return not (np.diff(angles) > 10 * RANK_TOLERANCE).all()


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
    varies = True
    for j in range(width):
        varies &= _varies(first[j], spread[j], n)
    return varies


@cached_kernel(fastmath={"reassoc"})
def _sums_about(column: Floats, origin: float) -> tuple[float, float]:
    """The sum of the differences from `origin`, and of their sizes."""
    offset = spread = 0.0
    for i in range(len(column)):
        offset += column[i] - origin
        spread += abs(column[i] - origin)
    return offset, spread


@cached_kernel()
def _copy_and_centre(X: Floats, intercept: bool, columns: Floats, coordinates: Floats) -> bool:
    """Copy X's columns to the rows of `columns`, whose last is y, centre them, and answer as `_all_vary`.

    Reading wide data takes as long as searching them, so a few columns are done at a time, within the cache.
    """
    n, m = X.shape
    for left in range(0, m + 1, _TILE):
        right = min(left + _TILE, m)
        for top in range(0, n - 7, 8):
            for j in range(left, right):
                for i in range(8):
                    columns[np.uint64(j), np.uint64(top + i)] = X[np.uint64(top + i), np.uint64(j)]
        for i in range(n - n % 8, n):
            for j in range(left, right):
                columns[j, i] = X[i, j]
        for j in range(left, min(left + _TILE, m + 1)):
            column, centred = columns[j], coordinates[j]
            offset, spread = _sums_about(column, column[0])
            if not _varies(column[0], spread, n):
                return False
            first, rest = (column[0], offset / n) if intercept else (0.0, 0.0)
            for i in range(n):
                centred[i] = column[i] - first - rest
    return True


@cached_kernel()
def _varies(first: float, spread: float, n: int) -> bool:
    """Of a column whose distances from its first value sum to `spread`."""
    return 1e-90 * n < abs(first) + spread < 1e100 and spread > 1e-13 * n * abs(first)
