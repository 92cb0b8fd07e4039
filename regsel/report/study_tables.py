"""A study's results as tables: a row for each cell and a column for each method, as in the paper."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from regsel.core.errors import InputError, did_you_mean
from regsel.core.text import listing
from regsel.report.document import Block, Document, TextTable
from regsel.report.study_layout import describe, fixed_settings, number, setting, trials_words, varied_axes
from regsel.study.measures import MEASURES, Measure
from regsel.study.reference import published
from regsel.study.results import Results
from regsel.study.summary import IMPRECISE, Record, measures_of

DASH = "–"
DETAILS = ["frequencies", "differences"]
_MOST_AXES = 3  # in one table; the outer ones split it
_MOST_NAMED = 20  # cells in one note


def check_views(names: Sequence[str], metrics: Sequence[str]) -> None:
    """Refuse a --show that could not be met."""
    known = {measure.name: measure for measure in MEASURES}
    for name in set(names) - {"accuracy", *DETAILS}:
        if name not in known:
            raise InputError(f"--show knows no {name!r}. {did_you_mean(name, [*known, *DETAILS])}")
        if known[name].field not in (None, "caught") and name not in metrics:
            raise InputError(
                f"{name} is measured only on request. Add it to metrics in the config, and run that."
            )


def study_document(results: Results, show: Sequence[str] = ()) -> Document:
    """Accuracy, the measures that were asked for in the config or in `show`, and timing."""
    blocks: list[Block] = [*partial_notice(results), *accuracy_tables(results)]
    for measure in measures_of(results.plan):
        if measure.field or measure.name in show:
            blocks += measure_tables(results, measure)
    records = results.records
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


def first_pass(results: Results) -> list[Record]:
    """The selections are the same on any number of cores."""
    return [record for record in results.records if record["cores"] == results.plan.cores[0]]


def accuracy_tables(results: Results) -> list[TextTable]:
    plan, records = results.plan, first_pass(results)

    def text(record: Record) -> str:
        reach = max(record["accuracy_high"] - record["accuracy"], record["accuracy"] - record["accuracy_low"])
        mark = "!" * bool(record["failed"]) + "?" * bool(record["unproven"])
        theirs = published(plan.reference, record, "accuracy")
        beside = f" {'(' + format(theirs['accuracy'], 'g') + ')':>6}" if theirs else " " * 7 * compared
        return f"{mark}{record['accuracy']:.1f} ±{reach:.1f}{beside}"

    compared = any("accuracy" in row for row in plan.reference)
    notes = [
        f"{fixed_settings(plan, _axes(results))}; {trials_words(plan)}; seed {plan.seed}.".lstrip("; "),
        "± is the Monte Carlo error: the longer arm of Wilson's 95% interval."
        + " The reference's values are in parentheses." * compared,
        *_method_notes(results),
        *_trouble_notes(records),
    ]
    return _grids(
        results, "Accuracy: trials that selected exactly the true set, %", _texts(records, text), notes
    )


def measure_tables(results: Results, measure: Measure) -> list[TextTable]:
    digits = 1 if measure.scale == 100 else 2 if measure.name == "size" else 3

    def text(record: Record) -> str:
        return _estimate(record[measure.name], record[f"{measure.name}_se"], digits)

    return _grids(results, measure.title, _texts(first_pass(results), text), ["± is one standard error."])


def timing_tables(results: Results) -> list[TextTable]:
    plan = results.plan
    engines = " and ".join(sorted({name for r in results.records for name in r["engine"].split("+") if name}))
    compared = any("seconds" in row for row in plan.reference)

    def text(record: Record) -> str:
        theirs = published(plan.reference, record, "seconds")
        beside = f"({number(1000 * theirs['seconds'] / theirs['N'])})" if theirs else ""
        return number(1000 * record["seconds"] / record["N"]) + (f" {beside:>7}" if compared else "")

    tables = []
    totals: dict[int, float] = {}
    for cores in plan.cores:
        records = [record for record in results.records if record["cores"] == cores]
        totals[cores] = total = sum(record["seconds"] for record in records if record["N"])
        kind = "time in the workers"
        notes = ["The reference's values, from another machine, are in parentheses."] * compared
        if plan.timed:
            kind = f"wall time of each method alone on {_cores(cores)}"
            speed_up = (
                f": ×{totals[plan.cores[0]] / total:.2f} the speed of {_cores(plan.cores[0])}"
                if total
                else ""
            )
            notes.append(f"This took {number(total)} s in all{speed_up * (cores != plan.cores[0])}.")
        title = f"Seconds per 1000 trials: {kind}, {engines or plan.engine} engine"
        tables += _grids(results, title, _texts(records, text), notes, brief=True)
    return tables


def difference_tables(results: Results) -> list[TextTable]:
    """For each method, the later ones less it."""
    groups: dict[tuple[str, str], dict[tuple[int, str], str]] = defaultdict(dict)
    for r in results.difference_records:
        digits = 1 if r["measure"] == "accuracy" else 3
        text = _estimate(r["difference"], r["difference_se"], digits, "+")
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
    cells: dict[int, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in results.frequency_records:
        cells[record["cell"]][record["term"]].append(record)
    tables = []
    axes = _axes(results)
    for cell, terms in cells.items():
        title = f"Selection frequency, %: cell {cell}, {describe(results.plan.cells[cell].settings(), axes)}"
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
    return varied_axes(results.plan) or ["k", "m"]


def _texts(records: Sequence[Record], text: Callable[[Record], str]) -> dict[tuple[int, str], str]:
    return {(record["cell"], record["method"]): text(record) for record in records if record["N"]}


def _grids(
    results: Results, title: str, texts: dict[tuple[int, str], str], notes: list[str], brief: bool = False
) -> list[TextTable]:
    """One table, or one for each setting of the outer axes."""
    plan, axes = results.plan, _axes(results)
    outer, inner = axes[:-_MOST_AXES], axes[-_MOST_AXES:]
    settings = [cell.settings() | {"N": cell.N} for cell in plan.cells]
    extras = [] if brief else [key for key in ("snr", "N") if len({row[key] for row in settings}) > 1]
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


def _trouble_notes(records: Sequence[Record]) -> list[str]:
    notes = []
    for key, words in [
        ("failed", "! Failed trials, counted as misses"),
        ("unproven", "? Unproven trials, whose search ran out of budget and gave its best so far"),
    ]:
        if found := [f"{r[key]} of {r['method']} in cell {r['cell']}" for r in records if r[key]]:
            notes.append(f"{words}: {listing(found, _MOST_NAMED)}.")
    if short := sorted({record["cell"] for record in records if record["note"] == IMPRECISE}):
        notes.append(f"{IMPRECISE}, in {_cells(short)}.")
    barred = defaultdict(list)
    for record in records:
        if not record["N"] and not record["note"].startswith("partial"):
            barred[record["method"]].append(record)
    for label, found_in in barred.items():
        cells = _cells([record["cell"] for record in found_in])
        notes.append(f"{DASH} {label} cannot run in {cells}: {found_in[0]['note']}.")
    return notes


def _cells(numbers: Sequence[int]) -> str:
    return f"cell{'s' * (len(numbers) != 1)} {listing(list(map(str, numbers)), _MOST_NAMED)}"


def _cores(count: int) -> str:
    return f"{count} core{'s' * (count != 1)}"
