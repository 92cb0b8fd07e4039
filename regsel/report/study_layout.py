"""Which of a study's settings vary, and the words for those that do not."""

from collections.abc import Iterable, Sequence
from typing import Any

from regsel.study.generator import Settings
from regsel.study.noise import OUTLIER_SHIFT, SHAPES
from regsel.study.plan import Plan


def varied_axes(plan: Plan) -> list[str]:
    """The settings that tell the cells apart. Those that only follow from others are left out."""
    rows = plan.settings()
    derived = set.intersection(*(cell.scenario.derived() for cell in plan.cells))
    given = ["case", *(axis for axis in _in_order(plan, rows[0]) if axis not in derived)]
    varied = [axis for axis in given if len({row[axis] for row in rows}) > 1]
    if "case" in varied:  # a case's label stands for whatever is fixed within it
        labels = len({row["case"] for row in rows})
        varied = ["case", *(a for a in varied if len({(row["case"], row[a]) for row in rows}) > labels)]
    return varied


def _in_order(plan: Plan, row: Settings) -> list[str]:
    """The generator's settings among the columns, from the slowest to vary to the fastest."""
    declared = plan.cells[0].scenario.declared()
    return sorted((name for name in declared if name in row), key=lambda name: declared[name].axis)


def axis_title(plan: Plan, axis: str) -> str:
    """A setting's name, with its meaning if it has declared one."""
    declared = plan.cells[0].scenario.declared().get(axis)
    return f"{axis}, {declared.meaning}" if declared and declared.meaning else axis


def number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "–" if value != value else f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def setting(value: Any) -> str:
    """Unlike a result, a setting keeps the digits that tell it from its neighbours."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def describe(settings: Settings, axes: Iterable[str]) -> str:
    return ", ".join(settings[a] if a == "case" else f"{a} = {setting(settings[a])}" for a in axes)


def fixed_settings(plan: Plan, shown: Sequence[str]) -> str:
    """The settings that all cells share, but for those `shown` and those that go without saying."""
    rows = plan.settings()
    silent = set.intersection(*(cell.scenario.unremarkable() for cell in plan.cells)).union(shown)
    fixed = [axis for axis in _in_order(plan, rows[0]) if len({row[axis] for row in rows}) == 1]
    return describe(rows[0], [axis for axis in fixed if axis not in silent])


def counted(count: int, noun: str) -> str:
    """Such as "1 cell" and "2,000 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def trials_words(plan: Plan) -> str:
    least, most = min(cell.N for cell in plan.cells), max(cell.N for cell in plan.cells)
    return f"{counted(most, 'trial')} a cell" if least == most else f"{least:,} to {most:,} trials a cell"


def design_in_words(plan: Plan) -> list[str]:
    rows = plan.settings()
    varied = varied_axes(plan)
    designs = sorted({row["design"] for row in rows} - {""})
    regressors = (
        f"X is held fixed at the rows of {' or '.join(designs)}"
        if designs
        else "The rows of X are standard normal"
    )
    noises = " or ".join(SHAPES[name].words for name in dict.fromkeys(row["noise"] for row in rows))
    intercepts = {cell.scenario.intercept for cell in plan.cells}
    which = "In some cells, each" if len(intercepts) > 1 else "Every" if True in intercepts else "No"
    words = [
        f"Each trial has n rows of m candidate regressors, of which k generate the response. {regressors}, "
        f"and y = Xβ plus {noises}, of standard deviation sigma. The signal-to-noise ratio, snr, is the "
        f"variance of Xβ over that of the noise. {which} model has an intercept. A method is right when it "
        "selects exactly the k true regressors, and all methods see the same trials.",
        f"The study has {counted(len(rows), 'cell')} and {trials_words(plan)}, "
        f"from seed {plan.seed}. Fixed: {fixed_settings(plan, varied) or 'nothing'}.",
    ]
    words += [
        f"Varied: {a} takes {', '.join(map(setting, dict.fromkeys(r[a] for r in rows)))}." for a in varied
    ]
    if any(row["outliers"] for row in rows):
        least, most = OUTLIER_SHIFT
        words.append(f"An outlier is a row whose y is shifted up or down by {least} to {most} sigma.")
    return words
