"""A study's results, finished or partial."""

import io
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import numpy as np

from regsel.core.batch import Rows
from regsel.core.errors import InputError
from regsel.core.fit import Fits
from regsel.core.text import write_csv
from regsel.engines.choice import make_engine
from regsel.methods.base import Method, run_method
from regsel.methods.registry import parse_method
from regsel.study.draws import Trials, TrialsTruth, draw, stream_identity
from regsel.study.folder import run_folder, write_records
from regsel.study.plan import Cell, Plan
from regsel.study.planning import MAX_NUMBERS
from regsel.study.records import STATUS_NAMES, selected_terms, term_list
from regsel.study.store import Store, open_store
from regsel.study.summary import Record, differences, frequencies, summarise, windows

if TYPE_CHECKING:
    import pandas as pd


def load(folder: Path | str, run: int | None = None) -> "Results":
    """Open stored results, finished or partial. Nothing is computed or written.

    Parameters
    ----------
    folder : a results folder, written by `regsel run` or by `regsel.run(config, out)` of any release.
    run : which of the folder's runs, from 1, as `regsel report FOLDER --list` shows. Default: the latest.

    Returns
    -------
    Results, as `regsel.run` gives them. `partial` says whether the run has yet to finish.

    Examples
    --------
    >>> regsel.load("results/table1").summary
    """
    store = open_store(Path(folder))
    run = store.runs()[-1] if run is None else run
    return Results(store.plan(run), store, run_folder(Path(folder), store, run))


class Failure(NamedTuple):
    cell: int
    method: str
    trial: int
    traceback: str


class Results:
    def __init__(
        self, plan: Plan, store: Store, folder: Path | None, methods: dict[str, Method] | None = None
    ) -> None:
        self.plan, self.store, self.folder = plan, store, folder
        self._methods = methods or {}  # by series; absent from results that were loaded

    @cached_property
    def records(self) -> list[Record]:
        return summarise(self.plan, self.store)

    @cached_property
    def frequency_records(self) -> list[Record]:
        return frequencies(self.plan, self.store)

    @cached_property
    def difference_records(self) -> list[Record]:
        return differences(self.plan, self.store)

    @property
    def summary(self) -> "pd.DataFrame":
        """A row for each cell, method and number of cores."""
        return _frame(self.records)

    @property
    def frequencies(self) -> "pd.DataFrame":
        """How often each method selected each term."""
        return _frame(self.frequency_records)

    @property
    def differences(self) -> "pd.DataFrame":
        """Paired differences between methods."""
        return _frame(self.difference_records)

    @property
    def partial(self) -> bool:
        return not self.plan.finished

    @cached_property
    def failures(self) -> list[Failure]:
        """The first failed trial of each method in each cell."""
        found = (
            (cell, entry, self.store.failure(entry.series, cell.N)) for cell, entry in self.plan.entries()
        )
        return [Failure(cell.number, entry.label, *failure) for cell, entry, failure in found if failure]

    def write_tables(self, details: bool = False) -> None:
        """Write summary.csv into the results folder, and with `details` the other two tables."""
        if self.folder:
            write_records(self.folder / "summary.csv", self.records)
            if details:
                write_records(self.folder / "frequencies.csv", self.frequency_records)
                write_records(self.folder / "differences.csv", self.difference_records)

    def export(self, stream: TextIO) -> None:
        """Write every stored trial as CSV."""
        write_csv(
            stream, [*self.plan.cells[0].settings(), "method", "trial", "selected", "truth", "status"], []
        )
        for cell, entry in self.plan.entries():
            line = io.StringIO()
            write_csv(line, [*cell.settings().values(), entry.label], [])
            head, truth = line.getvalue().rstrip("\n"), term_list(cell.scenario.truth)
            for window in windows(cell):
                trials, records = self.store.read(entry.series, *window)
                if not len(trials):
                    continue
                # Most trials repeat an outcome, so each distinct one is spelt out once.
                outcomes = np.column_stack([records["selected"], records["status"]])
                _, first, which = np.unique(outcomes.view(f"V{outcomes.shape[1]}"), True, True)
                tails = [
                    f"{term_list(selected)},{truth},{STATUS_NAMES[status]}\n"
                    for selected, status in zip(
                        selected_terms(records[first], cell.scenario.m), records["status"][first], strict=True
                    )
                ]
                pairs = zip(trials.tolist(), which.ravel().tolist(), strict=True)
                stream.write("".join([f"{head},{trial},{tails[i]}" for trial, i in pairs]))

    def replay(self, cell: int, trial: int) -> Rows:
        """That trial's X and y."""
        scenario = self._cell(cell).scenario
        if scenario.n * scenario.m > MAX_NUMBERS:
            raise InputError(f"Cell {cell} has n × m over {MAX_NUMBERS:,}, too large to write out as rows.")
        return self._draw(cell, trial).rows(0)

    def rerun(self, cell: int, trial: int, method: Any) -> Fits:
        """Run a method on that trial: one of the study's, by its label, or any other."""
        specs = {
            entry.label.casefold(): self._methods.get(entry.series, entry.spec)
            for entry in self._cell(cell).entries
        }
        rule = parse_method(specs.get(method.casefold(), method) if isinstance(method, str) else method)
        batch = self._draw(cell, trial)
        if obstacle := rule.obstacle(batch.n, batch.terms):
            raise InputError(f"{rule.name} cannot run in cell {cell}: {obstacle}.")
        engine = make_engine(self.plan.engine, batch, self.plan.effort(self._cell(cell).scenario))
        return run_method(rule, engine, TrialsTruth(batch.scenario, len(batch)))

    def _cell(self, number: int) -> Cell:
        if not 0 <= number < len(self.plan.cells):
            raise InputError(f"There is no cell {number}. The cells are 0 to {len(self.plan.cells) - 1}.")
        return self.plan.cells[number]

    def _draw(self, number: int, trial: int) -> Trials:
        cell = self._cell(number)
        if not 0 <= trial < cell.N:
            raise InputError(f"Cell {number} has no trial {trial}. Its trials are 0 to {cell.N - 1}.")
        if self.plan.stream != stream_identity():
            versions = " and ".join(f"{name} {self.plan.versions.get(name)}" for name in ("regsel", "numpy"))
            raise InputError(f"These trials came from another random stream. Replay them with {versions}.")
        return draw(cell.scenario, self.plan.seed, trial, trial + 1)


def _frame(records: list[Record]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(records)
