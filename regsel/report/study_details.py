"""The tables that --show adds to a study's measures: terms, models, sizes, differences and the reference."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from regsel.core.record import Record
from regsel.report.document import TextTable
from regsel.report.study_grid import arrange, first_pass
from regsel.report.study_layout import DASH, describe, heading, label_of, number, varied_axes
from regsel.report.study_notes import (
    PLUS_MINUS,
    digits_for,
    reference_notes,
    trouble_marks,
    trouble_notes,
    with_error,
)
from regsel.study.comparison import compare
from regsel.study.plan import Plan
from regsel.study.quantities import quantities_of
from regsel.study.results import Results
from regsel.study.rows import FrequencyRow

_MOST_AXES = 3  # in one table; the outer ones split it


def table_axes(plan: Plan) -> list[str]:
    """The settings that name a table's rows."""
    return varied_axes(plan) or plan.cells[0].scenario.axes()[:2]


def by_cell_and_method(
    plan: Plan,
    title: str,
    texts: Mapping[tuple[int, str], str],
    notes: Sequence[str],
    label: str,
    brief: bool = False,
) -> list[TextTable]:
    """One table, or one for each setting of the outer axes. Unless `brief`, with snr and N if they vary."""
    axes = table_axes(plan)
    outer, inner = axes[:-_MOST_AXES], axes[-_MOST_AXES:]
    settings = [row | {"N": cell.N} for cell, row in zip(plan.cells, plan.settings(), strict=True)]
    extras = [key for key in ("snr", "N") if key not in axes and len({row.get(key) for row in settings}) > 1]
    extras = [] if brief else extras
    present = {(describe(settings[cell], outer), method) for cell, method in texts}
    entries = [
        (
            row | {key: number(row[key]) for key in extras} | {"method": method},
            texts.get((row["cell"], method), DASH),
        )
        for method in plan.labels
        for row in settings
        if (describe(row, outer), method) in present
    ]
    return arrange(title, entries, ["cell", *inner, *extras], ["method"], outer, notes, label)


def difference_tables(results: Results) -> list[TextTable]:
    """For each method, the later ones less it."""
    plan, quantities = results.plan, quantities_of(results.plan)
    groups = defaultdict(list)
    for record in results.difference_records:
        groups[record.measure, record.baseline].append(record)
    marks = {(record.cell, record.method): trouble_marks(record) for record in first_pass(results)}
    notes = [f"{PLUS_MINUS} It is that of the difference, taken trial by trial."]
    notes += trouble_notes(plan, first_pass(results), by_cell=False)
    tables = []
    for (measure, baseline), records in sorted(groups.items(), key=lambda group: group[0][0]):
        digits = digits_for(quantities[measure], [record.difference for record in records])
        texts = {
            (r.cell, r.method): "".join(sorted({*marks[r.cell, r.method], *marks[r.cell, baseline]}))
            + with_error(r.difference, r.difference_se, digits, "+")
            for r in records
        }
        title, label = f"Paired difference in {measure} from {baseline}", f"{measure}-difference"
        tables += by_cell_and_method(plan, title, texts, notes, label_of(results, label), brief=True)
    return tables


def frequency_tables(results: Results) -> list[TextTable]:
    def name(record: FrequencyRow) -> dict[str, str]:
        return {"term": record.term, "beta": number(record.beta)}

    return _tables_by_cell(results, "Selection frequency", "frequencies", results.frequency_records, name)


def _tables_by_cell(
    results: Results, title: str, label: str, records: Sequence[Record], name: Callable[..., dict[str, str]]
) -> list[TextTable]:
    """Each record's frequency, in a column for its method and in the row that `name` gives it."""
    plan, settings = results.plan, results.plan.settings()
    summary, cells = defaultdict(list), defaultdict(list)
    for row in first_pass(results):
        summary[row.cell].append(row)
    for record in records:
        cells[record["cell"]].append(record)
    tables = []
    for cell, own in cells.items():
        marks = {row.method: trouble_marks(row) for row in summary[cell]}
        entries = [
            (
                name(record) | {"method": record["method"]},
                marks[record["method"]] + with_error(record["frequency"], record["frequency_se"], 1),
            )
            for record in own
        ]
        tables += arrange(
            f"{title}, %: cell {cell}, {describe(settings[cell], table_axes(plan))}",
            entries,
            list(name(own[0])),
            ["method"],
            notes=[PLUS_MINUS, *trouble_notes(plan, summary[cell], by_cell=False)],
            label=label_of(results, f"{label}-{cell}"),
        )
    return tables


def reference_tables(results: Results) -> list[TextTable]:
    """Each published value beside ours, with its test."""
    plan, comparisons = results.plan, compare(results)
    axes, settings, quantities = table_axes(plan), plan.settings(), quantities_of(plan)
    marks = {(record.cell, record.method): trouble_marks(record) for record in first_pass(results)}
    rows = []
    for each in comparisons:
        digits = digits_for(quantities[each.measure], [each.value])
        rows.append(
            [
                *(heading(settings[each.cell], key, named=False) for key in ["cell", *axes]),
                each.method,
                each.measure,
                marks[each.cell, each.method] + with_error(each.value, each.se, digits),
                with_error(each.reference, each.reference_se, digits),
                DASH if math.isnan(each.p) else f"{each.p:.2g}",
                each.verdict,
            ]
        )
    header = ["cell", *axes, "method", "measure", "ours", "reference", "p", "verdict"]
    notes = [PLUS_MINUS, *reference_notes(comparisons)[1:], *trouble_notes(plan, first_pass(results), False)]
    label = label_of(results, "reference")
    return [TextTable("Beside the reference", header, rows, notes, keys=len(axes) + 3, label=label)]


class Detail(NamedTuple):
    title: str
    tables: Callable[[Results], list[TextTable]]
    records: Callable[[Results], Sequence[Record]]  # for CSV and JSON


DETAILS = {
    "frequencies": Detail(
        "How often each term was selected", frequency_tables, lambda results: results.frequency_records
    ),
    "differences": Detail(
        "Paired differences between methods", difference_tables, lambda results: results.difference_records
    ),
    "reference": Detail("Beside the reference", reference_tables, compare),
}
