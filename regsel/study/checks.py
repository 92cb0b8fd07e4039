"""The check of a finished study against the published values in its reference."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from regsel.study.reference import published
from regsel.study.results import Results
from regsel.study.rows import SummaryRow
from regsel.study.trials import Runner

LEVEL = 0.01  # for all cells together, by Bonferroni's correction
DOUBLING = 1.7, 2.5  # of an all-subsets method's fits, for each extra regressor
HIGHEST_DEGREE = 3  # of the polynomial growth of the other methods' fits
# A method that was published as this many times faster than another must take under half of its fits,
# from ORDER_FROM regressors on. With fewer, the published seconds are mostly overhead.
CLEARLY_FASTER = 3
ORDER_FROM = 12


class Verdict(NamedTuple):
    passed: bool
    lines: list[str]


def check(results: Results, runner: Runner) -> Verdict:
    """Accuracy by Fisher's exact test; seconds, which belong to another machine, by shape and order."""
    records = [record for record in results.records if record["N"]]
    accuracies = _check_accuracy(results, [r for r in records if r["cores"] == results.plan.cores[0]])
    shapes = _check_shape(results, runner, records)
    orders = _check_order(results, records)
    outcomes = accuracies + shapes + orders
    count, faults = len(outcomes), [fault for fault in outcomes if fault]
    if not count:
        hint = "Settings and labels must match, and seconds are checked only on the statsmodels engine."
        return Verdict(False, [f"Check failed: no cell matches the reference. {hint}"])
    what = " and ".join(
        f"{len(found)} {name}"
        for found, name in [
            (accuracies, "cells"),
            (shapes, "growth rates of OLS fits"),
            (orders, "orders of cost"),
        ]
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


def _check_accuracy(results: Results, records: list[SummaryRow]) -> list[str]:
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


def _check_shape(results: Results, runner: Runner, records: list[SummaryRow]) -> list[str]:
    curves: dict[tuple[Any, ...], dict[int, SummaryRow]] = defaultdict(dict)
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


def _check_order(results: Results, records: list[SummaryRow]) -> list[str]:
    """For each pair of methods of which one was published as clearly faster, its fault or an empty string."""
    timed: dict[tuple[int, int], list[tuple[SummaryRow, float]]] = defaultdict(list)
    for record in records:
        theirs = published(results.plan.reference, record, "seconds")
        if theirs and record["fits"] > 0 and record["m"] >= ORDER_FROM:
            timed[record["cell"], record["cores"]].append((record, theirs["seconds"] / theirs["N"]))
    faults = []
    for rivals in timed.values():
        for (fast, fast_seconds), (slow, slow_seconds) in permutations(rivals, 2):
            if slow_seconds > CLEARLY_FASTER * fast_seconds:
                share = fast["fits"] / slow["fits"]
                fault = f"{_name(fast)}: {share:.2f} times {slow['method']}'s fits, where under half are due"
                faults.append("" if share < 0.5 else fault)
    return faults


def _name(record: SummaryRow) -> str:
    return f"  cell {record['cell']} (k={record['k']}, m={record['m']}, n={record['n']}), {record['method']}"
