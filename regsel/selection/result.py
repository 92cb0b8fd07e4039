"""What `regsel.select` returns."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

from regsel.core.arrays import Floats
from regsel.core.errors import InputError, option
from regsel.data.table import Source
from regsel.design.design import Design
from regsel.methods.base import Method
from regsel.methods.registry import PAPER_METHODS, label_methods
from regsel.methods.subsets import BIC, EBIC, SubsetMethod
from regsel.selection.analysis import DEFAULT_GRID, DEFAULT_LEAD, NAMED_SEARCH, Analysis
from regsel.selection.best_subsets import best_by_size, best_overall
from regsel.selection.bootstrap import bootstrap
from regsel.selection.diagnostics import Diagnostics
from regsel.selection.model import SelectedModel, select_model
from regsel.selection.records import Bootstrap, Coefficient, Move, Subset, TermTest

if TYPE_CHECKING:
    from statsmodels.regression.linear_model import RegressionResultsWrapper


def run_analysis(analysis: Analysis, methods: Mapping[str, Method] | None) -> "SelectResult":
    """Run the first of these labelled methods that can run. Given none, it uses the default's."""
    by_default, runnable, skipped = not methods, {}, {}
    for label, method in (methods or label_methods([_default_lead(analysis), *PAPER_METHODS])).items():
        if reason := method.obstacle(analysis.batch.n, analysis.batch.terms):
            skipped[label] = reason
        else:
            runnable[label] = method
    refusals = [f"{label} cannot run: {reason}." for label, reason in skipped.items()]
    if not runnable:
        raise InputError("\n".join(refusals))
    label, method = next(iter(runnable.items()))
    model = select_model(analysis, label, method, DEFAULT_LEAD if by_default else NAMED_SEARCH)
    if not by_default:
        for refusal in refusals:
            logging.getLogger("regsel").warning(refusal)
    return SelectResult(model, skipped, by_default, runnable)


@dataclass(frozen=True, eq=False, repr=False)
class SelectResult:
    """The models that `regsel.select` chose. All but the first one's terms is computed when first asked for.

    `selected`, `coefficients`, `fit` and the like describe the first method's model. A result holds its data,
    and can be pickled if its methods can: a function of your own must be at the top level of a module.

    Attributes:
        model: The first method's model.
        skipped: Why each method that cannot run on these data cannot, by its label.
        by_default: Whether regsel chose the methods.

    Example:
        >>> result = regsel.select(frame, "price", ["BIC", "lasso"])
        >>> result.selected, result.methods["lasso"].coefficients
        >>> pandas.DataFrame(result.sizes)
    """

    model: SelectedModel
    skipped: dict[str, str]
    by_default: bool
    _runnable: dict[str, Method]

    def __repr__(self) -> str:
        model = repr(self.model).removeprefix("<")
        return f"<regsel.select on {self.n} rows and {len(self.candidates)} candidates: {model}"

    @cached_property
    def methods(self) -> dict[str, SelectedModel]:
        """Each method's model, by its label."""
        allowance = DEFAULT_GRID if self.by_default else NAMED_SEARCH
        models = {self.model.label: self.model}
        for label, method in list(self._runnable.items())[1:]:
            models[label] = select_model(self.model.analysis, label, method, allowance)
        return models

    @property
    def design(self) -> Design:
        """The data, as columns of numbers with named terms."""
        return self.model.design

    @property
    def n(self) -> int:
        """The number of rows used, any held-out ones included."""
        return self.design.n

    @property
    def candidates(self) -> list[str]:
        """The names of the terms that a model may hold."""
        return list(self.design.term_names)

    @property
    def left_out(self) -> dict[str, str]:
        """Why each column that could not be a candidate could not, by its name."""
        return self.design.left_out

    @property
    def remarks(self) -> list[str]:
        """What was noticed in reading the data, and then the `cautions`."""
        return [*self.design.remarks, *self.cautions]

    @property
    def cautions(self) -> list[str]:
        """What the reader of the first model must know."""
        cautions = self.model.cautions
        if crowding := self._crowding_caution():
            cautions.append(crowding)
        if self.model.estimates.exact[0]:
            cautions.append("The fit is exact, so there are no standard errors or tests.")
        return cautions

    @property
    def selected(self) -> list[str]:
        """The names of the selected terms."""
        return self.model.selected

    @property
    def proven(self) -> bool:
        """False if the search ran out of its budget, so that a better subset may exist."""
        return self.model.proven

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares, on the rows selected on."""
        return self.model.rss

    @property
    def coefficients(self) -> dict[str, float]:
        """Each selected column's coefficient by its name, after the intercept's under "const"."""
        return self.model.coefficients

    @property
    def table(self) -> list[Coefficient]:
        """Each coefficient, with its p-value and 95% interval. By default these allow for the selection."""
        return self.model.table

    @property
    def diagnostics(self) -> Diagnostics | None:
        """Each term's VIF and test, and each row's influence. None if least squares leaves no residuals."""
        return self.model.diagnostics

    @property
    def fit(self) -> "RegressionResultsWrapper":
        """statsmodels' results for least squares on the selected terms."""
        return self.model.fit

    @property
    def steps(self) -> list[Move]:
        """The moves of a stepping method, in order."""
        return self.model.steps

    @property
    def excluded(self) -> list[TermTest]:
        """The F to enter of each term that is not selected."""
        return [test for test in self.model.tests if not test.selected]

    def predict(self, new: Source) -> Floats:
        """Predict the response. `model.predictions` also gives intervals.

        Args:
            new: Rows, given as the data were, or one row as a dict. Only the selected columns are needed.

        Returns:
            A prediction for each row; NaN where a selected column has no value.
        """
        return self.model.predict(new)

    @property
    def ranking(self) -> SubsetMethod:
        """The method whose criterion ranks subsets: the first that has one, or else the default's lead."""
        for method in self._runnable.values():
            if method.traits.has_criterion:
                return cast(SubsetMethod, method)
        return _default_lead(self.model.analysis)

    @cached_property
    def sizes(self) -> list[Subset]:
        """The subset with the least RSS for each number of terms, with its criteria."""
        return best_by_size(self.model.analysis, self.ranking)

    def best(self, count: int = 5) -> list[Subset]:
        """The best subsets by the criterion of `ranking`.

        Args:
            count: How many, up to 1,000.

        Returns:
            The subsets with their criteria, best first.
        """
        return best_overall(self.model.analysis, self.ranking, count)

    def bootstrap(self, resamples: int = 1000, subsample: bool | None = None) -> Bootstrap:
        """Repeat the first method's selection on resamples of the rows.

        Args:
            resamples: How many, up to 100,000.
            subsample: True draws 80% of the rows without replacement, and False all of them with it. By
                default it is True with over 40 columns, or under 4 rows a column.

        Returns:
            Each term's inclusion frequency, the coefficients' percentiles and the commonest models. They are
            the same on any number of cores.

        Example:
            >>> result.bootstrap(200).frequencies
        """
        return bootstrap(self.model.analysis, self.model.method, resamples, subsample)

    def _crowding_caution(self) -> str | None:
        model, traits = self.model, self.model.method.traits
        n, terms = model.analysis.batch.n, model.analysis.batch.terms
        if not (traits.has_criterion and _is_crowded(model.analysis)):
            return None
        crowding = f"With {terms.n_columns} candidate columns for {n} rows"
        if traits.caps_its_size:
            name = model.method.name
            lead = f"BIC would overfit, so {name} leads," if self.by_default else f"{name} runs"
            cap = f"{terms.max_size} terms" if terms.max_size < len(terms) else self.ranking.largest(n, terms)
            return f"{crowding}, {lead} with a size cap of {cap}."
        if model.training_estimates.least_squares.estimable.sum() > n / 2:
            return f"{crowding}, {model.label} overfits. Prefer EBIC, or give {option('max_size')}."
        return None


def _is_crowded(analysis: Analysis) -> bool:
    """Whether the columns are so many for the rows that BIC tends to a nearly saturated model."""
    return analysis.batch.terms.rank > analysis.batch.n / 2


def _default_lead(analysis: Analysis) -> SubsetMethod:
    return EBIC() if _is_crowded(analysis) else BIC()
