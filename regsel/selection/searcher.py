"""Runs methods on one design, within the work that the user allows."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from regsel.core.errors import InputError
from regsel.core.pool import available_cores
from regsel.design.design import Design
from regsel.engines.base import Effort, Engine, EngineName, Progress
from regsel.engines.choice import make_engine
from regsel.methods.base import Method, run_method
from regsel.selection.model import Model
from regsel.selection.sample import Sample, split

Watcher = Callable[[str], AbstractContextManager[Progress]]  # given what is being done
Answer = TypeVar("Answer")

# Budgets are in billions of units of work: each is about a second on one core.
UNIT = 1e9
MAIN_BUDGET = 20.0  # for a search that was asked for
LEAD_BUDGET = 5.0  # for the first method, when none was named
SIDE_BUDGET = 0.5  # for each of those in the default grid
_RESAMPLE_BUDGET = 0.1
# Past this many columns a proof comes at once or never, and the best model is found early.
_HOPELESS_COLUMNS, _HOPELESS_BUDGET, _HOPELESS_RESAMPLE_BUDGET = 100, 2.0, 0.01


class Searcher:
    def __init__(
        self,
        design: Design,
        holdout: float | None,
        budget: float | None,
        seed: int,
        cores: int | None,
        engine: EngineName,
        watcher: Watcher | None,
    ) -> None:
        self.held_out: Sample | None
        self.design, self.seed, self.engine_name = design, seed, engine
        self.sample, self.held_out = (
            (Sample.of(design), None) if holdout is None else split(design, holdout, seed)
        )
        self.problems = self.sample.problems(design.terms, seed)
        self.cores = cores or _all_cores()
        self._budget, self._watcher = budget, watcher

    def run(self, label: str, method: Method, budget: float = MAIN_BUDGET) -> Model:
        engine = self.engine(budget)
        selection = self.watched(label, engine, lambda engine: run_method(method, engine))
        if selection.failures:
            raise InputError(f"The method {label} failed:\n{selection.failures[0].rstrip()}")
        model = Model(label, method, self.design, self.sample, self.held_out, engine, selection)
        if not model.proven:
            self.warn_unproven(label, engine)
        return model

    def engine(self, budget: float = MAIN_BUDGET) -> Engine:
        return make_engine(self.engine_name, self.problems, Effort(self._work(budget), self.cores))

    def resample_effort(self) -> Effort:
        return Effort(self._work(_RESAMPLE_BUDGET, _HOPELESS_RESAMPLE_BUDGET))

    def _work(self, default: float, if_hopeless: float = _HOPELESS_BUDGET) -> float:
        """The units that a search may spend."""
        if self.sample.data.shape[1] > _HOPELESS_COLUMNS + 1:
            default = min(default, if_hopeless)
        return UNIT * (self._budget or default)

    def watched(self, what: str, engine: Engine, search: Callable[[Engine], Answer]) -> Answer:
        if self._watcher is None:
            return search(engine)
        effort = engine.effort
        with self._watcher(what) as progress:
            engine.effort = replace(effort, progress=progress)
            answer = search(engine)
        engine.effort = effort
        return answer

    def watch(self, what: str) -> AbstractContextManager[Any]:
        return self._watcher(what) if self._watcher else nullcontext()

    def warn_unproven(self, what: str, engine: Engine) -> None:
        logging.getLogger("regsel").warning(
            f"{what}: not proven. The search used up its budget of {engine.effort.budget / UNIT:g}; "
            "raise --budget, or lower --max-size."
        )


_all_cores = cache(available_cores)  # it reads files, which takes longer than a small search
