"""Which of a study's settings vary, and the words for those that do not."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from regsel.report.latex import slug
from regsel.study.generator import Settings
from regsel.study.noise import OUTLIER_SHIFT, SHAPES
from regsel.study.plan import Cell, Plan
from regsel.study.results import Results
from regsel.study.scenario import Scenario

DASH = "–"
LABELS = "case", "method", "measure"  # keys whose values need no name beside them
COST_FIGURE = "study-cost"
_MOST_COEFFICIENTS = 16  # that a note lists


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
    return DASH if value != value else f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def setting(value: Any) -> str:
    """Unlike a result, a setting keeps the digits that tell it from its neighbours."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def heading(settings: Mapping[str, Any], key: str, named: bool = True) -> str:
    """Such as "rho = 0.5", or without its name "0.5". A label speaks for itself."""
    if key in LABELS:
        return settings[key] or "unlabelled"
    return f"{key} = {setting(settings[key])}" if named else setting(settings[key])


def describe(settings: Mapping[str, Any], keys: Iterable[str]) -> str:
    return ", ".join(heading(settings, key) for key in keys)


def fixed_settings(plan: Plan, shown: Sequence[str], cells: Sequence[Cell] | None = None) -> str:
    """The settings that the cells share, but for those `shown` and those that go without saying."""
    cells = cells or plan.cells
    silent = set.intersection(*(cell.scenario.unremarkable() for cell in cells)).union(shown)
    shared = _shared(plan, cells)
    shared |= {key: number(shared[key]) for key in shared.keys() & cells[0].scenario.derived()}
    return describe(shared, [key for key in shared if key not in silent])


def case_settings(plan: Plan, cells: Sequence[Cell], shown: Sequence[str]) -> dict[str, str]:
    """What each label stands for: the settings that its cells share, and the others do not."""
    cases = defaultdict(list)
    for cell in cells:
        cases[cell.label].append(cell)
    common, words = _shared(plan, cells), {}
    for label, own in cases.items():
        silent = {*common, *shown}.union(*(cell.scenario.derived() for cell in own))
        shared = _shared(plan, own)
        silent |= {"pattern"} if shared.get("pattern") == "beta" else set()
        words[label] = describe(shared, [key for key in shared if key not in silent and shared[key] != ""])
    return words


def cases_in_words(plan: Plan, cells: Sequence[Cell], shown: Sequence[str] = ()) -> list[str]:
    cases = case_settings(plan, cells, shown)
    told = [f"{label or 'unlabelled'}: {words}" for label, words in cases.items() if words]
    return [f"Cases. {'; '.join(told)}."] if told else []


def _shared(plan: Plan, cells: Sequence[Cell]) -> Settings:
    """The settings on which the cells agree, with coefficients that were given one by one."""
    rows = [cell.scenario.settings() for cell in cells]
    unused = set.intersection(*(cell.scenario.optional_columns() for cell in plan.cells))
    keys = [key for key in _in_order(plan, rows[0]) if key not in unused]
    shared = {key: rows[0][key] for key in keys if len({row.get(key) for row in rows}) == 1}
    betas = {cell.scenario.beta if isinstance(cell.scenario, Scenario) else None for cell in cells}
    if len(betas) == 1 and (beta := betas.pop()):
        listed = ", ".join(f"{value:.4g}" for value in beta[:_MOST_COEFFICIENTS])
        rest = ", …" if len(beta) > _MOST_COEFFICIENTS else ""
        shared["beta"] = f"({listed}{rest})"
    return shared


def label_of(results: Results, subject: str) -> str:
    """A LaTeX label that another study's tables are unlikely to have."""
    return f"tab:{slug(results.folder.name if results.folder else results.plan.title)}-{slug(subject)}"


def figure_name(measure: str) -> str:
    """The stem of the files of a measure's figure in the report."""
    if measure in ("timing", "cost"):  # a user's metric, with the name of another figure
        return f"study-{measure}-metric"
    return "study-timing" if measure == "seconds" else f"study-{measure}"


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
    words += cases_in_words(plan, plan.cells)
    if any(row["outliers"] for row in rows):
        least, most = OUTLIER_SHIFT
        words.append(f"An outlier is a row whose y is shifted up or down by {least} to {most} sigma.")
    return words
