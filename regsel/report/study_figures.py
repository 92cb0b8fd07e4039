"""A study's figures: curves against one setting, with a panel for each value of the others."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from regsel.core.text import printable
from regsel.report.page import COLOURS, MARKERS, Picture, styled
from regsel.report.study_layout import axis_title, describe, setting, varied_axes
from regsel.report.study_tables import first_pass
from regsel.study.measures import Measure
from regsel.study.plan import Plan
from regsel.study.reference import published
from regsel.study.results import Results
from regsel.study.rows import SummaryRow

_MOST_PANELS = 24
Band = Callable[[SummaryRow], tuple[float, float, float]]  # the value, and its lower and upper limits


def accuracy_picture(results: Results) -> Picture:
    def reference(record: SummaryRow) -> float:
        return (published(results.plan.reference, record, "accuracy") or {}).get("accuracy", np.nan)

    figure, remark = _curves(
        results.plan,
        first_pass(results),
        "exactly right, %",
        lambda r: (r["accuracy"], r["accuracy_low"], r["accuracy_high"]),
        reference,
    )
    figure.axes[0].set_ylim(-2, 102)
    caption = (
        f"Trials in which each method selected exactly the true set, with Wilson's 95% intervals.{remark}"
    )
    return Picture("study-accuracy", caption, figure)


def measure_picture(results: Results, measure: Measure) -> Picture:
    def band(record: SummaryRow) -> tuple[float, float, float]:
        value, reach = record[measure.name], 1.96 * np.nan_to_num(record[f"{measure.name}_se"])
        return value, value - reach, value + reach

    figure, remark = _curves(results.plan, first_pass(results), measure.title, band)
    if measure.scale == 100:
        low, high = figure.axes[0].get_ylim()
        figure.axes[0].set_ylim(max(low, -1), min(high, 101))
    return Picture(f"study-{measure.name}", f"{measure.title}, with 95% intervals.{remark}", figure)


def timing_picture(results: Results) -> Picture:
    plan = results.plan
    records = [r for r in results.records if r["cores"] == max(plan.cores) and r["seconds"] > 0]
    figure, remark = _curves(
        plan, records, "seconds per 1000 trials", lambda r: (1000 * r["seconds"] / r["N"],) * 3
    )
    figure.axes[0].set_yscale("log")
    _plain_logs(figure.axes[0].yaxis)
    kind = (
        f"Wall time of each method alone on {max(plan.cores)} cores" if plan.timed else "Time in the workers"
    )
    return Picture("study-timing", f"{kind}.{remark}", figure)


@styled
def cost_picture(results: Results) -> Picture:
    records = [record for record in first_pass(results) if record["N"] and record["seconds"] > 0]
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    counts = np.bincount([record["cell"] for record in records], minlength=1)
    for label, style in _styles(results.plan).items():
        own = [record for record in records if record["method"] == label]
        costs, accuracies = (
            np.array([[1000 * r["seconds"] / r["N"], r["accuracy"]] for r in own]).reshape(-1, 2).T
        )
        axes.plot(costs, accuracies, style["marker"], color=style["color"], markersize=4, alpha=0.3)
        if (common := counts[[record["cell"] for record in own]] == counts.max()).any():
            mean = costs[common].mean(), accuracies[common].mean()
            axes.plot(*mean, style["marker"], color=style["color"], markersize=12, mec="white", zorder=3)
    axes.set(xscale="log", xlabel="seconds per 1000 trials", ylabel="exactly right, %", ylim=(-4, 104))
    _plain_logs(axes.xaxis)
    _legend(figure, results.plan, False)
    caption = (
        "Accuracy against cost. A small mark is a cell; a large one is the mean of the cells that all share."
    )
    return Picture("study-cost", caption, figure)


@styled
def _curves(
    plan: Plan,
    records: Sequence[SummaryRow],
    title: str,
    band: Band,
    reference: Callable[[SummaryRow], float] | None = None,
) -> tuple[Figure, str]:
    """The figure, and a remark on what it leaves out."""
    along, panels, remark = _panels(plan, [record for record in records if record["N"]])
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    size = (7.5, 4.4) if len(panels) == 1 else (1.6 + 3 * columns, 0.6 + 2.7 * rows)
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    compared = False
    for axes, (name, panel) in zip(grid, panels.items(), strict=False):
        names = _set_x_axis(axes, along, panel)
        axes.set_xlabel(axis_title(plan, along))
        styles = _styles(plan)
        for place, (label, style) in enumerate(styles.items()):
            own = sorted((r for r in panel if r["method"] == label), key=lambda record: record[along])
            if not own:
                continue
            x = np.array([names.index(r[along]) if names else r[along] for r in own], float)
            value, low, high = np.array([band(record) for record in own]).T
            if names:
                x += 0.7 * ((place + 0.5) / len(styles) - 0.5)
                axes.errorbar(x, value, abs(np.array([low, high]) - value), **style | {"linestyle": ""})
            else:
                axes.plot(x, value, **style)
                axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
            if reference and np.isfinite(theirs := [reference(record) for record in own]).any():
                axes.plot(x, theirs, "x", color=style["color"], markersize=7, markeredgewidth=1)
                compared = True
        axes.set_title(printable(name), fontsize="medium", wrap=True)
        axes.grid(axis="y", alpha=0.25)
    for axes in grid[len(panels) :]:
        axes.remove()
    figure.supylabel(title, fontsize="medium")
    _legend(figure, plan, compared)
    return figure, remark


def _panels(plan: Plan, records: Sequence[SummaryRow]) -> tuple[str, dict[str, list[SummaryRow]], str]:
    """The setting along the x axis, each panel's records, and a remark on the cells left out."""
    varied = varied_axes(plan)
    settings = plan.settings()
    numeric = [axis for axis in varied if not isinstance(settings[0][axis], str | bool)]
    along = max(
        reversed(numeric or varied), key=lambda axis: len({row[axis] for row in settings}), default="cell"
    )
    panels = defaultdict(list)
    for record in records:
        panels[describe(record, [axis for axis in varied if axis != along])].append(record)
    curves = {name: panel for name, panel in panels.items() if len({record[along] for record in panel}) > 1}
    shown = dict(list((curves or panels).items())[:_MOST_PANELS])
    left_out = len({r["cell"] for name in panels.keys() - shown.keys() for r in panels[name]})
    return along, shown or {"": []}, f" {left_out} other cells are only in the tables." if left_out else ""


def _set_x_axis(axes: Axes, along: str, panel: Sequence[SummaryRow]) -> list[Any]:
    """Gives the categories, if the setting is not a quantity."""
    values = list(dict.fromkeys(record[along] for record in panel))
    if len(values) < 2 or along == "cell" or isinstance(values[0], str | bool):
        axes.set_xticks(range(len(values)), [printable(setting(value)) for value in values])
        axes.set_xlim(-0.5, max(len(values), 1) - 0.5)
        return values
    if min(values) > 0 and max(values) / min(values) > 12:
        axes.set_xscale("log")
        _plain_logs(axes.xaxis)
        if isinstance(values[0], int):
            low, high = min(values), max(values)
            marks = [d * 10**e for e in range(8) for d in ((1, 2, 3, 5, 7) if high < 100 * low else (1,))]
            axes.set_xticks([mark for mark in marks if low <= mark <= high])
    elif isinstance(values[0], int):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return []


def _plain_logs(axis: Any) -> None:
    """matplotlib's own labels for a logarithmic axis are mathtext, which is off."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
    low, high = axis.get_view_interval()
    if high < 30 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 4 * low else "all"))


def _styles(plan: Plan) -> dict[str, dict[str, Any]]:
    return {
        label: {
            "color": COLOURS[i % len(COLOURS)],
            "marker": MARKERS[i % len(MARKERS)],
            "linestyle": ["-", "--", ":"][i // len(COLOURS) % 3],
            "markersize": 4,
            "linewidth": 1.3,
        }
        for i, label in enumerate(plan.labels)
    }


def _legend(figure: Figure, plan: Plan, compared: bool) -> None:
    entries = [(Line2D([], [], **style), printable(label)) for label, style in _styles(plan).items()]
    if compared:
        entries.append((Line2D([], [], color="black", marker="x", linestyle=""), "reference"))
    figure.legend(*zip(*entries, strict=True), loc="outside right upper", frameon=False)
