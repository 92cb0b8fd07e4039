"""The result of `select` for scripts: JSON, and the records of CSV."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from regsel.core.arrays import Floats
from regsel.selection.bootstrap import Bootstrap
from regsel.selection.model import Model, Record
from regsel.selection.result import SelectResult


@dataclass(frozen=True)
class Extras:
    """What was asked for besides the models."""

    sizes: bool = False
    best: list[Record] | None = None
    steps: bool = False
    excluded: bool = False
    bootstrap: Bootstrap | None = None
    predictions: dict[str, Floats] | None = None


def selection_payload(result: SelectResult, extras: Extras) -> dict[str, Any]:
    design = result.design
    payload = {
        "response": design.response,
        "n": result.n,
        "rows_read": design.n_read,
        "candidates": result.candidates,
        "left_out": result.left_out,
        "remarks": result.remarks,
        "methods": {label: _model_payload(model, extras) for label, model in result.methods.items()},
        "skipped": result.skipped,
    }
    asked = {
        "held_out": result.model.held_out and result.model.held_out.n,
        "sizes": extras.sizes and result.sizes,
        "best": extras.best,
        "excluded": extras.excluded and result.excluded,
        "bootstrap": extras.bootstrap and asdict(extras.bootstrap),
        "predictions": extras.predictions,
    }
    return payload | {key: value for key, value in asked.items() if value or value == []}


def _model_payload(model: Model, extras: Extras) -> dict[str, Any]:
    fields = ["selected", "rss", "coefficients", "proven", "table"]
    fields += ["steps"] * extras.steps + ["holdout_rmse"] * bool(model.held_out)
    fields += ["outliers", "probabilities"] * (model.selection.outliers is not None)
    return {field: model[field] for field in fields}


def selection_records(result: SelectResult, extras: Extras) -> Sequence[Record]:
    """The tables that were asked for, or else the coefficients."""
    models = result.methods.values()
    tables: dict[str, Sequence[Record]] = {}
    if extras.steps:
        tables["steps"] = [{"method": model.label, **step} for model in models for step in model.steps]
    if extras.excluded:
        tables["excluded"] = [
            {key: test[key] for key in ("term", "df", "F", "p")} for test in result.excluded
        ]
    for name, records in ("sizes", extras.sizes and result.sizes), ("best", extras.best):
        if records:
            tables[name] = [record | {"selected": " ".join(record["selected"])} for record in records]
    if bootstrap := extras.bootstrap:
        tables["bootstrap"] = [
            {"term": name, "frequency": share, "resamples": bootstrap.eligible[name]}
            for name, share in bootstrap.frequencies.items()
        ]
    if predictions := extras.predictions:
        rows = zip(*(values.tolist() for values in predictions.values()), strict=True)
        keys = ["row", *predictions]
        tables["predictions"] = [dict(zip(keys, (i, *row), strict=True)) for i, row in enumerate(rows, 1)]
    if len(tables) > 1:
        return [{"table": name, **record} for name, records in tables.items() for record in records]
    coefficients = [{"method": m.label, **row, "proven": m.proven} for m in models for row in m.table]
    return next(iter(tables.values()), coefficients)
