"""Checks of a selected model: collinearity, a test for each term, influential rows and the spread."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.core.record import Record
from regsel.inference import naive
from regsel.inference.estimates import Estimates
from regsel.inference.geometry import Geometry
from regsel.selection.analysis import Analysis
from regsel.selection.records import Coefficient

if TYPE_CHECKING:
    from regsel.inference.adjusted import Adjuster


class TermCheck(Record):
    """One term of a selected model.

    Attributes:
        term: Its name.
        df: The number of its columns that can be estimated.
        vif: Its variance inflation factor. For several columns it is Fox and Monette's generalised one,
            whose power 1 / df compares with a single column's. Without an intercept it is taken about zero.
        standardised: Its slope in standard deviations of y for one of its own. None for several columns.
        F: Of the test that all its coefficients are 0; Wald's, by HC3, if `robust`. This and the p-values
            are None for a part of a selected product, since its test would depend on the coding.
        p: That test's p-value, of the same kind as those of the model's table.
        naive_p: The usual one, which ignores the selection.
    """

    term: str
    df: int
    vif: float
    standardised: float | None
    F: float | None
    p: float | None
    naive_p: float | None


class Influence(Record):
    """Each array has a value for each row that was fitted. A row of leverage 1 has NaN in the last two.

    Attributes:
        row: Its place among the rows read, from 0.
        leverage: Its element of the hat matrix's diagonal.
        studentised: Its residual over the standard error that the other rows give it.
        cooks_distance: How far the fit moves without it.
    """

    row: Ints
    leverage: Floats
    studentised: Floats
    cooks_distance: Floats


class Diagnostics(Record):
    """Checks of least squares on a model's terms, whatever the method's own coefficients.

    Attributes:
        terms: A row for each selected term that has an estimable column.
        influence: The measures of each row.
        spread_p: Of Koenker's form of the Breusch–Pagan test. It is small where the spread of the
            residuals changes with the model's columns. None if the model has none.
    """

    terms: list[TermCheck]
    influence: Influence
    spread_p: float | None


def diagnose(
    analysis: Analysis, estimates: Estimates, table: list[Coefficient], adjuster: "Adjuster | None"
) -> Diagnostics:
    """For a fit that leaves residuals. Without an `adjuster`, the tests are the usual ones."""
    fit, weights, design = Geometry(estimates, 0), estimates.batch.weights, analysis.design
    rows = design.rows[analysis.holdout.held] if analysis.holdout else design.rows
    kept = np.arange(len(rows)) if weights is None else np.flatnonzero(weights[0])
    p_values = [row.p for row in table if row.se is not None]
    tests = _tests(estimates, fit, analysis.robust, p_values, adjuster)
    return Diagnostics(
        terms=[_term_check(estimates, fit, term, design.term_names[term], tests[term]) for term in tests],
        influence=_influence(fit, kept, rows[kept]),
        spread_p=_spread_test(fit.residuals[kept], estimates.batch.data[0, kept, :-1][:, fit.columns]),
    )


class _Test(NamedTuple):
    F: float | None = None
    p: float | None = None
    naive_p: float | None = None


def _tests(
    estimates: Estimates,
    fit: Geometry,
    robust: bool,
    p_values: list[float | None],
    adjuster: "Adjuster | None",
) -> dict[int, _Test]:
    """Of each term that has an estimable column. A term of one column has that coefficient's p-value."""
    terms = estimates.batch.terms
    present = terms.holding(fit.columns)
    tests = dict.fromkeys(np.flatnonzero(present).tolist(), _Test())
    places = {term: fit.positions(term) for term in tests if not terms.parents_of(present[None])[0, term]}
    f, usual = naive.joint_tests(fit, list(places.values()), robust)
    for (term, own), own_f, own_p in zip(places.items(), f.tolist(), usual.tolist(), strict=True):
        tests[term] = _Test(own_f, p_values[own[0]] if len(own) == 1 else own_p, own_p)
    wide = [term for term, own in places.items() if len(own) > 1]
    if adjuster and wide:
        adjusted = adjuster.joint_p_values(0, [places[term] for term in wide])
        for i, term in enumerate(wide):
            tests[term] = tests[term]._replace(p=None if adjusted is None else float(adjusted[i]))
    return tests


def _term_check(estimates: Estimates, fit: Geometry, term: int, name: str, test: _Test) -> TermCheck:
    batch, own = estimates.batch, fit.positions(term)
    coordinates = batch.triangle[0, np.flatnonzero(fit.columns)[own - batch.terms.intercept]]
    # The volume of the coefficients' covariance, over what it would be if no other term were there.
    vif = np.exp(2 * (_log_volume(fit.root[own]) + _log_volume(coordinates)))
    slope = fit.coefficients[own[0]] * np.linalg.norm(coordinates) / np.sqrt(batch.tss[0])
    standardised = float(slope) if len(own) == 1 else None
    return TermCheck(term=name, df=len(own), vif=float(vif), standardised=standardised, **test._asdict())


def _log_volume(vectors: Floats) -> float:
    """Half the log determinant of the cross-products of these rows."""
    return float(np.log(abs(np.diagonal(np.linalg.qr(vectors.T, mode="r")))).sum())


def _influence(fit: Geometry, kept: Ints, rows: Ints) -> Influence:
    leverages = fit.leverages[kept]
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = fit.residuals[kept] / fit.sigma / np.sqrt(np.where(leverages < 1, 1 - leverages, np.nan))
        return Influence(
            row=rows,
            leverage=leverages,
            studentised=scaled * np.sqrt((fit.df - 1) / np.maximum(fit.df - scaled**2, 0)),
            cooks_distance=scaled**2 * leverages / (1 - leverages) / len(fit.coefficients),
        )


def _spread_test(residuals: Floats, X: Floats) -> float | None:
    """n R² of the squared residuals on X and a constant."""
    from scipy.special import chdtrc

    squares, X = residuals**2 - np.mean(residuals**2), X - X.mean(axis=0)
    X = X[:, X.any(axis=0)]
    if not (X.size and squares.any()):
        return None
    X /= np.linalg.norm(X, axis=0)
    slopes, _, rank, _ = np.linalg.lstsq(X, squares, rcond=1e-10)
    return float(chdtrc(rank, len(X) * np.sum((X @ slopes) ** 2) / np.sum(squares**2)))
