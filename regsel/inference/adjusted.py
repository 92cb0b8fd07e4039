"""Intervals and p-values that allow for selection. docs/inference.md gives the method.

The target is a coefficient of the selected model: the one that least squares would find if y had no noise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.core.batch import Batch
from regsel.core.fit import Fits
from regsel.core.tolerances import EXACT_FIT
from regsel.engines.budget import SECOND
from regsel.engines.choice import make_engine
from regsel.inference import naive
from regsel.inference.estimates import Estimates, estimate
from regsel.inference.geometry import Geometry
from regsel.inference.hybrid import BOUND_SHARE, Scheffe, Truncated
from regsel.inference.kinds import Kind
from regsel.inference.line_search import Lines, LineSearch
from regsel.methods.base import Method

_ALPHA = 1 - naive.CONFIDENCE


@dataclass(frozen=True, eq=False)
class Adjusted:
    """One model's intervals, in the order of `Estimates.coefficients`. NaN marks one that cannot be had."""

    kind: Kind
    low: Floats
    high: Floats
    p: Floats  # all NaN unless they were asked for


@dataclass(frozen=True, eq=False)
class Adjuster:
    """Gives the adjusted intervals of each problem of a batch. None depends on the other problems.

    Attributes:
        method: The method that chose the models.
        batch: What it was run on.
        estimates: Its fits, completed.
        robust: Whether the rows' variances may differ in unknown ways.
        budget: The units of work for one problem's line search.
        timed: Whether a user's function is charged for its time, so that a slow one gets the bound.
    """

    method: Method
    batch: Batch
    estimates: Estimates
    robust: bool = False
    budget: float = SECOND
    timed: bool = False

    def intervals(self, problem: int, tests: bool = True) -> Adjusted:
        """One problem's 95% intervals, with their p-values if `tests`."""
        fit, terms = Geometry(self.estimates, problem), self.batch.terms
        chose = self.method.traits.chooses_terms and terms.forced.sum() < min(len(terms), terms.max_size)
        scheffe = self._scheffe(problem) if chose else None
        if not (scheffe if chose else naive.has_noise(self.estimates, problem)) or not len(fit.coefficients):
            return Adjusted(Kind.NONE, *[fit.listed(np.full(len(fit.coefficients), np.nan))] * 3)
        if scheffe is None:
            usual = naive.intervals(self.estimates, problem, self.robust)
            return Adjusted(Kind.FIXED, usual.low, usual.high, usual.p)

        errors, lines = self._lines(fit, problem, scheffe)
        if truncated := self._truncated(problem, lines, scheffe):
            kind, (low, high) = Kind.SEARCH, truncated.interval(_ALPHA)
            p = truncated.p_values(low, high) if tests else np.full(len(low), np.nan)
        else:
            reach = scheffe.constant(_ALPHA)
            kind, low, high, p = Kind.BOUND, lines.t - reach, lines.t + reach, scheffe.level(lines.t)
        return Adjusted(kind, fit.listed(low * errors), fit.listed(high * errors), fit.listed(p))

    def _scheffe(self, problem: int) -> Scheffe | None:
        """None if the full model leaves nothing to estimate the noise from."""
        terms, rows = self.batch.terms, int(self.estimates.kept[problem])
        if terms.n_columns > terms.most_columns(rows):
            return None
        rss, rank = self._full_fit
        if rss[problem] <= EXACT_FIT * self.estimates.batch.tss[problem]:
            return None
        return Scheffe(int(rank[problem]) + terms.intercept, terms.df(rows, int(rank[problem])))

    def _lines(self, fit: Geometry, problem: int, scheffe: Scheffe) -> tuple[Floats, Lines]:
        """Each coefficient's standard error by the full model's noise, and its line.

        y moves along its covariance with the estimate, so what stays fixed is independent of the estimate.
        """
        if self.robust:
            full = Geometry(self._full_estimates, problem)
            contrasts = fit.root @ (fit.basis.T @ full.basis)
            covariances = contrasts @ full.sandwich
            errors = np.sqrt(np.einsum("ij,ij->i", covariances, contrasts))
            moves = full.by_column(covariances @ full.root.T)
        else:
            variance = self._full_fit[0][problem] / scheffe.df
            errors = np.sqrt(variance) * np.linalg.norm(fit.root, axis=1)
            moves = fit.by_column(variance * fit.root @ fit.root.T)
        return errors, Lines(fit.coefficients / errors, moves / errors[:, None])

    def _truncated(self, problem: int, lines: Lines, scheffe: Scheffe) -> Truncated | None:
        fits = self.estimates.fits
        if self.method.traits.needs_truth or (fits.proven is not None and not fits.proven[problem]):
            return None
        search = LineSearch(self.method, self.batch, fits, problem, lines)
        pieces = search.pieces(2 * scheffe.constant(BOUND_SHARE * _ALPHA), self.budget, self.timed)
        return None if pieces is None else Truncated(lines.t, pieces.starts, pieces.stops, scheffe)

    @cached_property
    def _full_fit(self) -> tuple[Floats, Ints]:
        """Each problem's RSS and rank with every candidate."""
        return make_engine("fast", self.estimates.batch).full_fit()

    @cached_property
    def _full_estimates(self) -> Estimates:
        fits = self.estimates.fits
        return estimate(self.batch, Fits(np.ones_like(fits.selected), outliers=fits.outliers))


def targets(estimates: Estimates, problem: int, beta: Floats) -> Floats:
    """What the intervals of one problem's estimable slopes aim at, if y is Xβ, a constant and noise."""
    coordinates = estimates.batch.triangle[problem, :-1]
    return np.linalg.lstsq(coordinates[estimates.least_squares.estimable[problem]].T, beta @ coordinates)[0]
