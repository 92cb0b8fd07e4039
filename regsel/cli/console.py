"""What commands share: the --format option, and remarks and progress on standard error."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from regsel.core.text import printable
from regsel.report.document import Format
from regsel.report.output import printing

if TYPE_CHECKING:
    from rich.progress import Progress

FormatOption = Annotated[
    Format,
    typer.Option(
        "--format", case_sensitive=False, metavar="FORM", help="rich, csv, json, markdown or latex."
    ),
]

_QUIET_SECONDS = 0.7
_LOG_SECONDS = 10


def remark(text: str) -> None:
    """Tell the user something, on standard error."""
    with suppress(OSError), printing(sys.stderr):  # the terminal has gone, which must not cost the work
        print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


@contextmanager
def progress(what: str) -> Iterator[Callable[[float, float], None]]:
    """A function to call with the work done and the total: a bar on a terminal, rare lines in a log."""
    started = shown = time.monotonic()
    bar: Progress | None = None
    since, done_since, latest = started, 0.0, math.inf
    terminal = sys.stderr.isatty()

    def update(done: float, total: float) -> None:
        nonlocal bar, shown, since, done_since, latest
        now = time.monotonic()
        if done < latest:  # the pace counts from a round's first report, so compiling is no part of it
            since, done_since = now, done
        latest = done
        if not terminal:
            if now - shown >= _LOG_SECONDS and now - since >= _QUIET_SECONDS and done_since < done < total:
                shown = now
                left = timedelta(seconds=round((now - since) * (total - done) / (done - done_since)))
                remark(f"{what}: {100 * done // total:.0f}% done, about {left} left")
        elif now - started >= _QUIET_SECONDS and now - shown >= 0.1:
            shown = now
            bar = bar or stack.enter_context(_bar(what))
            bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)

    with ExitStack() as stack:
        yield update


def _bar(what: str) -> "Progress":
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # No refresh thread: workers may be forked while the bar is up.
    bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    bar.add_task(escape(what))
    return bar
