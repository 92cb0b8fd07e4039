"""A study's report.html."""

from pathlib import Path

from regsel.methods.registry import BUILT_IN, catalogue
from regsel.report.document import TextTable
from regsel.report.page import Code, Fold, Section, write_page
from regsel.report.study_details import DETAILS
from regsel.report.study_document import asked_for, measure_tables, timing_tables
from regsel.report.study_figures import cost_picture, measure_picture
from regsel.report.study_notes import methods_used, partial_notice
from regsel.report.study_settings import design_in_words
from regsel.study.comparison import compare
from regsel.study.quantities import ACCURACY, SECONDS, quantities_of
from regsel.study.results import Results
from regsel.study.yamlfile import to_yaml

_DRAWN = {"tpr", "fdr", "size"}  # besides the measures that were asked for
_MOST_MODELS = 200_000  # selections; each may be another model, and all are held in order to count them
_MOST_VALUES = 20_000  # in a section of details; the CSV files have them all


def write_report(results: Results, folder: Path) -> Path:
    """Write report.html, its figures, and the tables as CSV."""
    plan = results.plan
    results.write_tables(details=True)
    comparisons = compare(results)
    others = [each for each in quantities_of(plan).values() if each not in (ACCURACY, SECONDS)]
    asked = {*_DRAWN, *asked_for(results, comparisons)}
    drawn = [measure_picture(results, each) for each in others if each.name in asked]
    folded = [Fold(each.title, measure_tables(results, each, comparisons)) for each in others]
    sections: list[Section] = [
        ("Design", [*partial_notice(results), *design_in_words(plan), _methods_table(results)]),
        ("Accuracy", [measure_picture(results, ACCURACY), *measure_tables(results, ACCURACY, comparisons)]),
        ("Other measures", [*drawn, *folded]),
        ("Cost", [measure_picture(results, SECONDS), cost_picture(results), *timing_tables(results)]),
        ("Details", _details(results)),
        ("How to rerun it", _rerun(results)),
    ]
    return write_page(folder, f"{plan.title} (partial)" if results.partial else plan.title, sections)


def _methods_table(results: Results) -> TextTable:
    rules = {method["name"]: method["rule"] for method in catalogue()}
    rows = [
        [
            label,
            rules.get(method.name, f"The function {method.name}, from a plugin."),
            ", ".join(f"{key} = {value}" for key, value in method.options.items()) or "defaults",
        ]
        for label, method in methods_used(results.plan, results.records).items()
    ]
    return TextTable("Methods", ["label", "rule", "options"], rows, prose=True)


def _details(results: Results) -> list[str | Fold]:
    selections = sum(record.N for record in results.records)
    details = [each for name, each in DETAILS.items() if name != "models" or selections <= _MOST_MODELS]
    folds = [
        Fold(detail.title, detail.tables(results))
        for detail in details
        if 0 < len(detail.records(results)) <= _MOST_VALUES
    ]
    return ["frequencies.csv and differences.csv, beside this file, have those two in full.", *folds]


def _rerun(results: Results) -> list[str | Code]:
    plan = results.plan
    built_in = {kind.name for kind in BUILT_IN}
    needs_plugin = any(entry.name not in built_in for _, entry in plan.entries())
    plugin = " --plugin FILE.py" if needs_plugin or plan.has_users_generator_or_metric else ""
    versions = ", ".join(f"{name} {version}" for name, version in plan.versions.items())
    return [
        "Save this config as study.yaml, with any files that it names. Any number of cores will do.",
        Code(to_yaml(plan.config)),
        Code(f"regsel run study.yaml --report{plugin}"),
        f"It ran with {versions}.",
    ]
