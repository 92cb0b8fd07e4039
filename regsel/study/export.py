"""Every stored trial as CSV."""

import io
from typing import TextIO

import numpy as np

from regsel.core.text import write_csv
from regsel.study.generator import Generator
from regsel.study.plan import Plan
from regsel.study.records import STATUS_NAMES, selected_terms, term_list, true_terms
from regsel.study.store import Store
from regsel.study.summary import windows


def export_trials(plan: Plan, store: Store, stream: TextIO) -> None:
    """Write a row for each trial and method: the cell's settings, and the trial's outcome."""
    settings = plan.settings()
    write_csv(stream, [*settings[0], "method", "trial", "selected", "truth", "status"], [])
    for cell, entry in plan.entries():
        line = io.StringIO()
        write_csv(line, [*settings[cell.number].values(), entry.label], [])
        head = line.getvalue().rstrip("\n")
        for window in windows(cell):
            trials, records = store.read(entry.series, *window)
            if len(trials):
                pairs = zip(trials.tolist(), _outcomes(records, cell.scenario), strict=True)
                stream.write("".join([f"{head},{trial},{outcome}\n" for trial, outcome in pairs]))


def _outcomes(records: np.ndarray, scenario: Generator) -> list[str]:
    """Each trial's last three columns. Most trials repeat an outcome, so each is spelt out only once."""
    parts = [records["selected"], records["status"]]
    if scenario.true_terms is None:
        parts.append(records["truth"])
    packed = np.column_stack(parts)
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_inverse=True)
    distinct = records[first]
    selections = [term_list(terms) for terms in selected_terms(distinct, scenario.m)]
    if scenario.true_terms is None:
        truths = [term_list(terms) for terms in true_terms(distinct, scenario)]
    else:
        truths = [term_list(scenario.true_terms)] * len(distinct)
    texts = [
        f"{selected},{truth},{STATUS_NAMES[status]}"
        for selected, truth, status in zip(selections, truths, distinct["status"], strict=True)
    ]
    return [texts[i] for i in which.ravel().tolist()]
