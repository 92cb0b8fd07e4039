"""What every selection method is, and what it returns."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from regsel.engines.base import Criterion, Engine
from regsel.engines.problem import Floats, Ints, Mask, Terms

Level = Annotated[float, Field(gt=0, lt=1)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Step(NamedTuple):
    """One move of a stepping method, in each problem of a batch."""

    added: bool
    term: Ints  # -1 where that problem did not move
    f: Floats  # the term's partial F
    df: Ints  # that test's residual degrees of freedom
    rss: Floats  # after the move


@dataclass
class Selection:
    """A method's answer for a batch."""

    selected: Mask  # (problems, m)
    proven: Mask | None = None  # (problems,), from exact searches: false where the budget ran out
    slopes: Floats | None = None  # (problems, columns), from methods that do not refit by OLS
    outliers: Mask | None = None  # (problems, n): the rows set aside
    probabilities: Floats | None = None  # (problems, m): each term's inclusion probability
    steps: list[Step] = field(default_factory=list)  # only when asked to trace
    failures: dict[int, str] = field(default_factory=dict)  # problem: traceback


class Method(BaseModel):
    """A selection rule. Its fields are its options, and its docstring's first line describes it to users."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def select(self, engine: Engine, trace: bool = False) -> Selection:
        """Select in each of the engine's problems. With `trace`, keep the steps taken."""

    def obstacle(self, n: int, terms: Terms) -> str | None:
        """Why the method cannot run on n rows of these terms, if it cannot."""
        return None

    def fits(self, m: int) -> float | None:
        """Roughly how many models it asks the engine about; None if it works on the rows itself."""
        return None

    def identity(self) -> dict[str, Any]:
        """Everything besides the data that its selections depend on."""
        return {"name": self.name, **self.model_dump()}

    def options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)


class SubsetMethod(Method):
    """A method that minimises a criterion over all subsets."""

    max_size: int | None = Field(default=None, ge=0)  # in slope columns

    @abstractmethod
    def score(self, engine: Engine, columns: Ints) -> tuple[Floats, Floats]:
        """The scale and shift of the RSS for models with each number of slope columns."""

    @abstractmethod
    def value(self, engine: Engine, rss: Floats, columns: Ints) -> Floats:
        """The criterion as textbooks print it, for models of the engine's first problem."""

    def criterion(self, engine: Engine) -> Criterion:
        n, terms = engine.problems.n, engine.problems.terms
        columns = np.arange(terms.n_columns + 1)
        with np.errstate(divide="ignore", over="ignore"):
            scale, shift = self.score(engine, columns)
        scale[max(self.largest(n, terms), int(terms.forced @ terms.widths)) + 1 :] = np.inf
        return Criterion(scale, shift + np.zeros((len(engine.problems), len(columns))))

    def largest(self, n: int, terms: Terms) -> int:
        """The most slope columns in an eligible model."""
        return n - 2 if self.max_size is None else min(n - 2, self.max_size)

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        found = engine.best_subsets(self.criterion(engine))
        return Selection(found.selected[:, 0], found.proven)

    def obstacle(self, n: int, terms: Terms) -> str | None:
        if len(terms) > 30 and min(self.largest(n, terms), terms.max_size) >= n - 2 and len(terms) > n - 2:
            return (
                "with more candidates than rows, a nearly saturated model would always win; "
                "set max_size, or use EBIC, forward, stepwise or lasso"
            )
        return None

    def fits(self, m: int) -> float:
        largest = m if self.max_size is None else min(m, self.max_size)
        if largest == m:
            return 2.0 ** min(m, 100)
        return float(min(sum(math.comb(m, size) for size in range(min(largest, 100) + 1)), 2**100))


def full_model_obstacle(n: int, terms: Terms) -> str | None:
    """The obstacle of a method that needs the model with every candidate."""
    if n >= terms.n_columns + 2:
        return None
    return (
        f"it needs the full model, whose {terms.n_columns} columns take at least {terms.n_columns + 2} rows, "
        f"not {n}; forward, stepwise, SWP, EBIC and lasso can run"
    )
