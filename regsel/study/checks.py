"""Checks of a finished study: against published values, and against the other engine."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regsel.engines.base import EngineName, Progress
from regsel.study.records import OK, selected_terms, term_list
from regsel.study.reference import published
from regsel.study.results import Results
from regsel.study.run import execute
from regsel.study.summary import Record, windows
from regsel.study.trials import Runner

LEVEL = 0.01  # for all cells together, by Bonferroni's correction
DOUBLING = 1.7, 2.5  # of an all-subsets method's fits, for each extra regressor
HIGHEST_DEGREE = 3  # of the polynomial growth of the other methods' fits


class Verdict(NamedTuple):
    passed: bool
    lines: list[str]


def check(results: Results, runner: Runner) -> Verdict:
    """Accuracy by Fisher's exact test; seconds, which belong to another machine, by their shape."""
    records = [record for record in results.records if record["N"]]
    accuracies = _check_accuracy(results, [r for r in records if r["cores"] == results.plan.cores[0]])
    shapes = _check_shape(results, runner, records)
    count, faults = len(accuracies) + len(shapes), [fault for fault in accuracies + shapes if fault]
    if not count:
        hint = "Settings and labels must match, and seconds are checked only on the statsmodels engine."
        return Verdict(False, [f"Check failed: no cell matches the reference. {hint}"])
    what = " and ".join(
        f"{len(found)} {name}"
        for found, name in [(accuracies, "cells"), (shapes, "growth rates of OLS fits")]
        if found
    )
    reference = results.plan.reference
    used = {
        id(published(reference, record, value)) for record in records for value in ("accuracy", "seconds")
    }
    unused = [row for row in reference if id(row) not in used]
    rest = (
        [f"Rows of the reference that match no cell: {len(unused)}, such as {unused[0]}."] if unused else []
    )
    if faults:
        return Verdict(
            False, [f"Check failed: of {what}, {len(faults)} disagree with the reference.", *faults, *rest]
        )
    return Verdict(True, [f"Check passed: all {what} agree with the reference.", *rest])


def _check_accuracy(results: Results, records: list[Record]) -> list[str]:
    """For each cell compared, its fault or an empty string."""
    pairs = [
        (ours, theirs) for ours in records if (theirs := published(results.plan.reference, ours, "accuracy"))
    ]
    if not pairs:
        return []
    from scipy.stats import fisher_exact

    faults = []
    for ours, theirs in pairs:
        counts = [(round(row["accuracy"] * row["N"] / 100), round(row["N"])) for row in (ours, theirs)]
        p = fisher_exact([[right, trials - right] for right, trials in counts]).pvalue
        fault = f"{_name(ours)}: {ours['accuracy']:.1f}% against {theirs['accuracy']:g}% (p = {p:.1g})"
        faults.append(fault if p < LEVEL / len(pairs) else "")
    return faults


def _check_shape(results: Results, runner: Runner, records: list[Record]) -> list[str]:
    curves: dict[tuple[Any, ...], dict[int, Record]] = defaultdict(dict)
    for record in records:
        if record["fits"] > 0 and published(results.plan.reference, record, "seconds"):
            cell = results.plan.cells[record["cell"]]
            method = next(
                runner.methods[entry.series] for entry in cell.entries if entry.label == record["method"]
            )
            curves[record["method"], method.traits.exhaustive, replace(cell.scenario, m=0)][record["m"]] = (
                record
            )
    faults = []
    for (_, exhaustive, _), curve in curves.items():
        points = [curve[m] for m in sorted(curve)]
        if exhaustive:
            for low, high in pairwise(points):
                growth = (high["fits"] / low["fits"]) ** (1 / (high["m"] - low["m"]))
                fault = f"{_name(high)}: fits grow ×{growth:.2f} a regressor, where they should double"
                faults.append("" if DOUBLING[0] <= growth <= DOUBLING[1] else fault)
        elif len(points) > 1:
            low, high = points[0], points[-1]
            degree = math.log(high["fits"] / low["fits"], high["m"] / low["m"])
            faults.append(
                "" if 0 < degree <= HIGHEST_DEGREE else f"{_name(high)}: fits grow as m^{degree:.1f}"
            )
    return faults


def _name(record: Record) -> str:
    return f"  cell {record['cell']} (k={record['k']}, m={record['m']}, n={record['n']}), {record['method']}"


def auditor(runner: Runner, trials: int) -> Runner:
    """The study's first trials on the other engine, for the methods that use one."""
    plan = runner.plan
    cells = [
        replace(
            cell,
            N=min(cell.N, trials),
            width=None,
            max_N=None,
            entries=[entry for entry in cell.runnable if runner.methods[entry.series].traits.uses_engine],
        )
        for cell in plan.cells
    ]
    other: EngineName = "statsmodels" if plan.engine == "fast" else "fast"
    return Runner(
        replace(plan, cells=cells, engine=other, timed=False, cores=[max(plan.cores)]), runner.methods
    )


def audit(results: Results, runner: Runner, trials: int, progress: Progress | None = None) -> Verdict:
    """Redo `trials` trials a cell on the other engine, and compare the selections."""
    second = auditor(runner, trials)
    redone = [execute(second, None, Path(), False, None, progress)]
    if any(record["engine"] not in ("", runner.plan.engine) for record in results.records):
        # Some stored trials came from the other engine, so for them this one is the other.
        redone.append(execute(auditor(second, trials), None, Path(), False, None, progress))
    count, faults = 0, []
    for other in redone:
        for cell, entry in other.plan.entries():
            for window in windows(cell):
                numbers, ours = results.store.read(entry.series, *window)
                _, theirs = other.store.read(entry.series, *window)
                compared = (ours["status"] == OK) & (theirs["status"] == OK)
                count += int(compared.sum()) * (other is redone[0])
                for i in np.flatnonzero(compared & (ours["selected"] != theirs["selected"]).any(axis=1)):
                    stored, again = (term_list(selected_terms(r[i], cell.scenario.m)) for r in (ours, theirs))
                    where = f"  cell {cell.number}, trial {numbers[i]}, {entry.label}"
                    faults.append(f"{where}: stored [{stored}], {other.plan.engine} [{again}]")
    if faults or not count:
        cause = f"{len(faults)} of {count} selections differ" if count else "no selection could be compared"
        return Verdict(False, [f"Audit failed: {cause}.", *faults[:50]])
    return Verdict(True, [f"Audit passed: both engines make the same {count} selections."])
