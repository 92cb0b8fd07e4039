"""A table of the user's own design, from a study's results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from regsel.core.errors import InputError, option
from regsel.report.document import Document, TextTable, to_markdown
from regsel.report.latex import to_latex
from regsel.report.study_grid import (
    Entry,
    Names,
    Where,
    arrange,
    check_keys,
    first_pass,
    names_in,
    narrowed,
    still_needed,
)
from regsel.report.study_layout import label_of, varied_axes
from regsel.report.study_notes import (
    PLUS_MINUS,
    caution_notes,
    design_notes,
    method_notes,
    partial_notice,
    reference_notes,
    trouble_notes,
)
from regsel.report.study_tables import estimate_texts
from regsel.study.comparison import compare
from regsel.study.quantities import SECONDS, find_quantity
from regsel.study.results import Results, load

_MOST_DIGITS = 15


@dataclass(frozen=True)
class StudyTable:
    """What `regsel.table` returns. It prints as Markdown, and a notebook shows it as a table.

    Attributes:
        parts: One table, or one for each value of the settings that are in neither the rows nor the columns.
        records: The numbers, unrounded: the settings, `method`, `measure`, `value`, `se`, `N`, `failed` and
            `unproven` of each entry. `pandas.DataFrame` takes them.
    """

    parts: Sequence[TextTable]
    records: Sequence[dict[str, object]]

    def to_latex(self) -> str:
        """With a caption, a label and the notes. The first line names the packages that it needs."""
        return to_latex(self.parts, floats=True)

    def to_markdown(self) -> str:
        return "\n\n".join(map(to_markdown, self.parts))

    def document(self) -> Document:
        return Document(self.parts, self.records, self.records)

    __str__ = _repr_markdown_ = to_markdown


def table(
    results: Results | Path | str,
    measures: Names = "accuracy",
    *,
    rows: Names | None = None,
    columns: Names | None = None,
    where: Where | None = None,
    digits: int | None = None,
    errors: bool = True,
    reference: bool = True,
    caption: str | None = None,
    label: str | None = None,
) -> StudyTable:
    """Tabulate a study's results for an article. Nothing is run or written.

    Parameters
    ----------
    results : what `regsel.run` or `regsel.load` gave, or a results folder.
    measures : columns of the summary, such as "accuracy", "size", "model_error_median" or "seconds".
    rows, columns : settings such as "snr", and "method", "measure", "case" or "cell", outermost first.
        By default the columns are the measures and the methods, and the rows are the settings that vary.
        Anything else that varies gives a table for each of its values, so no cell is dropped or averaged.
    where : keeps only these cells or methods, as in `{"rho": 0.35, "method": ["BIC", "lasso"]}`.
    digits : the decimals. By default they suit each measure.
    errors : whether to print each value's Monte Carlo standard error after ±.
    reference : whether to print the config's published values in parentheses.
    caption, label : by default, the measures' titles, and `tab:FOLDER-MEASURE`.

    Returns
    -------
    StudyTable, with `to_latex()`, `to_markdown()` and `records`.

    Examples
    --------
    >>> results = regsel.run({"k": 2, "m": [5, 10], "n": 50, "methods": ["AIC", "BIC"]})
    >>> print(regsel.table(results, ["accuracy", "size"], rows="method", label="tab:sizes").to_latex())
    """
    results = results if isinstance(results, Results) else load(results)
    plan, down, across = results.plan, names_in(rows), names_in(columns)
    quantities = [find_quantity(plan, name) for name in dict.fromkeys(names_in(measures) or ["accuracy"])]
    check_keys(plan, {"rows": down, "columns": across}, also=["measure"])
    if digits is not None and not 0 <= digits <= _MOST_DIGITS:
        raise InputError(f"{option('digits', digits)} must be from 0 to {_MOST_DIGITS}.")
    records = narrowed(plan, results.records if SECONDS in quantities else first_pass(results), where)
    places, names = {(r.cell, r.method) for r in records}, [quantity.name for quantity in quantities]
    compared = [
        c for c in compare(results) if reference and (c.cell, c.method) in places and c.measure in names
    ]

    settings = plan.settings()
    entries: list[Entry] = []
    numbers: list[dict[str, object]] = []
    for quantity in quantities:
        texts = estimate_texts(records, quantity, compared, digits, errors)
        for record, text in zip(records, texts, strict=True):
            place = settings[record.cell] | {"method": record.method, "cores": record.cores}
            entries.append((place | {"measure": quantity.name}, text))
            counts = {key: record[key] for key in ("N", "failed", "unproven")}
            numbers.append(entries[-1][0] | quantity.estimate(record)._asdict() | counts)

    varying = [key for key in varied_axes(plan) if len({record[key] for record in records}) > 1]
    outcomes = ["measure", "method"] if len(quantities) > 1 else ["method"]
    across = across or [key for key in outcomes if key not in down] or [k for k in varying if k not in down]
    split = still_needed(plan, [place for place, _ in entries], [*down, *across])
    following = [key for key in varying if key not in [*down, *across, *split]]  # from the others' values
    if not down:
        down, split = [key for key in varying if key not in across], [k for k in split if k not in varying]
        down, split, following = [*down, *split], [], []

    notes = [*partial_notice(results), *design_notes(plan, records, [*down, *across, *split])]
    if following:
        notes.append(f"Also changing with the settings shown: {', '.join(following)}.")
    notes += [PLUS_MINUS] if errors and quantities != [SECONDS] else []
    notes += [*reference_notes(compared), *method_notes(plan, records), *trouble_notes(plan, records, False)]
    notes += caution_notes(results, records)
    title = caption or "; ".join(quantity.title for quantity in quantities)
    parts = arrange(title, entries, down, across, split, label=label or label_of(results, "-".join(names)))
    return StudyTable([replace(part, notes=notes) for part in parts], numbers)
