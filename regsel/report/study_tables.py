"""A study's results as tables: a row for each cell and a column for each method, as in the paper."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from regsel.core.errors import InputError, did_you_mean
from regsel.core.record import Record
from regsel.core.text import listing
from regsel.report.document import Block, Document, TextTable
from regsel.report.study_layout import (
    counted,
    describe,
    fixed_settings,
    number,
    setting,
    trials_words,
    varied_axes,
)
from regsel.study.measures import SELECTION_MEASURES, Measure
from regsel.study.metrics import AUTOMATIC, METRICS
from regsel.study.plan import Plan
from regsel.study.reference import published
from regsel.study.results import Results
from regsel.study.rows import FrequencyRow, SummaryRow
from regsel.study.summary import IMPRECISE, is_imprecise, measures_of

DASH = "–"
DETAILS = ["frequencies", "differences"]
_MOST_AXES = 3  # in one table; the outer ones split it
_MOST_NAMED = 20  # cells in one note


def check_views(names: Sequence[str], metrics: Sequence[str]) -> None:
    """Refuse a --show that could not be met."""
    free = [*SELECTION_MEASURES, *(measure for metric in AUTOMATIC for measure in metric.measures)]
    needs = {measure.name: name for name, metric in METRICS.built_in.items() for measure in metric.measures}
    known = [*(measure.name for measure in free), *needs, *DETAILS]
    for name in names:
        if name not in known and name != "accuracy":
            raise InputError(f"--show knows no {name!r}. {did_you_mean(name, known)}")
        if name in needs and needs[name] not in metrics:
            raise InputError(
                f"{name} is measured only on request. Add {needs[name]} to the config's metrics, and run it."
            )


def study_document(results: Results, show: Sequence[str] = ()) -> Document:
    """Accuracy, the measures that were asked for in the config or in `show`, and timing."""
    blocks: list[Block] = [*partial_notice(results), *accuracy_tables(results)]
    for measure in measures_of(results.plan):
        if measure not in SELECTION_MEASURES or measure.name in show:
            blocks += measure_tables(results, measure)
    records: Sequence[Record] = results.records
    if "frequencies" in show:
        blocks, records = [*blocks, *frequency_tables(results)], results.frequency_records
    if "differences" in show:
        blocks, records = [*blocks, *difference_tables(results)], results.difference_records
    return Document([*blocks, *timing_tables(results)], records, records)


def partial_notice(results: Results) -> list[str]:
    if not results.partial:
        return []
    done = sum(record["N"] for record in first_pass(results))
    planned = sum(cell.N for cell, _ in results.plan.entries())
    return [f"Partial results: the run has not finished. {done:,} of {planned:,} selections are stored."]


def first_pass(results: Results) -> list[SummaryRow]:
    """The selections are the same on any number of cores."""
    return [record for record in results.records if record["cores"] == results.plan.cores[0]]


def accuracy_tables(results: Results) -> list[TextTable]:
    plan, records = results.plan, first_pass(results)

    compared = any("accuracy" in row for row in plan.reference)

    def text(row: SummaryRow) -> str:
        reach = max(row.accuracy_high - row.accuracy, row.accuracy - row.accuracy_low)
        marks = ("!" if row.failed else "") + ("?" if row.unproven else "")
        ours = f"{marks}{row.accuracy:.1f} ±{reach:.1f}"
        theirs = published(plan.reference, row, "accuracy")
        beside = f"({theirs['accuracy']:g})" if theirs else ""
        return f"{ours} {beside:>6}" if compared else ours

    interval = "± is the Monte Carlo error: the longer arm of Wilson's 95% interval."
    notes = [
        f"{fixed_settings(plan, _axes(results))}; {trials_words(plan)}; seed {plan.seed}.".lstrip("; "),
        f"{interval} The reference's values are in parentheses." if compared else interval,
        *_method_notes(results),
        *_trouble_notes(plan, records),
    ]
    return _grids(
        results, "Accuracy: trials that selected exactly the true set, %", _texts(records, text), notes
    )


def measure_tables(results: Results, measure: Measure) -> list[TextTable]:
    def text(record: SummaryRow) -> str:
        return _estimate(record[measure.name], record[f"{measure.name}_se"], measure.digits)

    return _grids(results, measure.title, _texts(first_pass(results), text), ["± is one standard error."])


def timing_tables(results: Results) -> list[TextTable]:
    plan = results.plan
    engines = " and ".join(sorted({name for r in results.records for name in r["engine"].split("+") if name}))
    compared = any("seconds" in row for row in plan.reference)

    def text(record: SummaryRow) -> str:
        theirs = published(plan.reference, record, "seconds")
        beside = f"({number(1000 * theirs['seconds'] / theirs['N'])})" if theirs else ""
        return number(1000 * record["seconds"] / record["N"]) + (f" {beside:>7}" if compared else "")

    tables = []
    totals: dict[int, float] = {}
    for cores in plan.cores:
        records = [record for record in results.records if record["cores"] == cores]
        totals[cores] = total = sum(record["seconds"] for record in records if record["N"])
        kind = "time in the workers"
        notes = ["The reference's values, from another machine, are in parentheses."] if compared else []
        if plan.timed:
            kind = f"wall time of each method alone on {counted(cores, 'core')}"
            first, speed_up = plan.cores[0], ""
            if total and cores != first:
                speed_up = f": ×{totals[first] / total:.2f} the speed of {counted(first, 'core')}"
            notes.append(f"This took {number(total)} s in all{speed_up}.")
        title = f"Seconds per 1000 trials: {kind}, {engines or plan.engine} engine"
        tables += _grids(results, title, _texts(records, text), notes, brief=True)
    return tables


def difference_tables(results: Results) -> list[TextTable]:
    """For each method, the later ones less it."""
    groups: dict[tuple[str, str], dict[tuple[int, str], str]] = defaultdict(dict)
    digits = {"accuracy": 1} | {measure.name: measure.digits for measure in measures_of(results.plan)}
    for r in results.difference_records:
        text = _estimate(r.difference, r.difference_se, digits[r.measure], "+")
        groups[r["measure"], r["baseline"]][r["cell"], r["method"]] = text
    notes = ["± is one standard error of the difference, taken trial by trial."]
    return [
        table
        for (measure, baseline), texts in sorted(groups.items(), key=lambda group: group[0][0])
        for table in _grids(
            results, f"Paired difference in {measure} from {baseline}", texts, notes, brief=True
        )
    ]


def frequency_tables(results: Results) -> list[TextTable]:
    cells: dict[int, dict[str, list[FrequencyRow]]] = defaultdict(lambda: defaultdict(list))
    for record in results.frequency_records:
        cells[record["cell"]][record["term"]].append(record)
    tables = []
    axes, settings = _axes(results), results.plan.settings()
    for cell, terms in cells.items():
        title = f"Selection frequency, %: cell {cell}, {describe(settings[cell], axes)}"
        header = ["term", "beta", *(record["method"] for record in next(iter(terms.values())))]
        rows = [
            [
                term,
                number(found[0]["beta"]),
                *(_estimate(r["frequency"], r["frequency_se"], 1) for r in found),
            ]
            for term, found in terms.items()
        ]
        tables.append(TextTable(title, header, rows, keys=2))
    return tables


def _axes(results: Results) -> list[str]:
    return varied_axes(results.plan) or results.plan.cells[0].scenario.axes()[:2]


def _texts(records: Sequence[SummaryRow], text: Callable[[SummaryRow], str]) -> dict[tuple[int, str], str]:
    return {(record["cell"], record["method"]): text(record) for record in records if record["N"]}


def _grids(
    results: Results, title: str, texts: dict[tuple[int, str], str], notes: list[str], brief: bool = False
) -> list[TextTable]:
    """One table, or one for each setting of the outer axes."""
    plan, axes = results.plan, _axes(results)
    outer, inner = axes[:-_MOST_AXES], axes[-_MOST_AXES:]
    settings = [row | {"N": cell.N} for cell, row in zip(plan.cells, plan.settings(), strict=True)]
    extras = [] if brief else [key for key in ("snr", "N") if len({row.get(key) for row in settings}) > 1]
    keys = list(dict.fromkeys(["cell", *inner, *extras]))
    groups = defaultdict(list)
    for row in settings:
        groups[describe(row, outer)].append(row)
    tables = []
    for name, rows in groups.items():
        labels = [label for label in plan.labels if any((row["cell"], label) in texts for row in rows)]
        body = [
            [*(setting(row[key]) if key in inner else number(row[key]) for key in keys)]
            + [texts.get((row["cell"], label), DASH) for label in labels]
            for row in rows
        ]
        if labels:
            tables.append(
                TextTable(f"{title} ({name})" if name else title, keys + labels, body, (), len(keys))
            )
    return [*tables[:-1], *(replace(table, notes=notes) for table in tables[-1:])]


def _estimate(value: float, se: float, digits: int, sign: str = "") -> str:
    if value != value:
        return DASH
    return f"{value:{sign}.{digits}f}" + (f" ±{se:.{digits}f}" if se == se else "")


def _method_notes(results: Results) -> list[str]:
    specs = {entry.label: entry.spec for cell in results.plan.cells for entry in cell.entries}
    options = [
        f"{label}: {', '.join(f'{key} {value}' for key, value in spec.items() if key != 'name')}"
        for label, spec in specs.items()
        if len(spec) > 1
    ]
    notes = [f"Options. {'; '.join(options)}."] if options else []
    return notes + [
        f"{label} with variance rss is not Mallows' Cp: its penalty is about n times as heavy. "
        "Real Cp admits each useless regressor about 16% of the time."
        for label, spec in specs.items()
        if spec["name"] == "Mlz" and spec.get("variance") == "rss"
    ]


def _trouble_notes(plan: Plan, records: Sequence[SummaryRow]) -> list[str]:
    notes = []
    for key, words in [
        ("failed", "! Failed trials, counted as misses"),
        ("unproven", "? Unproven trials, whose search ran out of budget and gave its best so far"),
    ]:
        if found := [f"{r[key]} of {r['method']} in cell {r['cell']}" for r in records if r[key]]:
            notes.append(f"{words}: {listing(found, _MOST_NAMED)}.")
    if short := sorted({row.cell for row in records if is_imprecise(plan.cells[row.cell], row)}):
        notes.append(f"{IMPRECISE}, in {_cells(short)}.")
    barred: dict[str, dict[int, str]] = defaultdict(dict)
    for cell in plan.cells:
        for entry in cell.entries:
            if entry.obstacle:
                barred[entry.label][cell.number] = entry.obstacle
    for label, obstacles in barred.items():
        notes.append(f"{DASH} {label} cannot run in {_cells(list(obstacles))}: {obstacles[min(obstacles)]}.")
    return notes


def _cells(numbers: Sequence[int]) -> str:
    return f"{'cell' if len(numbers) == 1 else 'cells'} {listing(list(map(str, numbers)), _MOST_NAMED)}"
