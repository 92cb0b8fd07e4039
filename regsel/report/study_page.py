"""A study's report.html."""

from pathlib import Path
from typing import Any

from regsel.methods.registry import BUILT_IN, catalogue
from regsel.report import study_figures as figures
from regsel.report import study_tables as tables
from regsel.report.document import TextTable
from regsel.report.page import Code, Fold, Section, write_page
from regsel.report.study_layout import design_in_words
from regsel.study.measures import SELECTION_MEASURES
from regsel.study.results import Results
from regsel.study.summary import measures_of
from regsel.study.yamlfile import to_yaml

_DRAWN = {"tpr", "fdr", "size"}  # besides the measures that were asked for
_MOST_VALUES = 20_000  # in a section of details; the CSV files have them all


def write_report(results: Results, folder: Path) -> Path:
    """Write report.html, its figures, and the tables as CSV."""
    plan = results.plan
    results.write_tables(details=True)
    measures = measures_of(plan)
    drawn = [
        figures.measure_picture(results, m)
        for m in measures
        if m not in SELECTION_MEASURES or m.name in _DRAWN
    ]
    sections: list[Section] = [
        ("Design", [*tables.partial_notice(results), *design_in_words(plan), _methods_table(results)]),
        ("Accuracy", [figures.accuracy_picture(results), *tables.accuracy_tables(results)]),
        ("Other measures", [*drawn, *(Fold(m.title, tables.measure_tables(results, m)) for m in measures)]),
        (
            "Cost",
            [figures.timing_picture(results), figures.cost_picture(results), *tables.timing_tables(results)],
        ),
        ("Details", _details(results)),
        ("How to rerun it", _rerun(results)),
    ]
    return write_page(folder, f"{plan.title} (partial)" if results.partial else plan.title, sections)


def _methods_table(results: Results) -> TextTable:
    rules = {method["name"]: method["rule"] for method in catalogue()}
    specs = {entry.label: entry.spec for cell in results.plan.cells for entry in cell.entries}
    rows = [
        [
            label,
            rules.get(spec["name"], f"The function {spec['name']}, from a plugin."),
            ", ".join(f"{key} = {value}" for key, value in spec.items() if key != "name") or "defaults",
        ]
        for label, spec in specs.items()
    ]
    return TextTable("Methods", ["label", "rule", "options"], rows, prose=True)


def _details(results: Results) -> list[Any]:
    items: list[Any] = ["These are also in differences.csv and frequencies.csv, beside this file."]
    if 0 < len(results.difference_records) <= _MOST_VALUES:
        items.append(Fold("Paired differences between methods", tables.difference_tables(results)))
    if 0 < len(results.frequency_records) <= _MOST_VALUES:
        items.append(Fold("How often each term was selected", tables.frequency_tables(results)))
    return items


def _rerun(results: Results) -> list[Any]:
    plan = results.plan
    built_in = {kind.name for kind in BUILT_IN}
    needs_plugin = any(entry.spec["name"] not in built_in for _, entry in plan.entries())
    plugin = " --plugin FILE.py" if needs_plugin else ""
    versions = ", ".join(f"{name} {version}" for name, version in plan.versions.items())
    return [
        "Save this config as study.yaml, with any files that it names. Any number of cores will do.",
        Code(to_yaml(plan.config)),
        Code(f"regsel run study.yaml --report{plugin}"),
        f"It ran with {versions}.",
    ]
