"""What `regsel.select` returns."""

import logging
from functools import cached_property
from typing import Any

from regsel.core.arrays import Floats
from regsel.core.errors import InputError
from regsel.methods.base import Method
from regsel.methods.registry import PAPER_METHODS, label_methods
from regsel.methods.subsets import BIC, EBIC, SubsetMethod
from regsel.selection.best_subsets import best_by_size, best_overall
from regsel.selection.bootstrap import Bootstrap, bootstrap
from regsel.selection.model import Model, Record
from regsel.selection.searcher import LEAD_BUDGET, MAIN_BUDGET, SIDE_BUDGET, Searcher


class SelectResult:
    """Each method's model. `selected`, `fit` and the like are those of the first, which is `model`."""

    def __init__(self, searcher: Searcher, methods: dict[str, Method] | None) -> None:
        self.design, self._searcher = searcher.design, searcher
        self.by_default = methods is None
        self.crowded = self.design.terms.n_columns > searcher.sample.n / 2
        self.skipped: dict[str, str] = {}  # label: why the method cannot run
        self._runnable = {}
        if methods is None:
            methods = label_methods(["EBIC" if self.crowded else "BIC", *PAPER_METHODS])
        for label, method in methods.items():
            if reason := method.obstacle(searcher.sample.n, self.design.terms):
                self.skipped[label] = reason
            else:
                self._runnable[label] = method
        if not self._runnable:
            raise InputError("\n".join(f"{label} cannot run: {why}." for label, why in self.skipped.items()))
        label, method = next(iter(self._runnable.items()))
        self.model = searcher.run(label, method, LEAD_BUDGET if self.by_default else MAIN_BUDGET)
        if self.skipped and not self.by_default:
            for label, why in self.skipped.items():
                logging.getLogger("regsel").warning(f"{label} cannot run: {why}.")

    def __repr__(self) -> str:
        return (
            f"<regsel.select on {self.n} rows and {len(self.candidates)} candidates: {repr(self.model)[1:]}"
        )

    @cached_property
    def methods(self) -> dict[str, Model]:
        """Each method's model, by its label."""
        budget = SIDE_BUDGET if self.by_default else MAIN_BUDGET
        others = list(self._runnable.items())[1:]
        models = [self.model, *(self._searcher.run(label, method, budget) for label, method in others)]
        return {model.label: model for model in models}

    @property
    def n(self) -> int:
        return self.design.n

    @property
    def candidates(self) -> list[str]:
        return self.design.term_names

    @property
    def left_out(self) -> dict[str, str]:
        return self.design.left_out

    @property
    def remarks(self) -> list[str]:
        return [*self.design.remarks, *self.cautions]

    @property
    def cautions(self) -> list[str]:
        """What the reader of the first model must know."""
        model, terms, n = self.model, self.design.terms, self._searcher.sample.n
        crowding = f"With {terms.n_columns} candidate columns for {n} rows"
        cautions = []
        if isinstance(model.method, EBIC) and self.crowded:
            lead = "BIC would overfit, so EBIC leads," if self.by_default else "EBIC runs"
            cap = f"{terms.max_size} terms" if terms.max_size < len(terms) else ""
            cautions.append(f"{crowding}, {lead} with a size cap of {cap or model.method.largest(n, terms)}.")
        elif isinstance(model.method, SubsetMethod) and self.crowded and model.columns.sum() > n / 2:
            cautions.append(f"{crowding}, {model.label} overfits. Prefer EBIC, or give --max-size.")
        if model.estimates.exact:
            cautions.append("The fit is exact, so there are no standard errors or tests.")
        return cautions

    @property
    def selected(self) -> list[str]:
        return self.model.selected

    @property
    def proven(self) -> bool:
        return self.model.proven

    @property
    def rss(self) -> float:
        return self.model.rss

    @property
    def coefficients(self) -> dict[str, float]:
        return self.model.coefficients

    @property
    def fit(self) -> Any:
        return self.model.fit

    @property
    def steps(self) -> list[Record]:
        return self.model.steps

    @property
    def excluded(self) -> list[Record]:
        """The F to enter of each term that is not selected."""
        return [test for test in self.model.tests if not test["selected"]]

    def predict(self, new: Any) -> Floats:
        return self.model.predict(new)

    @property
    def criterion(self) -> SubsetMethod:
        """What ranks subsets: the first method that does, or else the default's lead."""
        ranking = (method for method in self._runnable.values() if isinstance(method, SubsetMethod))
        return next(ranking, EBIC() if self.crowded else BIC())

    @cached_property
    def sizes(self) -> list[Record]:
        """The subset with the least RSS for each number of terms, with its criteria."""
        return best_by_size(self._searcher, self.criterion)

    def best(self, count: int = 5) -> list[Record]:
        """The best subsets by `criterion`, best first."""
        return best_overall(self._searcher, self.criterion, count)

    def bootstrap(self, resamples: int = 1000, subsample: bool | None = None) -> Bootstrap:
        """The first method's selections on resamples of the rows.

        `subsample` draws 80% of the rows without replacement, as is the default with many columns.
        """
        return bootstrap(self._searcher, self.model.method, resamples, subsample)
