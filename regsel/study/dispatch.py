"""Hands tasks to workers, sized by time, and redoes those of a worker that dies."""

import math
import time
from collections import deque
from collections.abc import Iterable
from typing import Any, Protocol

from regsel.core.pool import Outcome
from regsel.engines.base import Progress
from regsel.study.store import Store
from regsel.study.trials import Done, Runner, Task

_LEAST_SECONDS = 0.01  # a shorter task would be mostly overhead
_MOST_TRIALS = 20_000
_QUICK_PACE = 0.1, 1000  # seconds and trials of a first task, where trials are sure to be quick
_LIVES = 3


class Workers(Protocol):
    """A process pool or a cluster."""

    task_seconds: float  # long enough to hide the cost of handing a task over

    @property
    def size(self) -> int: ...
    @property
    def busy(self) -> int: ...
    @property
    def idle(self) -> int: ...
    def submit(self, task: Any) -> None: ...
    def collect(self, timeout: float | None = None) -> list[Outcome]: ...


def run_tasks(
    tasks: Iterable[Task], runner: Runner, workers: Workers, store: Store | None, progress: Progress | None
) -> None:
    """Run every trial of `tasks`, which may be of any length, and keep the results in `store`."""
    queue = _Queue(tasks, runner)
    reported = time.monotonic()
    ended: list[Outcome] = []
    while True:
        chunks = [chunk for outcome in ended for chunk in queue.settle(outcome)]
        while workers.idle > 0 and (task := queue.take(workers)):
            workers.submit(task)
        if store:
            store.add(chunks)
        if not workers.busy:
            return
        if progress and time.monotonic() - reported > 0.2:
            reported = time.monotonic()
            progress(queue.spent, queue.spent + queue.seconds_left())
        ended = workers.collect(timeout=0.25)


class _Queue:
    """Cells take turns. So each one's cost is soon known, and a partial run covers them all."""

    def __init__(self, tasks: Iterable[Task], runner: Runner) -> None:
        self._waiting, self._runner = deque(tasks), runner
        self._pace: dict[
            tuple[int, tuple[str, ...]], tuple[float, int]
        ] = {}  # the last task's seconds and trials
        self._alone = False
        self.spent = 0.0

    def take(self, workers: Workers) -> Task | None:
        if not self._waiting:
            return None
        # A trial on its last life runs alone, so that it cannot be blamed for another's crash.
        last_life = self._waiting[0].deaths == _LIVES - 1
        if workers.busy and (last_life or self._alone):
            return None
        self._alone = last_life
        task = self._waiting.popleft()
        stop = min(task.stop, task.start + self._size(task, workers))
        if stop < task.stop:
            self._waiting.append(task._replace(start=stop))
        return task._replace(stop=stop)

    def settle(self, outcome: Outcome) -> list[Any]:
        """Requeue what is left of a task, and give its results."""
        task: Task = outcome.task
        if not outcome.died:
            done: Done = outcome.value
            self._pace[task.cell, task.series] = done.seconds, done.stop - task.start
            self.spent += done.seconds
            if done.stop < task.stop:
                self._waiting.appendleft(task._replace(start=done.stop))
            return done.chunks
        # Narrow the blame down to one method in one trial.
        middle = (task.start + task.stop) // 2
        if middle > task.start:
            self._waiting.extendleft([task._replace(start=middle), task._replace(stop=middle)])
        elif len(task.series) > 1:
            self._waiting.extendleft(task._replace(series=(series,)) for series in task.series)
        elif task.deaths + 1 < _LIVES:
            self._waiting.appendleft(task._replace(deaths=task.deaths + 1))
        else:
            return [self._runner.failure(task, f"The worker process died in this trial, {_LIVES} times.")]
        return []

    def seconds_left(self) -> float:
        known = {key: seconds / trials for key, (seconds, trials) in self._pace.items()}
        usual = sum(known.values()) / len(known) if known else 1.0
        left = sum(
            (task.stop - task.start) * known.get((task.cell, task.series), usual) for task in self._waiting
        )
        return left + _LEAST_SECONDS

    def _size(self, task: Task, workers: Workers) -> int:
        pace = self._pace.get((task.cell, task.series))
        if pace is None and not self._runner.is_quick(task):
            return 1
        seconds, trials = pace or _QUICK_PACE
        size = min(workers.task_seconds * trials / seconds, 16 * trials, _MOST_TRIALS) if pace else trials
        if len(self._waiting) < workers.size > 1:  # near the end: leave work for the others
            size = min(size, max((task.stop - task.start) / workers.size, _LEAST_SECONDS * trials / seconds))
        return max(1, math.ceil(size)) if size > 1.5 else 1
