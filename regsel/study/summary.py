"""Stored trials to measures, a window at a time, so that memory does not grow with N."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from regsel.study.measures import SELECTION_MEASURES, Measure, Outcomes, hits, wilson
from regsel.study.metrics import AUTOMATIC, METRICS, metrics_of
from regsel.study.plan import Cell, Entry, Plan
from regsel.study.records import FAILED, UNPROVEN, selected_terms, true_terms
from regsel.study.rows import DifferenceRow, FrequencyRow, SummaryRow
from regsel.study.store import Store
from regsel.study.uncertainty import Ratio, mean_error, percent

IMPRECISE = "max_N came before the precision asked for"


def windows(cell: Cell) -> Iterator[tuple[int, int]]:
    """Ranges of trials. They do not depend on how the work was split, so neither does the sums' rounding."""
    size = min(2**14, 2**19 // cell.scenario.m)
    return ((start, min(start + size, cell.N)) for start in range(0, cell.N, size))


def measures_of(plan: Plan) -> list[Measure]:
    """The measures that any cell has, besides accuracy, in the order of their columns."""
    used = {metric for cell in plan.cells for metric in metrics_of(plan.metrics, cell.scenario)}
    metrics = [metric for metric in [*METRICS.built_in.values(), *AUTOMATIC] if metric in used]
    return [*SELECTION_MEASURES, *(measure for metric in metrics for measure in metric.measures)]


def summarise(plan: Plan, store: Store) -> list[SummaryRow]:
    """A row for each cell, method and number of cores."""
    blanks = {column: np.nan for each in measures_of(plan) for column in (each.name, f"{each.name}_se")}
    rows = []
    for cell, settings in zip(plan.cells, plan.settings(), strict=True):
        measures = _cell_measures(plan, cell)
        for entry in cell.entries:
            counted, measured = _measure(cell, entry, measures, store)
            cost, timings = store.cost(entry.series, cell.N), store.timings(entry.series)
            fits = cost.fits / counted["N"] if cost.engines == "statsmodels" else np.nan
            rest = {"engine": cost.engines, "fits": fits, "note": entry.obstacle or _note(cell, counted)}
            for cores in plan.cores:
                row: dict[str, Any] = (
                    settings | {"method": entry.label, "cores": cores} | counted | blanks | measured | rest
                )
                if plan.timed:
                    row["seconds"] = timings.get(cores, np.nan)
                elif counted["N"]:
                    row["seconds"] = cost.seconds
                rows.append(SummaryRow(**row))
    return rows


def is_imprecise(cell: Cell, row: dict[str, Any]) -> bool:
    """Whether a cell under `precision` reached max_N with this method's interval still too wide."""
    if not cell.width or row["N"] != cell.max_N:
        return False
    return row["accuracy_high"] - row["accuracy_low"] > cell.width


def _note(cell: Cell, counted: dict[str, Any]) -> str:
    if counted["N"] < cell.N:
        return f"partial: {counted['N']} of {cell.N} trials"
    return IMPRECISE if is_imprecise(cell, counted) else ""


def _cell_measures(plan: Plan, cell: Cell) -> list[Measure]:
    metrics = metrics_of(plan.metrics, cell.scenario)
    return [*SELECTION_MEASURES, *(measure for metric in metrics for measure in metric.measures)]


def _measure(
    cell: Cell, entry: Entry, measures: list[Measure], store: Store
) -> tuple[dict[str, float], dict[str, float]]:
    """The columns that count trials, and those of the measures."""
    ratios = {measure.name: Ratio() for measure in measures}
    trials = exact = failed = unproven = 0
    for window in windows(cell):
        _, records = store.read(entry.series, *window)
        if not len(records):
            continue
        status = np.bincount(records["status"], minlength=3).tolist()
        trials, failed, unproven = trials + len(records), failed + status[FAILED], unproven + status[UNPROVEN]
        exact += int(hits(records, cell.scenario).sum())
        outcomes = Outcomes(_answered(records), cell.scenario)
        for measure in measures:
            ratios[measure.name].add(measure.values(outcomes), measure.out_of(outcomes))
    accuracy, se = map(float, percent(exact, trials)) if trials else (np.nan, np.nan)
    low, high = wilson(exact, trials) if trials else (np.nan, np.nan)
    counted = {"N": trials, "accuracy": accuracy, "accuracy_se": se, "seconds": np.nan, "failed": failed}
    counted |= {"unproven": unproven, "accuracy_low": low, "accuracy_high": high}
    measured: dict[str, float] = {}
    for measure in measures:
        value, error = ratios[measure.name].estimate(measure.scale, measure.root)
        measured |= {measure.name: value, f"{measure.name}_se": error}
    return counted, measured


def _answered(records: np.ndarray) -> np.ndarray:
    """Those that did not fail."""
    return records[records["status"] != FAILED] if records["status"].any() else records


def frequencies(plan: Plan, store: Store) -> list[FrequencyRow]:
    """How often each method selected each term; and the slope's bias and RMSE, if its errors are stored."""
    rows = []
    for cell, entry in plan.entries():
        columns = _term_columns(cell, entry, store)
        for values in zip(*(column.tolist() for column in columns.values()), strict=True):
            rows.append(
                FrequencyRow(cell=cell.number, method=entry.label, **dict(zip(columns, values, strict=True)))
            )
    return rows


def _term_columns(cell: Cell, entry: Entry, store: Store) -> dict[str, np.ndarray]:
    """Each has a value for each term. There are none if no trial has an answer."""
    scenario, trials = cell.scenario, 0
    selected, true = np.zeros((2, scenario.m), int)
    powers = None  # the sums of the errors' first, second and fourth powers
    for window in windows(cell):
        _, records = store.read(entry.series, *window)
        if not len(records):
            continue
        records = _answered(records)
        trials += len(records)
        selected += selected_terms(records, scenario.m).sum(axis=0, dtype=np.int16)
        if scenario.true_terms is None:
            true += true_terms(records, scenario).sum(axis=0)
        if "errors" in (records.dtype.names or ()):
            sums = np.array([(records["errors"] ** power).sum(axis=0) for power in (1, 2, 4)])
            powers = sums if powers is None else powers + sums
    if not trials:
        return {}
    columns = {
        "term": np.array(scenario.names),
        "beta": np.full(scenario.m, np.nan) if scenario.coefficients is None else scenario.coefficients,
        "true": true / trials if scenario.true_terms is None else scenario.true_terms.astype(int),
    }
    columns["frequency"], columns["frequency_se"] = percent(selected, trials)
    if powers is not None:
        mean, square, fourth = powers / trials
        columns["bias"], columns["bias_se"] = mean, mean_error(mean, square, trials)
        columns["rmse"] = rmse = np.sqrt(square)
        columns["rmse_se"] = mean_error(square, fourth, trials) / np.where(rmse > 0, 2 * rmse, 1)
    return columns


def differences(plan: Plan, store: Store) -> list[DifferenceRow]:
    """Each method less each earlier one, trial by trial. They saw the same data, so shared noise cancels."""
    rows = []
    for cell in plan.cells:
        measures = [measure for measure in _cell_measures(plan, cell) if measure.paired]
        scales = {"accuracy": 100.0} | {measure.name: measure.scale for measure in measures}
        ratios: dict[tuple[str, str, str], Ratio] = defaultdict(Ratio)
        for window in windows(cell):
            values = {
                entry.label: _per_trial(cell, entry, measures, store, *window) for entry in cell.runnable
            }
            for (baseline, method), name in itertools.product(itertools.combinations(values, 2), scales):
                paired = values[method][name] - values[baseline][name]
                ratios[method, baseline, name].add(paired[~np.isnan(paired)], 1)
        for (method, baseline, name), ratio in ratios.items():
            difference, se = ratio.estimate(scales[name])
            rows.append(
                DifferenceRow(
                    cell=cell.number,
                    method=method,
                    baseline=baseline,
                    measure=name,
                    difference=difference,
                    difference_se=se,
                )
            )
    return rows


def _per_trial(
    cell: Cell, entry: Entry, measures: list[Measure], store: Store, start: int, stop: int
) -> dict[str, np.ndarray]:
    """Each trial's accuracy and measures, before scaling; NaN for a trial without a value."""
    values = {name: np.full(stop - start, np.nan) for name in ["accuracy", *(m.name for m in measures)]}
    trials, records = store.read(entry.series, start, stop)
    if len(trials):
        values["accuracy"][trials - start] = hits(records, cell.scenario)
        answered = records["status"] != FAILED
        for measure in measures:
            outcomes = Outcomes(records[answered], cell.scenario)
            values[measure.name][trials[answered] - start] = measure.values(outcomes)
    return values
