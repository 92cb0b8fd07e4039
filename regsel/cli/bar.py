"""The progress bar of a terminal. A thread draws it, so its clock runs even in a job that cannot report."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from regsel.core.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.5
_REDRAW_SECONDS = 0.25

# A worker that was forked in the middle of a drawing would inherit locks that nothing releases.
_drawing = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release
    )


@dataclass(eq=False)
class _Job:
    name: str
    done: float = 0
    total: float | None = None
    started: float = field(default_factory=time.monotonic)

    def update(self, done: float, total: float) -> None:
        self.done, self.total = done, total


_jobs: list[_Job] = []  # those under way, the outermost first


def is_showing() -> bool:
    """Whether a job has the terminal. rich then stands in for standard error."""
    return bool(_jobs)


@contextmanager
def on_terminal(name: str) -> Iterator[Callable[[float, float], None]]:
    """Show this job until it ends, but for the time that another runs inside it."""
    _jobs.append(job := _Job(printable(name)))
    try:
        with _drawn() if len(_jobs) == 1 else nullcontext():
            yield job.update
    finally:
        _jobs.remove(job)


@contextmanager
def _drawn() -> Iterator[None]:
    ended = threading.Event()
    thread = threading.Thread(target=_draw_until, args=[ended], daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _draw_until(ended: threading.Event) -> None:
    if ended.wait(_QUIET_SECONDS):
        return
    with suppress(OSError):  # the terminal has gone, which must not cost the work
        with _drawing:
            bar, shown = _start_bar(), None
        while not ended.is_set():
            job = _jobs[-1]
            with _drawing:
                if job is not shown:
                    for task in bar.task_ids:
                        bar.remove_task(task)
                    task, shown = bar.add_task(job.name, total=job.total), job
                    bar.tasks[0].start_time = job.started
                bar.update(task, completed=job.done, total=job.total, refresh=True)
            ended.wait(_REDRAW_SECONDS)
        with _drawing:
            bar.stop()


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, TextColumn, TimeElapsedColumn

    _, *columns = Progress.get_default_columns()
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        *columns,
        console=Console(stderr=True, soft_wrap=True),  # a command in a remark stays on one line
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    bar.start()
    return bar
