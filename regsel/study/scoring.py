"""A method's selections in a batch of trials, turned into records."""

from dataclasses import replace

import numpy as np

from regsel.engines.problem import factorise
from regsel.engines.refit import refit
from regsel.methods.base import Selection
from regsel.study.draws import Batch
from regsel.study.records import FAILED, UNPROVEN
from regsel.study.scenario import Scenario


def make_records(selection: Selection, batch: Batch, scenario: Scenario, layout: np.dtype) -> np.ndarray:
    records = np.zeros(len(batch.problems), layout)
    fields = set(layout.names or ())
    records["selected"] = np.packbits(selection.selected, axis=1)
    if selection.proven is not None:
        records["status"] = UNPROVEN * ~selection.proven
    if "caught" in fields:
        records["flagged"] = records["caught"] = -1
        if selection.outliers is not None:
            records["flagged"] = selection.outliers.sum(axis=1)
            records["caught"] = (selection.outliers & batch.shifted()).sum(axis=1)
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
    records: np.ndarray, fields: set[str], selection: Selection, batch: Batch, scenario: Scenario
) -> None:
    problems, means, rows = batch.problems, batch.means(), np.full(len(records), scenario.n)
    if selection.outliers is not None:
        factors, means = [], means.copy()
        for i, aside in enumerate(selection.outliers):
            data = np.column_stack(problems.rows(i)[:2])
            factors.append(factorise(data, 1.0 * ~aside))
            means[i] += data[~aside].mean(axis=0) - data.mean(axis=0)
        problems, rows = replace(problems, factor=np.array(factors)), rows - selection.outliers.sum(axis=1)
    fit = refit(problems, selection.selected)
    oversized = selection.selected.sum(axis=1) > rows - 2  # such a model has no least-squares fit
    slopes = np.where(oversized[:, None], np.nan, fit.slopes)
    if selection.slopes is not None:
        slopes = np.where(np.isnan(selection.slopes), slopes, selection.slopes)
    errors = slopes - scenario.coefficients
    if "errors" in fields:
        records["errors"] = errors
    if "test_error" in fields:
        # A prediction errs by the noise, by its error at the mean of X, and by the slopes' error about that.
        at_mean = means[:, -1] - (means[:, :-1] * slopes).sum(axis=1)
        records["test_error"] = 1 + (at_mean**2 + scenario.variance_of(errors)) / scenario.noise_sd**2
    if "covered" in fields:
        from scipy.special import stdtrit

        fitted = fit.variances > 0
        df, where = np.unique(rows - 1 - fitted.sum(axis=1), return_inverse=True)
        reach = (stdtrit(df, 0.975) ** 2 / df)[where, None] * fit.rss[:, None] * fit.variances
        covered = fitted & ((fit.slopes - scenario.coefficients) ** 2 <= reach)
        records["covered"] = np.where(oversized, -1, covered.sum(axis=1))
