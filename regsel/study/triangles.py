"""Unpacks triangular factors, several times faster than NumPy's indexing can."""

from regsel.core.arrays import Floats
from regsel.core.compiling import cached_kernel


@cached_kernel()
def fill_triangles(diagonal: Floats, below: Floats, out: Floats) -> Floats:
    """`below` holds the entries under each diagonal, row by row."""
    count, width, height = out.shape
    for trial in range(count):
        used = 0
        for j in range(width):
            row, source, length = out[trial, j], below[trial, used:], min(j, height)
            for i in range(height):
                row[i] = 0.0
            for i in range(length):
                row[i] = source[i]
            if j < height:
                row[j] = diagonal[trial, j]
            used += length
    return out
