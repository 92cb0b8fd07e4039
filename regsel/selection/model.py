"""The model that one method selected. Whatever goes beyond its terms is computed when first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.errors import InputError
from regsel.core.fit import Fits
from regsel.core.tolerances import EXACT_FIT
from regsel.design.design import INTERCEPT, Design
from regsel.design.redundancy import independent
from regsel.engines.base import Engine
from regsel.engines.choice import make_engine
from regsel.methods.base import Method, run_method
from regsel.selection.estimates import Estimates, estimate, statsmodels_fit
from regsel.selection.sample import Sample

Record = dict[str, Any]


@dataclass(eq=False, repr=False)
class Model:
    label: str
    method: Method
    design: Design
    sample: Sample  # the rows that it was selected on
    held_out: Sample | None
    engine: Engine
    selection: Fits

    def __repr__(self) -> str:
        doubt = "" if self.proven else " (not proven)"
        return f"<{self.label}: {', '.join(self.selected) or 'no terms'}{doubt}>"

    def __getitem__(self, field: str) -> Any:
        """So that a result reads like its JSON."""
        return getattr(self, field)

    @property
    def mask(self) -> Mask:
        return self.selection.selected[0]

    @property
    def selected(self) -> list[str]:
        return list(compress(self.design.term_names, self.mask.tolist()))

    @property
    def proven(self) -> bool:
        """False where an exact search ran out of its budget."""
        return self.selection.proven is None or bool(self.selection.proven[0])

    @property
    def shrinks(self) -> bool:
        """Whether the coefficients are the method's own. Held-out rows are always fitted by least squares."""
        return self.selection.slopes is not None and self.held_out is None

    @property
    def outliers(self) -> list[int]:
        """The rows set aside, counted from 0 among those read."""
        return (
            [] if self.selection.outliers is None else self.sample.rows[self.selection.outliers[0]].tolist()
        )

    @property
    def probabilities(self) -> dict[str, float] | None:
        values = self.selection.probabilities
        return None if values is None else dict(zip(self.design.term_names, values[0].tolist(), strict=True))

    @cached_property
    def columns(self) -> Mask:
        return self.design.terms.columns(self.mask)

    @cached_property
    def inliers(self) -> Sample:
        return self.sample.part(~self.selection.outliers[0]) if self.outliers else self.sample  # type: ignore[index]

    @property
    def fitted_on(self) -> Sample:
        return self.held_out or self.inliers

    @cached_property
    def rss(self) -> float:
        """On the rows that the model was selected on, less its outliers."""
        return (self.estimates if self.held_out is None else self._estimate(self.inliers)).rss

    @cached_property
    def estimates(self) -> Estimates:
        if not self.shrinks:
            return self._estimate(self.fitted_on)
        triangle, slopes = self.inliers.triangle, self.selection.slopes[0]  # type: ignore[index]
        residuals = triangle[-1] - slopes @ triangle[:-1]
        # The means and the total are those of any model; the root serves only least squares.
        empty = estimate(self.inliers, np.zeros_like(self.columns))
        means = np.average(self.inliers.data, axis=0, weights=self.inliers.weights)[
            np.append(self.columns, True)
        ]
        return replace(empty, slopes=slopes[self.columns], means=means, rss=float(residuals @ residuals))

    @cached_property
    def coefficients(self) -> dict[str, float]:
        names = [INTERCEPT, *compress(self.design.column_names, self.columns)]
        return dict(zip(names, self.estimates.coefficients.tolist(), strict=True))

    @cached_property
    def table(self) -> list[Record]:
        """Each coefficient, with its standard error, t, p and 95% interval where those have a meaning."""
        more = {} if self.shrinks or self.estimates.exact else self.estimates.inference()
        return [
            {"term": name, "coefficient": value, **{key: float(values[j]) for key, values in more.items()}}
            for j, (name, value) in enumerate(self.coefficients.items())
        ]

    @cached_property
    def fit(self) -> Any:
        """statsmodels' least-squares results for the selected terms."""
        sample, response = self.fitted_on, str(self.design.response)
        return statsmodels_fit(
            sample, self.columns, list(self.coefficients), response, self._estimate(sample)
        )

    @cached_property
    def holdout_rmse(self) -> float | None:
        """The error on the held-out rows of the model as fitted to the others."""
        if self.held_out is None:
            return None
        data = self.held_out.data
        errors = data[:, -1] - self._estimate(self.inliers).predict(data[:, :-1][:, self.columns])
        return float(np.sqrt(np.average(errors**2, weights=self.held_out.weights)))

    @cached_property
    def steps(self) -> list[Record]:
        """The moves of a stepping method."""
        steps = []
        stepping = self.method.traits.takes_steps
        for step in run_method(self.method, self.engine, trace=True).steps if stepping else []:
            if (t := int(step.term[0])) >= 0:
                test = self._test(t, float(step.f[0]), int(step.df[0]))
                steps.append({"action": "add" if step.added else "drop", **test, "rss": float(step.rss[0])})
        return steps

    @cached_property
    def tests(self) -> list[Record]:
        """Each selected term's F to remove, and each other's F to enter; NaN where it cannot move alone."""
        terms = self.design.terms
        models = make_engine("fast", self.inliers.problems(terms)).models(self.mask)
        rss, df = float(models.rss[0]), self.inliers.n - int(models.columns[0]) - 1
        change = np.where(self.mask, models.drop_costs()[0], models.add_gains()[0])
        loose = replace(terms, forced=np.zeros_like(self.mask), max_size=len(terms))
        free = np.isfinite(change) & (loose.may_enter(self.mask[None]) | loose.may_leave(self.mask[None]))[0]
        tests = []
        for t, (inside, width) in enumerate(zip(self.mask.tolist(), terms.widths.tolist(), strict=True)):
            left = df if inside else df - width
            f = np.nan
            if free[t]:
                larger = max(rss if inside else rss - change[t], EXACT_FIT * self.estimates.tss)
                f = float(change[t] / width / (larger / left))
            tests.append({**self._test(t, f, left), "selected": inside})
        return tests

    def predict(self, new: Any) -> Floats:
        """The predictions for new rows, given as the data were; NaN where a selected column has no value."""
        return self.estimates.predict(self.design.encode(new, self.mask))

    def predictions(self, new: Any) -> dict[str, Floats]:
        """The same, with each one's 95% interval, for a row of average weight."""
        X = self.design.encode(new, self.mask)
        centre = self.estimates.predict(X)
        if self.shrinks:
            return {"prediction": centre}
        reach = self.estimates.prediction_reach(X, self.estimates.total_weight / self.fitted_on.n)
        return {"prediction": centre, "low": centre - reach, "high": centre + reach}

    def _test(self, t: int, f: float, df: int) -> Record:
        from scipy.special import fdtrc

        width = int(self.design.terms.widths[t])
        return {
            "term": self.design.term_names[t],
            "df": width,
            "F": f,
            "p": float(fdtrc(width, df, max(f, 0))),
        }

    def _estimate(self, sample: Sample) -> Estimates:
        where = "held-out rows" if sample is self.held_out else "rows"
        advice = "Change --holdout or --seed, or merge rare levels" if self.held_out else "Try another method"
        if (count := int(self.columns.sum())) > sample.n - 2:
            raise InputError(
                f"{self.label} selects {count} columns, too many for {sample.n} {where}. {advice}."
            )
        if not (free := independent(sample.triangle[:-1][self.columns])).all():
            name = list(compress(self.design.column_names, self.columns))[free.argmin()]
            raise InputError(f"{self.label} selects {name!r}, which the {where} cannot estimate. {advice}.")
        if not sample.triangle[-1].any():
            raise InputError(f"The response is constant in the {where} that {self.label} fits. {advice}.")
        return estimate(sample, self.columns)
