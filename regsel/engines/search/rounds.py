"""Gives the search's work to the kernel in slices, so that it can be stopped, watched and shared.

A hard problem is searched in rounds. Each divides the open boxes into jobs, which all start from the same
kept models. The division depends only on the work done, so the result is the same on any number of cores.
"""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from regsel.core.batch import Batch
from regsel.engines.base import Effort, Found, Scoring
from regsel.engines.search.boxes import explore
from regsel.engines.search.neighbours import neighbourhood
from regsel.engines.search.state import FREE, HEIGHT, IN, WIDEST, WORK, Boxes, Goal, Kept, Space, scratch

_QUANTUM = 10_000_000  # the work in one job
_MOST_JOBS = 64
_HARD = 100_000_000  # the work after which a problem is worth a local search
_REPORT_SECONDS = 0.2


class _Outcome(NamedTuple):
    """Of one job."""

    unfinished: Boxes
    kept: Kept
    work: int


class BatchSearch:
    """One search of a batch."""

    def __init__(self, batch: Batch, scoring: Scoring, effort: Effort, places: int, by_size: bool) -> None:
        terms = batch.terms
        m, columns = len(terms), terms.n_columns
        max_terms = min(int(terms.max_size), m)
        widest_model = max_terms if columns == m else int(np.sort(terms.widths)[m - max_terms :].sum())
        self.goal = Goal(
            starts=_plain(terms.starts, np.int64),
            parents=_plain(terms.parents, np.int64),
            root=np.where(terms.forced, IN, FREE).astype(np.int8),
            scale=_plain(scoring.scale, float),
            max_terms=max_terms,
            max_columns=min(widest_model, terms.most_columns(int(batch.n))),
            by_size=by_size,
            plain=not (terms.grouped or terms.nested),
        )
        shape = (len(batch), places)
        self.kept = Kept(
            np.zeros((*shape, m), bool),
            np.full(shape, np.inf),
            np.full(shape, np.inf),
            np.zeros(shape, np.int64),
        )
        self.triangle = _plain(batch.triangle, float)
        self.shift = _plain(scoring.shift, float)
        if self.shift.shape != self.triangle.shape[:2] or self.goal.scale.shape != (columns + 1,):
            raise ValueError("The criterion must have a scale and a shift for every size from 0 up.")
        self.terms = terms
        self.effort = effort
        self.budget = int(min(effort.budget, 2**62))
        self.problem = 0  # the one being searched
        self.spent = 0  # on it
        self._reported = time.monotonic()

    def run(self) -> Found:
        proven = np.ones(len(self.triangle), bool)
        first = 0
        while first < len(proven):
            space = self._stack(self.goal.root[None])
            quantum = max(1, min(_QUANTUM, self.budget // 4))
            self.problem = explore(self.goal, self.kept, self.triangle, self.shift, space, first, quantum)
            self.spent = int(space.tally[WORK])
            if space.tally[HEIGHT]:
                proven[self.problem] = self._finish(space.stack[: space.tally[HEIGHT]].copy())
            self._report()
            first = self.problem + 1
        return Found(self.kept.selected, self.kept.rss, proven)

    def _finish(self, boxes: Boxes) -> bool:
        """Search the rest of a hard problem. Returns whether the budget sufficed."""
        columns, rank = self.terms.n_columns, self.triangle.shape[2]
        unbounded = columns > min(WIDEST, rank - 1)
        improve_at = 0 if unbounded else min(_HARD, self.budget // 4)
        seen: set[bytes] = set()
        threads = ThreadPoolExecutor(self.effort.cores) if self.effort.cores > 1 else None
        try:
            while len(boxes) and self.spent < self.budget:
                if self.spent >= improve_at:
                    self._improve(seen)
                    improve_at = 2 * self.spent + 1
                    continue
                boxes = self._round(boxes, threads.map if threads else map)
        finally:
            if threads:
                threads.shutdown(cancel_futures=True)
        return not len(boxes)

    def _round(self, boxes: Boxes, mapper: Callable[..., Iterable[_Outcome]]) -> Boxes:
        # Jobs do not see each other's finds, so there are few at first, when finds are frequent.
        doublings = (self.spent // (8 * _QUANTUM)).bit_length()
        jobs = min(len(boxes), _MOST_JOBS, 2 * 2**doublings)
        quantum = min(_QUANTUM, (self.budget - self.spent) // jobs + 1)
        # Jobs take the smallest boxes first, which keeps the stack low.
        boxes = boxes[np.argsort(-np.count_nonzero(boxes == FREE, axis=1), kind="stable")]
        kept = self._kept_now()
        run_job = partial(self._run_job, kept, quantum)
        rests, finds = [], []
        for rest, own, work in mapper(run_job, [boxes[job::jobs] for job in range(jobs)]):
            rests.append(rest)
            changed = (own.selected != kept.selected).any(axis=2) | (own.rss != kept.rss)
            finds.append(own.selected[changed])
            self.spent += work
            self._report()
        found = np.concatenate(finds)
        if len(found):  # each is offered as a box of one model
            self._search(np.unique(found, axis=0) * np.int8(IN), 2**62)
        return np.concatenate(rests)

    def _run_job(self, kept: Kept, quantum: int, boxes: Boxes) -> _Outcome:
        own = Kept._make(array.copy() for array in kept)
        space = self._explore(own, boxes, quantum)
        return _Outcome(space.stack[: space.tally[HEIGHT]].copy(), own, int(space.tally[WORK]))

    def _improve(self, seen: set[bytes]) -> None:
        """Search around the best models until they stop changing, or half of the budget left is gone."""
        kept, stop = self._kept_now(), (self.spent + self.budget) // 2
        largest = self.goal.max_terms  # first, since its search grows a model for every size
        for place in [largest, *range(largest)] if self.goal.by_size else [0]:
            while self.spent < stop:
                filled = np.flatnonzero(np.isfinite(kept.rss[0, : place + 1]))
                model = kept.selected[0, filled[-1]] if len(filled) else self.terms.forced
                if model.tobytes() in seen:
                    break
                seen.add(model.tobytes())
                box, work = neighbourhood(
                    self.triangle[self.problem], self.terms, model, self.goal.max_columns
                )
                self.spent += work
                self._search(box[None], _QUANTUM // 4)
                self._report()

    def _search(self, boxes: Boxes, quantum: int) -> None:
        self.spent += int(self._explore(self._kept_now(), boxes, quantum).tally[WORK])

    def _explore(self, kept: Kept, boxes: Boxes, quantum: int) -> Space:
        one = slice(self.problem, self.problem + 1)
        space = self._stack(boxes)
        explore(self.goal, kept, self.triangle[one], self.shift[one], space, 0, quantum)
        return space

    def _kept_now(self) -> Kept:
        return Kept._make(array[self.problem : self.problem + 1] for array in self.kept)

    def _stack(self, boxes: Boxes) -> Space:
        space = scratch(len(self.terms), self.terms.n_columns, self.triangle.shape[2], len(boxes))
        space.stack[: len(boxes)] = boxes
        space.tally[HEIGHT] = len(boxes)
        return space

    def _report(self) -> None:
        if self.effort.progress and time.monotonic() - self._reported > _REPORT_SECONDS:
            self._reported = time.monotonic()
            done = self.problem * self.budget + min(self.spent, self.budget)
            self.effort.progress(done, len(self.triangle) * self.budget)


def _plain(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Any other layout, or a read-only array, would compile the kernel again."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()
