"""A method's selections in a batch of trials, turned into records."""

import numpy as np

from regsel.core.fit import Fits
from regsel.inference.estimates import estimate
from regsel.inference.naive import half_widths, standard_errors
from regsel.study.draws import Trials
from regsel.study.records import FAILED, UNPROVEN
from regsel.study.scenario import Scenario


def make_records(selection: Fits, batch: Trials, scenario: Scenario, layout: np.dtype) -> np.ndarray:
    records = np.zeros(len(batch), layout)
    fields = set(layout.names or ())
    records["selected"] = np.packbits(selection.selected, axis=1)
    if selection.proven is not None:
        records["status"] = UNPROVEN * ~selection.proven
    if "caught" in fields:
        records["flagged"] = records["caught"] = -1
        if selection.outliers is not None:
            records["flagged"] = selection.outliers.sum(axis=1)
            records["caught"] = (selection.outliers & batch.shifted).sum(axis=1)
    if fields & {"test_error", "covered", "errors"}:
        _score_fit(records, fields, selection, batch, scenario)
    if selection.failures:
        records[list(selection.failures)] = failed_records(1, layout)
    return records


def failed_records(count: int, layout: np.dtype) -> np.ndarray:
    records = np.zeros(count, layout)
    records["status"] = FAILED
    return records


def _score_fit(
    records: np.ndarray, fields: set[str], selection: Fits, batch: Trials, scenario: Scenario
) -> None:
    estimates = estimate(batch, selection)
    errors = estimates.slopes - scenario.coefficients
    if "errors" in fields:
        records["errors"] = errors
    if "test_error" in fields:
        # A prediction errs by the noise, by its error at the mean of X, and by the slopes' error about that.
        at_mean = estimates.intercepts + (scenario.expected_means[:-1] * errors).sum(axis=1)
        records["test_error"] = 1 + (at_mean**2 + scenario.variance_of(errors)) / scenario.noise_sd**2
    if "covered" in fields:
        fitted, reach = estimates.least_squares, half_widths(standard_errors(estimates), estimates.df)
        covered = fitted.estimable & (abs(fitted.slopes - scenario.coefficients) <= reach)
        records["covered"] = np.where(estimates.oversized, -1, covered.sum(axis=1))
