"""Keeps a problem's best models, and the limits that they set on the rest."""

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.tolerances import EXACT_FIT, TIE_TOLERANCE
from regsel.engines.lanes import inlined, kernel
from regsel.engines.search.state import Goal, Kept, Task

_TINY = 1e-300  # lets a tie pass even when y is constant, and every RSS is zero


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
    while place > first and precedes(task, place - 1, model, rss, score, columns):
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
def precedes(task: Task, place: int, model: Mask, rss: float, score: float, columns: int) -> bool:
    """Whether a model beats the one in this place: by score, then fewer columns, then earlier terms."""
    kept, i = task.kept, task.problem
    rival = kept.score[i, place]
    if abs(score - rival) > tie_width(task, rss if score < rival else kept.rss[i, place]) * min(score, rival):
        return score < rival
    if columns != kept.columns[i, place]:
        return columns < kept.columns[i, place]
    t = _first_difference(kept, i, place, model)
    return t >= 0 and model[t]


@inlined
def tie_width(task: Task, rss: float) -> float:
    """How close, relatively, a score must be to tie with that of a model with this RSS."""
    return TIE_TOLERANCE * np.sqrt(task.tss / (rss + _TINY))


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
    tie = tie_width(task, kept.rss[i, last])
    for size in range(len(goal.scale)):
        if size > goal.max_columns or (goal.by_size and size > goal.max_terms):
            limit = 0.0
        elif goal.by_size:
            limit = kept.score[i, size] * (1 + tie_width(task, kept.rss[i, size])) + _TINY
        else:
            loses_ties = size > kept.columns[i, last]
            score = kept.score[i, last] * (1 - tie if loses_ties else 1 + tie)
            limit = (score - task.shift[i, size]) / goal.scale[size] + (0.0 if loses_ties else _TINY)
        task.limit[size] = limit if limit > task.floor else -np.inf


@inlined
def make_task(goal: Goal, kept: Kept, i: int, triangle: Floats, shift: Floats, limit: Floats) -> Task:
    tss = 0.0
    for k in range(triangle.shape[2]):
        tss += triangle[i, triangle.shape[1] - 1, k] ** 2
    task = Task(goal, kept, i, shift, tss, EXACT_FIT * tss, limit)
    set_limits(task)
    return task
