"""Local search, which gives a problem too hard to prove a good answer, and any other a tighter limit."""

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.terms import Terms
from regsel.core.tolerances import RANK_TOLERANCE
from regsel.engines.rank import independent as independent_columns
from regsel.engines.search.state import FREE, IN, OUT, Boxes

_LEAST_ADDED = 16
_MOST_MOVED = 96  # columns in either direction


def neighbourhood(triangle: Floats, terms: Terms, model: Mask, max_columns: int) -> tuple[Boxes, int]:
    """A box around a model, and the work of finding it.

    The box frees the model's weakest terms and the outsiders that would gain most. So it holds the forward
    and backward steps, and the likeliest swaps: a swap pays only if the newcomer gains more than the
    leaver costs.
    """
    inside = terms.columns(model)
    inside[inside] = independent_columns(triangle[:-1][inside])
    size = int(inside.sum())
    basis, upper = np.linalg.qr(triangle[:-1][inside].T)
    along = triangle @ basis
    outside = triangle - along @ basis.T
    square = np.einsum("ij,ij->i", outside[:-1], outside[:-1])
    independent = square > RANK_TOLERANCE**2 * np.einsum("ij,ij->i", triangle[:-1], triangle[:-1])
    worth = (outside[:-1] @ outside[-1]) ** 2 / np.where(independent, square, np.inf)
    inverse = np.linalg.inv(upper)
    worth[inside] = (inverse @ along[-1]) ** 2 / np.einsum("ij,ij->i", inverse, inverse)
    worth = np.add.reduceat(worth, terms.starts[:-1]) / terms.widths

    box = np.where(model, IN, OUT).astype(np.int8)
    weakest = np.flatnonzero(model & ~terms.forced)
    weakest = weakest[np.argsort(worth[weakest], kind="stable")]
    box[weakest[np.cumsum(terms.widths[weakest]) <= _MOST_MOVED]] = FREE
    room = min(max(_LEAST_ADDED, size // 2), _MOST_MOVED, max((max_columns - size) // 2, 4))
    for term in np.argsort(-worth, kind="stable"):
        if room > 0 and not model[term] and worth[term] > 0:
            box[term] = FREE
            room -= terms.widths[term]
    for term in np.flatnonzero((terms.parents >= 0).any(axis=1))[::-1]:
        parents = terms.parents[term][terms.parents[term] >= 0]
        box[parents] = np.maximum(box[parents], box[term])
    return box, 200_000 + triangle.size * (size + 40) // 8 + size**3 // 8
