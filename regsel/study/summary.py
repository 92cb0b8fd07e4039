"""Stored trials to measures, a window at a time, so that memory does not grow with N."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from regsel.study.measures import MEASURES, Measure, Outcomes, Ratio, hits, percent, wilson
from regsel.study.plan import Cell, Entry, Plan
from regsel.study.records import FAILED, UNPROVEN, selected_terms
from regsel.study.store import Store

Record = dict[str, Any]
IMPRECISE = "max_N came before the precision asked for"


def windows(cell: Cell) -> Iterator[tuple[int, int]]:
    """They do not depend on how the work was split, so neither do the sums' rounding errors."""
    size = min(2**14, 2**19 // cell.scenario.m)
    return ((start, min(start + size, cell.N)) for start in range(0, cell.N, size))


def measures_of(plan: Plan) -> list[Measure]:
    outliers = any(cell.scenario.outliers for cell in plan.cells)
    return [
        m for m in MEASURES if not m.field or m.name in plan.metrics or (outliers and m.field == "caught")
    ]


def summarise(plan: Plan, store: Store) -> list[Record]:
    """A record for each cell, method and number of cores."""
    measures = measures_of(plan)
    records = []
    for cell in plan.cells:
        settings = cell.settings()
        for entry in cell.entries:
            measured = _measure(cell, entry, measures, store)
            cost, timings = store.cost(entry.series, cell.N), store.timings(entry.series)
            fits = cost.fits / measured["N"] if cost.engines == "statsmodels" else np.nan
            rest = {"engine": cost.engines, "fits": fits, "note": entry.obstacle or _note(cell, measured)}
            for cores in plan.cores:
                seconds = (
                    timings.get(cores, np.nan) if plan.timed else cost.seconds if measured["N"] else np.nan
                )
                records.append(settings | {"method": entry.label, "cores": cores} | measured | rest)
                records[-1]["seconds"] = seconds
    return records


def _note(cell: Cell, measured: Record) -> str:
    if measured["N"] < cell.N:
        return f"partial: {measured['N']} of {cell.N} trials"
    if (
        cell.width
        and cell.max_N == cell.N
        and measured["accuracy_high"] - measured["accuracy_low"] > cell.width
    ):
        return IMPRECISE
    return ""


def _measure(cell: Cell, entry: Entry, measures: list[Measure], store: Store) -> Record:
    ratios = {measure.name: Ratio() for measure in measures}
    trials = exact = failed = unproven = 0
    for window in windows(cell):
        _, records = store.read(entry.series, *window)
        if not len(records):
            continue
        status = np.bincount(records["status"], minlength=3).tolist()
        trials, failed, unproven = trials + len(records), failed + status[FAILED], unproven + status[UNPROVEN]
        exact += int(hits(records, cell.scenario).sum())
        outcomes = Outcomes(
            records[records["status"] != FAILED] if status[FAILED] else records, cell.scenario
        )
        for measure in measures:
            if not measure.field or measure.field in (records.dtype.names or ()):
                ratios[measure.name].add(*measure.parts(outcomes))
    accuracy, se = map(float, percent(exact, trials)) if trials else (np.nan, np.nan)
    low, high = wilson(exact, trials) if trials else (np.nan, np.nan)
    record = {"N": trials, "accuracy": accuracy, "accuracy_se": se, "seconds": np.nan, "failed": failed}
    record |= {"unproven": unproven, "accuracy_low": low, "accuracy_high": high}
    for measure in measures:
        record[measure.name], record[f"{measure.name}_se"] = ratios[measure.name].estimate(
            measure.scale, measure.root
        )
    return record


def frequencies(plan: Plan, store: Store) -> list[Record]:
    """How often each method selected each term; and the slope's bias and RMSE, if those were asked for."""
    records = []
    for cell, entry in plan.entries():
        scenario = cell.scenario
        trials, counts, powers = 0, np.zeros(scenario.m, int), np.zeros((3, scenario.m))
        for window in windows(cell):
            _, stored = store.read(entry.series, *window)
            if len(stored):
                stored = stored[stored["status"] != FAILED] if stored["status"].any() else stored
                trials += len(stored)
                counts += selected_terms(stored, scenario.m).sum(axis=0, dtype=np.int16)
                if "errors" in (stored.dtype.names or ()):
                    powers += [(stored["errors"] ** power).sum(axis=0) for power in (1, 2, 4)]
        if not trials:
            continue
        columns = {
            "term": np.array(scenario.names),
            "beta": scenario.coefficients,
            "true": 1 * scenario.truth,
        }
        columns["frequency"], columns["frequency_se"] = percent(counts, trials)
        if {"bias", "rmse"} & set(plan.metrics):
            mean, square, fourth = powers / trials
            columns["bias"], columns["bias_se"] = mean, np.sqrt(abs(square - mean**2) / trials)
            columns["rmse"] = np.sqrt(square)
            columns["rmse_se"] = np.sqrt(
                abs(fourth - square**2) / trials / np.where(square > 0, 4 * square, 1)
            )
        head = {"cell": cell.number, "method": entry.label}
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        records += [head | dict(zip(columns, row, strict=True)) for row in rows]
    return records


def differences(plan: Plan, store: Store) -> list[Record]:
    """Each method less each earlier one, trial by trial. They saw the same data, so shared noise cancels."""
    scales = {"accuracy": 100} | ({"test_error": 1} if "test_error" in plan.metrics else {})
    records = []
    for cell in plan.cells:
        ratios: dict[tuple[str, str, str], Ratio] = defaultdict(Ratio)
        for start, stop in windows(cell):
            values = {entry.label: _per_trial(cell, entry, store, start, stop) for entry in cell.runnable}
            for (baseline, method), name in itertools.product(itertools.combinations(values, 2), scales):
                paired = values[method][name] - values[baseline][name]
                ratios[method, baseline, name].add(paired[~np.isnan(paired)], 1)
        for (method, baseline, name), ratio in ratios.items():
            difference, se = ratio.estimate(scales[name])
            record = {"cell": cell.number, "method": method, "baseline": baseline, "measure": name}
            records.append(record | {"difference": difference, "difference_se": se})
    return records


def _per_trial(cell: Cell, entry: Entry, store: Store, start: int, stop: int) -> dict[str, np.ndarray]:
    """NaN for a trial without a value."""
    values = {name: np.full(stop - start, np.nan) for name in ("accuracy", "test_error")}
    trials, records = store.read(entry.series, start, stop)
    if len(trials):
        values["accuracy"][trials - start] = hits(records, cell.scenario)
        if "test_error" in (records.dtype.names or ()):
            values["test_error"][trials - start] = np.where(
                records["status"] == FAILED, np.nan, records["test_error"]
            )
    return values
