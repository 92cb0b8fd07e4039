"""What the search's kernels work on: its goal, the models kept so far, and scratch space."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regsel.engines.problem import EXACT_FIT, TIE_TOLERANCE, Floats, Ints, Mask
from regsel.engines.search.lanes import LANES, inlined, kernel

# A box is a set of models: it gives each term one of these states.
OUT, FREE, IN = 0, 1, 2
Boxes = NDArray[np.int8]

WIDEST = 256  # the most free columns in a tree, whose memory grows as their cube


class Goal(NamedTuple):
    """What is sought in every problem. A model's size is in terms if `by_size`, and otherwise in columns."""

    starts: Ints
    parents: Ints
    root: Boxes  # (m,)
    scale: Floats
    max_terms: int
    max_columns: int
    by_size: bool  # place k is for models of k terms; otherwise the places are ranks
    plain: bool  # every term is one column, with no parents


class Kept(NamedTuple):
    """The best models so far, by problem and place."""

    selected: Mask
    rss: Floats
    score: Floats
    columns: Ints


class Task(NamedTuple):
    """One problem, as the kernels see it."""

    goal: Goal
    kept: Kept
    problem: int
    shift: Floats  # (problems, columns + 1)
    floor: float  # the RSS of an exact fit
    limit: Floats  # by size: a model is of interest only if its RSS is below this


class Space(NamedTuple):
    """Scratch arrays. The flat ones hold matrices whose rows are padded to whole lanes."""

    matrix: Floats  # flat: the open box's columns, and then their triangular factor
    spare: Floats  # flat: its inverse, or some of its columns
    vectors: Floats  # flat: a few vectors over columns
    nodes: Floats  # flat: the tree's current path
    limit: Floats
    length: Floats  # by column of `matrix`: its squared length in the data
    outside: Floats  # the same, outside the span of the fixed columns
    worth: Floats  # by term
    term: Ints  # by column of `matrix`
    order: Ints
    members: Ints  # by depth, the node's free columns
    path: Ints  # by depth, the node's counters
    model: Mask
    box: Boxes
    stack: Boxes  # the boxes still to search
    tally: Ints  # the stack's height, and the work done


HEIGHT, WORK = 0, 1
_local = threading.local()


def scratch(m: int, columns: int, rank: int, boxes: int) -> Space:
    """This thread's space, with room for `boxes` on the stack and for all that one slice of work adds."""
    shape = (m, columns, rank)
    width, free = columns + LANES, min(columns, WIDEST) + LANES
    spare_boxes = 2 * m + free**2 // 2
    if getattr(_local, "shape", None) == shape and len(_local.space.stack) >= boxes + spare_boxes:
        return _local.space
    space = Space(
        _aligned((rank + 1) * width),
        _aligned(free * free),
        _aligned(8 * width),
        _aligned((free + LANES) ** 3 // 3),
        *(np.zeros(width) for _ in range(4)),
        *(np.zeros(width, np.int64) for _ in range(2)),
        np.zeros((free, free), np.int64),
        np.zeros((free, 8), np.int64),
        np.zeros(m, bool),
        np.zeros(m, np.int8),
        np.zeros((2 * boxes + spare_boxes, m), np.int8),
        np.zeros(2, np.int64),
    )
    if columns <= WIDEST:  # a larger one is not worth its memory
        _local.shape, _local.space = shape, space
    return space


def _aligned(size: int) -> Floats:
    array = np.zeros(size + 2 * LANES)
    return array[-array.ctypes.data // 8 % LANES :]


@inlined
def push(space: Space) -> int:
    """Put a copy of the open box on the stack, and return its row."""
    row = space.tally[HEIGHT]
    space.tally[HEIGHT] += 1
    for t in range(len(space.box)):
        space.stack[row, t] = space.box[t]
    return row


@kernel
def offer(task: Task, model: Mask, rss: float) -> None:
    """Keep a model of full rank, if it is allowed and among the best."""
    goal, kept, i = task.goal, task.kept, task.problem
    terms = columns = 0
    for t in range(len(model)):
        terms += model[t]
        columns += model[t] * (goal.starts[t + 1] - goal.starts[t])
    rss = max(rss, task.floor)
    score = rss * goal.scale[columns] + task.shift[i, columns]
    if terms > goal.max_terms or columns > goal.max_columns or not score < np.inf:
        return
    first, last = (terms, terms) if goal.by_size else (0, kept.rss.shape[1] - 1)
    place = last + 1
    while place > first and precedes(kept, i, place - 1, model, score, columns):
        place -= 1
    if place > last:
        return
    for other in range(first, last + 1):  # boxes may overlap
        if kept.score[i, other] < np.inf and _first_difference(kept, i, other, model) < 0:
            return
    for to in range(last, place - 1, -1):
        moved = to > place
        kept.rss[i, to] = kept.rss[i, to - 1] if moved else rss
        kept.score[i, to] = kept.score[i, to - 1] if moved else score
        kept.columns[i, to] = kept.columns[i, to - 1] if moved else columns
        for t in range(len(model)):
            kept.selected[i, to, t] = kept.selected[i, to - 1, t] if moved else model[t]
    set_limits(task)


@inlined
def precedes(kept: Kept, i: int, place: int, model: Mask, score: float, columns: int) -> bool:
    """Whether a model beats the one in this place: by score, then fewer columns, then earlier terms."""
    rival = kept.score[i, place]
    if abs(score - rival) > TIE_TOLERANCE * min(score, rival):
        return score < rival
    if columns != kept.columns[i, place]:
        return columns < kept.columns[i, place]
    t = _first_difference(kept, i, place, model)
    return t >= 0 and model[t]


@inlined
def _first_difference(kept: Kept, i: int, place: int, model: Mask) -> int:
    for t in range(len(model)):
        if model[t] != kept.selected[i, place, t]:
            return t
    return -1


@inlined
def set_limits(task: Task) -> None:
    """Turn the scores to beat into an RSS for each size, so that no bound need know the criterion."""
    goal, kept, i = task.goal, task.kept, task.problem
    last = kept.rss.shape[1] - 1
    for size in range(len(goal.scale)):
        if size > goal.max_columns or (goal.by_size and size > goal.max_terms):
            limit = 0.0
        elif goal.by_size:
            limit = kept.score[i, size] * (1 + TIE_TOLERANCE) + 1e-300
        else:
            loses_ties = size > kept.columns[i, last]
            score = kept.score[i, last] * (1 - TIE_TOLERANCE if loses_ties else 1 + TIE_TOLERANCE)
            limit = (score - task.shift[i, size]) / goal.scale[size] + (0.0 if loses_ties else 1e-300)
        task.limit[size] = limit if limit > task.floor else -np.inf


@inlined
def make_task(goal: Goal, kept: Kept, i: int, factor: Floats, shift: Floats, limit: Floats) -> Task:
    tss = 0.0
    for k in range(factor.shape[2]):
        tss += factor[i, factor.shape[1] - 1, k] ** 2
    task = Task(goal, kept, i, shift, EXACT_FIT * tss, limit)
    set_limits(task)
    return task
