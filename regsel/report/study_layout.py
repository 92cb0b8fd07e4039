"""Which of a study's settings vary, and the words for those that do not."""

from collections.abc import Iterable, Sequence
from typing import Any

from regsel.study.config import AXES
from regsel.study.plan import Cell, Plan

NOISE_WORDS = {
    "normal": "normal noise",
    "t3": "Student's t noise with 3 degrees of freedom",
    "skewed": "centred exponential noise",
    "heteroscedastic": "normal noise whose spread grows with x1",
}


def varied_axes(plan: Plan) -> list[str]:
    """The settings that tell the cells apart. Those that only follow from others are left out."""
    rows = [cell.settings() for cell in plan.cells]
    given = [axis for axis in ["case", "design", *AXES] if any(_is_given(cell, axis) for cell in plan.cells)]
    varied = [axis for axis in given if len({row[axis] for row in rows}) > 1]
    if "case" in varied:  # a case's label stands for whatever is fixed within it
        labels = len({row["case"] for row in rows})
        varied = ["case", *(a for a in varied if len({(row["case"], row[a]) for row in rows}) > labels)]
    return varied


def _is_given(cell: Cell, axis: str) -> bool:
    return axis not in ("sigma", "snr") or getattr(cell.scenario, axis) is not None


def number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "–" if value != value else f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def setting(value: Any) -> str:
    """Unlike a result, a setting keeps the digits that tell it from its neighbours."""
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def describe(settings: dict[str, Any], axes: Iterable[str]) -> str:
    return ", ".join(settings[a] if a == "case" else f"{a} = {setting(settings[a])}" for a in axes)


def fixed_settings(plan: Plan, shown: Sequence[str]) -> str:
    rows = [cell.settings() for cell in plan.cells]
    unremarkable = {"rho": 0, "outliers": 0, "design": "", "pattern": "beta"}
    if not any(row["rho"] for row in rows):
        unremarkable["correlation"] = "" if rows[0]["design"] else "ar1"
    fixed = [
        axis
        for axis in ["design", *AXES]
        if axis not in shown
        and len({row[axis] for row in rows}) == 1
        and rows[0][axis] != unremarkable.get(axis)
    ]
    return describe(rows[0], fixed)


def trials_words(plan: Plan) -> str:
    least, most = min(cell.N for cell in plan.cells), max(cell.N for cell in plan.cells)
    return (
        f"{least:,} trial{'s' * (least > 1)} a cell"
        if least == most
        else f"{least:,} to {most:,} trials a cell"
    )


def design_in_words(plan: Plan) -> list[str]:
    rows = [cell.settings() for cell in plan.cells]
    varied = varied_axes(plan)
    designs = sorted({row["design"] for row in rows} - {""})
    regressors = (
        f"X is held fixed at the rows of {' or '.join(designs)}"
        if designs
        else "The rows of X are standard normal"
    )
    noises = " or ".join(
        NOISE_WORDS.get(name, f"{name} noise") for name in dict.fromkeys(r["noise"] for r in rows)
    )
    words = [
        f"Each trial has n rows of m candidate regressors, of which k generate the response. {regressors}, "
        f"and y = Xβ plus {noises}, of standard deviation sigma. The signal-to-noise ratio, snr, is the "
        "variance of Xβ over that of the noise. Every model has an intercept. A method is right when it "
        "selects exactly the k true regressors, and all methods see the same trials.",
        f"The study has {len(rows)} cell{'s' * (len(rows) > 1)} and {trials_words(plan)}, "
        f"from seed {plan.seed}. Fixed: {fixed_settings(plan, varied) or 'nothing'}.",
    ]
    words += [
        f"Varied: {a} takes {', '.join(map(setting, dict.fromkeys(r[a] for r in rows)))}." for a in varied
    ]
    if any(row["outliers"] for row in rows):
        words.append("An outlier is a row whose y is shifted up or down by 10 to 30 sigma.")
    return words
