"""A worker's job: some methods on a range of one cell's trials."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regsel.core.batch import Batch
from regsel.engines.choice import make_engine
from regsel.methods.base import Method, run_method
from regsel.study.generator import Generator
from regsel.study.metrics import Fitted, metrics_of
from regsel.study.plan import Plan
from regsel.study.records import Chunk
from regsel.study.scenario import Scenario
from regsel.study.scoring import Scorer

_BATCH_NUMBERS = 2**21
_BATCH_TRIALS = 2000
_TIME_BOX = 1.0  # seconds, after which a worker hands back what it has not begun


class TrialRange(NamedTuple):
    """Trials `start` to `stop` − 1 of a cell, under the methods of these series."""

    cell: int
    series: tuple[str, ...]
    start: int
    stop: int
    deaths: int = 0  # of workers that held it


WARM_UP = TrialRange(0, (), 0, 0)  # asks a worker only to get ready


class Done(NamedTuple):
    chunks: list[Chunk]
    stop: int  # the first trial not done
    seconds: float


@dataclass(frozen=True)
class Runner:
    """All that a worker needs. Called with a range of trials, it runs them."""

    plan: Plan
    methods: dict[str, Method]  # by series

    def __call__(self, task: TrialRange) -> Done:
        if task == WARM_UP:
            self.warm_up()
            return Done([], 0, 0.0)
        began = time.perf_counter()
        scenario = self.plan.cells[task.cell].scenario
        numbers = (
            scenario.n * (scenario.m + 1) if self._needs_rows(task.series) else scenario.numbers_per_trial
        )
        if any(self.methods[series].traits.needs_validation for series in task.series):
            numbers = max(numbers, scenario.validation_numbers)
        size = max(1, min(_BATCH_TRIALS, _BATCH_NUMBERS // numbers))
        if not self.is_quick(task):
            size = min(size, math.ceil((task.stop - task.start) / 8))
        parts: list[list[Chunk]] = []
        stop = task.start
        while stop < task.stop and (not parts or time.perf_counter() - began < _TIME_BOX):
            start, stop = stop, min(stop + size, task.stop)
            parts.append(self._run(scenario, task.series, start, stop))
        return Done(
            [_joined(chunks) for chunks in zip(*parts, strict=True)], stop, time.perf_counter() - began
        )

    def is_quick(self, task: TrialRange) -> bool:
        """Whether its trials are sure to take well under a millisecond each."""
        scenario = self.plan.cells[task.cell].scenario
        if not all(metric.quick for metric in metrics_of(self.plan.metrics, scenario)):
            return False
        small = not self._needs_rows(task.series) and scenario.numbers_per_trial <= 10_000
        return small and all(self.methods[series].models_tried(scenario.m) <= 2**16 for series in task.series)

    def failure(self, task: TrialRange, reason: str) -> Chunk:
        records = Scorer(self.plan.cells[task.cell].scenario, self.plan.metrics).failed()
        return Chunk(task.series[0], task.start, records, self.plan.engine, failure=(task.start, reason))

    def warm_up(self) -> None:
        """Import and compile what the methods need, on a toy problem. Users' own methods are left alone."""
        kinds = {
            type(method): series for series, method in self.methods.items() if not method.traits.users_code
        }
        self._run(Scenario(k=2, m=4, n=40, sigma=1.0, pattern="ones"), tuple(kinds.values()), 0, 1)

    def _run(self, scenario: Generator, all_series: tuple[str, ...], start: int, stop: int) -> list[Chunk]:
        batch, truth = scenario.draw(self.plan.seed, start, stop)
        scorer, chunks = Scorer(scenario, self.plan.metrics), []
        self._draw_ahead(batch, all_series)
        for series in all_series:
            engine = make_engine(self.plan.engine, batch, self.plan.effort(scenario))
            began = time.perf_counter()
            fits = run_method(self.methods[series], engine, truth)
            seconds = time.perf_counter() - began
            records = scorer.records(Fitted(batch, truth, fits, self.methods[series], engine))
            failure = min(((start + i, text) for i, text in fits.failures.items()), default=None)
            chunks.append(Chunk(series, start, records, self.plan.engine, seconds, engine.fits, failure))
        return chunks

    def _draw_ahead(self, batch: Batch, all_series: tuple[str, ...]) -> None:
        """Drawing is no method's time. Wide data are factorised only by a method that needs that."""
        if self._needs_rows(all_series):
            _ = batch.data
        for traits in (self.methods[series].traits for series in all_series):
            if not traits.needs_rows:
                _ = batch.coordinates
            if traits.uses_engine and batch.n > batch.terms.n_columns:
                _ = batch.triangle
            if traits.needs_validation:
                _ = batch.means, batch.validation.coordinates, batch.validation.means

    def _needs_rows(self, all_series: tuple[str, ...]) -> bool:
        return self.plan.engine != "fast" or any(self.methods[name].traits.needs_rows for name in all_series)


def _joined(chunks: tuple[Chunk, ...]) -> Chunk:
    return chunks[0]._replace(
        records=np.concatenate([chunk.records for chunk in chunks]),
        seconds=sum(chunk.seconds for chunk in chunks),
        fits=sum(chunk.fits for chunk in chunks),
        failure=next((chunk.failure for chunk in chunks if chunk.failure), None),
    )
