"""A model's table: each coefficient, with the inference that was asked for."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regsel.core.arrays import Floats
from regsel.inference import naive
from regsel.inference.estimates import Estimates
from regsel.inference.geometry import Geometry
from regsel.inference.kinds import Kind
from regsel.selection.analysis import Analysis
from regsel.selection.records import Coefficient

if TYPE_CHECKING:
    from regsel.inference.adjusted import Adjuster

_INFERRED = "p", "low", "high"


class CoefficientTable(NamedTuple):
    rows: list[Coefficient]
    kind: Kind


def coefficient_table(
    analysis: Analysis, estimates: Estimates, names: list[str], adjuster: "Adjuster | None"
) -> CoefficientTable:
    """`names` are those of the coefficients. Without an `adjuster`, the intervals are the usual ones."""
    values = estimates.coefficients(0)
    columns: dict[str, Floats] = {}
    kind = Kind.NONE
    if names and naive.has_noise(estimates, 0):
        usual = naive.intervals(estimates, 0, analysis.robust)
        columns = {"se": usual.se, "t": usual.t}
        if adjuster is None:
            kind, shown = Kind.HOLDOUT if analysis.holdout else Kind.NAIVE, usual._asdict()
        else:
            adjusted = adjuster.intervals(0)
            kind, shown = adjusted.kind, vars(adjusted)
        columns |= {key: shown[key] for key in _INFERRED}
        columns |= {f"naive_{key}": getattr(usual, key) for key in _INFERRED}
        if estimates.fits.slopes is not None:
            fit = Geometry(estimates, 0)
            columns["least_squares"] = fit.listed(fit.coefficients)
    for key in _INFERRED:
        columns.setdefault(key, np.full(len(names), np.nan))
    rows = [
        Coefficient(
            term=name,
            coefficient=float(values[j]),
            **{key: None if np.isnan(column[j]) else float(column[j]) for key, column in columns.items()},  # type: ignore[arg-type]
        )
        for j, name in enumerate(names)
    ]
    if np.isnan(values).any():
        rows = [Coefficient(**row, estimable=not np.isnan(row.coefficient)) for row in rows]
    return CoefficientTable(rows, kind)
