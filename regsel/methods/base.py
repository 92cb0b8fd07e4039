"""What every selection method is, and what it returns."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict

from regsel.engines.base import Criterion, Engine
from regsel.engines.problem import Floats, Ints, Mask, Terms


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


class SubsetMethod(Method):
    """A method that minimises a criterion over all subsets."""

    @abstractmethod
    def criterion(self, engine: Engine) -> Criterion:
        """The score to minimise."""

    @abstractmethod
    def value(self, engine: Engine, rss: Floats, columns: Ints) -> Floats:
        """The criterion as textbooks print it, for models of the engine's first problem."""

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        found = engine.best_subsets(self.criterion(engine))
        return Selection(found.selected[:, 0], found.proven)
