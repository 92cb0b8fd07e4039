"""Methods that minimise a criterion over all subsets. p counts slope columns, without the intercept."""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from regsel.engines.base import Engine
from regsel.engines.problem import Floats, Ints, Terms
from regsel.engines.ranking import only
from regsel.methods.base import AnyCase, Level, Selection, SubsetMethod, full_model_obstacle
from regsel.methods.ftest import Variance, Walk, insignificant, noise_variance, weakest_insignificant


class MR2(SubsetMethod):
    """Of all subsets, the highest adjusted R²."""

    name = "MR2"
    aliases: ClassVar[tuple[str, ...]] = ("adjr2",)

    def score(self, engine: Engine, columns: Ints) -> tuple[Floats, Floats]:
        return 1 / (engine.problems.n - 1 - columns), np.zeros(1)

    def value(self, engine: Engine, rss: Floats, columns: Ints) -> Floats:
        n = engine.problems.n
        return 1 - rss / (n - 1 - columns) / (engine.problems.tss[0] / (n - 1))


class MR2t(MR2):
    """MR2, then one pass of t tests on that model."""

    name = "MR2t"
    aliases = ()

    alpha: Level = 0.05
    drop: Annotated[Literal["all", "weakest"], AnyCase] = "all"

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        best = super().select(engine)
        walk = Walk(engine, engine.models(best.selected), trace)
        if self.drop == "all":
            walk.drop(insignificant(self.alpha, engine, walk.models, walk.models.drop_costs()))
        else:
            walk.drop(only(weakest_insignificant(self.alpha, engine, walk.models), best.selected.shape[1]))
        return Selection(walk.models.active, best.proven, steps=walk.steps)


class Mlz(SubsetMethod):
    """Of all subsets, the least Mallows Cp, with s² from the full model."""

    name = "Mlz"
    aliases = ("Cp",)

    variance: Variance = "unbiased"

    def score(self, engine: Engine, columns: Ints) -> tuple[Floats, Floats]:
        return np.ones(len(columns)), 2 * columns * self._variance(engine)[:, None]

    def value(self, engine: Engine, rss: Floats, columns: Ints) -> Floats:
        return rss / self._variance(engine)[0] - engine.problems.n + 2 * (columns + 1)

    def obstacle(self, n: int, terms: Terms) -> str | None:
        return full_model_obstacle(n, terms)

    def _variance(self, engine: Engine) -> Floats:
        rss, columns = engine.full_fit()
        return noise_variance(self.variance, rss, engine.problems.n, columns)


class InformationCriterion(SubsetMethod):
    """−2 ln L + penalty, which orders models as RSS × exp(penalty / n) does."""

    @abstractmethod
    def penalty(self, n: int, candidates: int, p: Ints) -> Floats: ...

    def score(self, engine: Engine, columns: Ints) -> tuple[Floats, Floats]:
        n = engine.problems.n
        return np.exp(self.penalty(n, engine.problems.terms.n_columns, columns) / n), np.zeros(1)

    def value(self, engine: Engine, rss: Floats, columns: Ints) -> Floats:
        n = engine.problems.n
        return n * np.log(2 * np.pi * rss / n) + n + self.penalty(n, engine.problems.terms.n_columns, columns)


class AIC(InformationCriterion):
    """Of all subsets, the least Akaike information criterion."""

    name = "AIC"

    def penalty(self, n: int, candidates: int, p: Ints) -> Floats:
        return 2.0 * (p + 1)


class AICc(AIC):
    """Of all subsets, the least AIC with Hurvich and Tsai's small-sample correction."""

    name = "AICc"

    def penalty(self, n: int, candidates: int, p: Ints) -> Floats:
        spare = n - p - 3  # the intercept and σ are parameters too
        correction = np.where(spare > 0, 2 * (p + 2) * (p + 3) / np.maximum(spare, 1), np.inf)
        return super().penalty(n, candidates, p) + correction

    def obstacle(self, n: int, terms: Terms) -> str | None:
        least = int(terms.forced @ terms.widths) + 4
        return f"it needs at least {least} rows, not {n}" if n < least else super().obstacle(n, terms)


class BIC(InformationCriterion):
    """Of all subsets, the least Bayesian information criterion."""

    name = "BIC"

    def penalty(self, n: int, candidates: int, p: Ints) -> Floats:
        return math.log(n) * (p + 1)


class EBIC(BIC):
    """Of all subsets, the least extended BIC of Chen and Chen, made for many candidates."""

    name = "EBIC"

    gamma: float = Field(default=1.0, ge=0, le=10)

    def penalty(self, n: int, candidates: int, p: Ints) -> Floats:
        log_factorial = np.append(0, np.log(np.arange(1, candidates + 1)).cumsum())
        log_subsets = log_factorial[candidates] - log_factorial[p] - log_factorial[candidates - p]
        return super().penalty(n, candidates, p) + 2 * self.gamma * log_subsets

    def largest(self, n: int, terms: Terms) -> int:
        # Near saturation the RSS falls faster than any penalty grows.
        if self.max_size is None and terms.max_size >= len(terms) and terms.n_columns > n / 2:
            return min(n - 2, int(n / math.log(n)))
        return super().largest(n, terms)
