"""Metrics: what is stored about each trial besides its selected set, and the measures made of that."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.batch import Batch
from regsel.core.fit import Fits
from regsel.inference.estimates import Estimates, estimate
from regsel.inference.naive import half_widths, standard_errors
from regsel.plugins.registry import Registry
from regsel.study.generator import Generator, Truth
from regsel.study.measures import Measure, Outcomes
from regsel.study.records import Field


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a metric is given: a method's fits of some trials. The refit is made once, if any metric asks."""

    batch: Batch
    truth: Truth
    fits: Fits

    @cached_property
    def estimates(self) -> Estimates:
        """The method's own slopes and intercepts, or else those of least squares."""
        return estimate(self.batch, self.fits)

    @cached_property
    def errors(self) -> Floats:
        """(trials, m): each slope less its true value."""
        return self.estimates.slopes - self.truth.beta


class Metric(ABC):
    """Something to store about each trial, and the measures that summarise it.

    To add one, give its `name`, `measures`, `fields` and `score`, and list it in `METRICS`. Metrics that
    declare the same field share it. A trial's score must not depend on the other trials in its batch.
    """

    name: ClassVar[str]
    measures: ClassVar[tuple[Measure, ...]]

    @abstractmethod
    def fields(self, scenario: Generator) -> list[Field]:
        """What it stores for each trial of a cell. With no field, its measures are blank there."""

    @abstractmethod
    def score(self, fitted: Fitted) -> dict[str, np.ndarray]:
        """The values of those fields, by name, with a row for each trial."""


class PredictionError(Metric):
    """The expected squared error on a new row without outliers, over σ²."""

    name = "test_error"
    measures = (
        Measure(
            name, "Test error over σ²", lambda o: o.records["test_error"], scale=1, digits=3, paired=True
        ),
    )

    def fields(self, scenario: Generator) -> list[Field]:
        return [Field("test_error", "<f8")]

    def score(self, fitted: Fitted) -> dict[str, np.ndarray]:
        # A prediction errs by the noise, by its error at the mean of X, and by the slopes' error about that.
        covariates, errors = fitted.truth.covariates, fitted.errors
        at_mean = fitted.estimates.intercepts + (covariates.means * errors).sum(axis=1)
        return {"test_error": 1 + (at_mean**2 + covariates.variance_of(errors)) / fitted.truth.sigma**2}


class Coverage(Metric):
    """How many of the selected terms' naive intervals hold their coefficient; −1 if there is no fit."""

    name = "coverage"
    measures = (
        Measure(
            name,
            "Coverage of 95% intervals, %",
            lambda o: np.maximum(o.records["covered"], 0),
            lambda o: np.where(o.records["covered"] >= 0, o.size, 0),
        ),
    )

    def fields(self, scenario: Generator) -> list[Field]:
        return [Field("covered", "<i2")]

    def score(self, fitted: Fitted) -> dict[str, np.ndarray]:
        estimates, refit = fitted.estimates, fitted.estimates.least_squares
        reach = half_widths(standard_errors(estimates), estimates.df)
        covered = refit.estimable & (abs(refit.slopes - fitted.truth.beta) <= reach)
        return {"covered": np.where(estimates.oversized, -1, covered.sum(axis=1))}


class _SlopeErrors(Metric):
    """Stores each slope's error, and the true terms' signs where those differ between trials."""

    def fields(self, scenario: Generator) -> list[Field]:
        errors, signs = Field("errors", "<f8", (scenario.m,)), Field("signs", "i1", (scenario.m,))
        return [errors, signs] if scenario.coefficients is None else [errors]

    def score(self, fitted: Fitted) -> dict[str, np.ndarray]:
        return {"errors": fitted.errors, "signs": np.sign(fitted.truth.beta) * fitted.truth.selected}


def _outward_error(outcomes: Outcomes) -> Floats:
    beta = outcomes.scenario.coefficients
    signs = outcomes.records["signs"] if beta is None else np.sign(beta) * outcomes.scenario.true_terms
    return (outcomes.records["errors"] * signs).sum(axis=1)


def _mean_squared_error(outcomes: Outcomes) -> Floats:
    return (outcomes.records["errors"] ** 2).mean(axis=1)


class Bias(_SlopeErrors):
    """The true terms' mean error in the direction of their sign, so that shrinkage is negative."""

    name = "bias"
    measures = (
        Measure(
            name,
            "Bias of the true terms' slopes, away from zero",
            _outward_error,
            lambda o: o.k,
            scale=1,
            digits=3,
        ),
    )


class Rmse(_SlopeErrors):
    """The root mean squared error of all m slopes."""

    name = "rmse"
    measures = (Measure(name, "RMSE of the slopes", _mean_squared_error, scale=1, digits=3, root=True),)


class OutliersCaught(Metric):
    """The rows that a method set aside, and the outliers among them; −1 from a method that never does."""

    name = "outliers"
    measures = (
        Measure(
            "outlier_precision",
            "Rows set aside that are outliers, %",
            lambda o: np.maximum(o.records["caught"], 0),
            lambda o: np.maximum(o.records["flagged"], 0),
        ),
        Measure(
            "outlier_recall",
            "Outliers set aside, %",
            lambda o: np.maximum(o.records["caught"], 0),
            lambda o: np.where(o.records["flagged"] >= 0, o.scenario.n_outliers, 0),
        ),
    )

    def fields(self, scenario: Generator) -> list[Field]:
        return [Field("flagged", "<i4"), Field("caught", "<i4")] if scenario.n_outliers else []

    def score(self, fitted: Fitted) -> dict[str, np.ndarray]:
        flagged, outliers = fitted.fits.outliers, fitted.truth.outliers
        if flagged is None or outliers is None:
            return dict.fromkeys(["flagged", "caught"], np.full(len(fitted.batch), -1))
        return {"flagged": flagged.sum(axis=1), "caught": (flagged & outliers).sum(axis=1)}


# Those that a config may list, in the order of their columns.
METRICS: Registry[Metric] = Registry(
    "metric", {metric.name: metric for metric in (PredictionError(), Coverage(), Bias(), Rmse())}
)
AUTOMATIC: list[Metric] = [OutliersCaught()]  # they cost no refit, so they run wherever they have fields


def metrics_of(names: list[str], scenario: Generator) -> list[Metric]:
    """Of the metrics that were asked for and the automatic ones, those that apply to a cell."""
    asked = [metric for name, metric in METRICS.built_in.items() if name in names]
    return [metric for metric in [*asked, *AUTOMATIC] if metric.fields(scenario)]
