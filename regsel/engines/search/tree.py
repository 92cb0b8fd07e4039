"""The inner search: branch and bound by dropping columns from a box's largest model.

A node is a model, with the slopes b and the inverse Gram matrix W of its free columns. Dropping a set D of
them raises the RSS by b_D' W_DD⁻¹ b_D, and dropping one is a rank-one update of b and W. A node sorts its
columns by what each costs to drop. Child i drops column i, fixes the dearer ones, and leaves the cheaper free.
So the children with most models under them have the worst fit, and the first path is backward elimination.
"""

from typing import NamedTuple

import numpy as np

from regsel.engines.problem import RANK_TOLERANCE, TIE_TOLERANCE, Floats
from regsel.engines.search.lanes import (
    LANES,
    count_from,
    if_less,
    inlined,
    item,
    kernel,
    load,
    padded,
    root,
    spread,
    store,
    total,
)
from regsel.engines.search.qr import tail_square, triangulate
from regsel.engines.search.state import FREE, IN, OUT, WORK, Space, Task, offer, push


class Root(NamedTuple):
    """A factorised box. `Space.matrix` holds its fixed columns, then its free ones, then y."""

    rows: int
    stride: int
    fixed: int
    free: int
    terms: int  # fixed ones
    size: int  # of the fixed model
    rss: float  # of the largest model
    error: float  # bounds the relative error of any RSS in the tree


# A node's counters, in `Space.path`.
_AT, _FREE, _CHILD, _SIZE, _TERMS, _DOOMED = range(6)
_SMALL = 10  # a tree with no more free columns is finished even when the work has run out


@inlined
def plant(space: Space, box: Root) -> tuple[float, int, int]:
    """Write W and b as a node, from the inverse factor in `spare`.

    Returns the largest variance inflation factor, its column, and the dearest column.
    """
    free, width, nodes, inverse = box.free, padded(box.free), space.nodes, space.spare
    y = box.fixed * box.stride + box.fixed + free
    for at in range(0, free, LANES):
        slopes = spread(0.0)
        for k in range(at, free):
            slopes += item(space.matrix, y + k * box.stride) * load(inverse, k * width + at)
        store(nodes, free * width + at, slopes)
        for j in range(free):
            row = spread(0.0)
            for k in range(max(at, j), free):
                row += item(inverse, k * width + j) * load(inverse, k * width + at)
            store(nodes, j * width + at, row)
    inflation, worst, cost, dearest = 0.0, 0, -1.0, 0
    for j in range(free):
        diagonal = nodes[(free + 1) * width + j] = nodes[j * width + j]
        if diagonal * space.outside[box.fixed + j] > inflation:
            inflation, worst = diagonal * space.outside[box.fixed + j], j
        if nodes[free * width + j] ** 2 > cost * diagonal:
            cost, dearest = nodes[free * width + j] ** 2 / diagonal, j
    return inflation, box.fixed + worst, box.fixed + dearest


@inlined
def search_tree(task: Task, space: Space, box: Root, quantum: int) -> None:
    pass
