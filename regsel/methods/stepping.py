"""Methods that add or drop a term at a time."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.fit import Fits, Step
from regsel.core.terms import Terms
from regsel.core.tolerances import STEP_TOLERANCE
from regsel.engines.base import Drops, Engine
from regsel.engines.ranking import first_strongest, last_weakest, only
from regsel.methods import ftest
from regsel.methods.base import AnyCase, Context, Level, Method, Traits, full_model_obstacle
from regsel.methods.criteria import CRITERIA


class SteppingMethod(Method):
    @property
    def traits(self) -> Traits:
        return Traits(takes_steps=True)

    def models_tried(self, m: int) -> float:
        return m * (m + 3) / 2


class BWE(SteppingMethod):
    """Backward elimination: drop the least significant term while it is insignificant."""

    name = "BWE"

    alpha: Level = 0.05
    variance: ftest.Variance = "unbiased"

    def select(self, context: Context) -> Fits:
        engine, batch, terms = context.engine, context.batch, context.batch.terms

        def widths(drops: Drops) -> Ints | int:
            return terms.widths[drops.term] if terms.grouped else 1

        def variance(drops: Drops) -> Floats:
            return ftest.noise_variance(self.variance, batch, drops.rss, drops.columns)

        def should_drop(drops: Drops) -> Mask:
            needed = ftest.least_significant(self.alpha, engine, drops.columns, widths(drops))
            return (drops.cost < needed * variance(drops)) | (drops.size > terms.max_size)

        selected, drops = engine.eliminate(should_drop)
        if not context.trace:
            return Fits(selected)
        f = drops.cost / widths(drops) / variance(drops)
        df, rss = terms.df(batch.n, drops.columns), drops.rss + drops.cost
        taken = np.flatnonzero((drops.term >= 0).any(axis=0))
        return Fits(
            selected, steps=[Step(False, drops.term[:, i], f[:, i], df[:, i], rss[:, i]) for i in taken]
        )

    def models_tried(self, m: int) -> float:
        return m + 1

    def obstacle(self, n: int, terms: Terms) -> str | None:
        return full_model_obstacle(n, terms)


class SWP(SteppingMethod):
    """Try each term once, by falling correlation with y, dropping all insignificant ones each time."""

    name = "SWP"

    alpha: Level = 0.05

    def select(self, context: Context) -> Fits:
        engine, trace = context.engine, context.trace
        terms = engine.batch.terms
        empty = engine.models(np.zeros(len(terms), bool))
        alone = ftest.entry_strength(engine, empty, empty.add_gains())
        for child, side in np.argwhere(terms.parents >= 0):  # a term waits for its parents
            alone[:, child] = np.minimum(alone[:, child], alone[:, terms.parents[child, side]])
        order = np.argsort(-np.round(alone / STEP_TOLERANCE), axis=1, kind="stable")
        walk = ftest.Walk(engine, engine.models(terms.forced), trace)
        models, every = walk.models, np.arange(len(order))
        for term in np.ascontiguousarray(order.T):
            if terms.nested or terms.max_size < len(terms):
                term = np.where(terms.may_enter(models.active)[every, term], term, -1)
            walk.add(term)
            walk.drop(ftest.insignificant(self.alpha, engine, models, models.drop_costs()))
        return Fits(models.active, steps=walk.steps)

    def models_tried(self, m: int) -> float:
        return 3.0 * m


class Forward(SteppingMethod):
    """Forward selection: add the most significant term while it is significant."""

    name = "forward"

    alpha: Level = 0.05

    def select(self, context: Context) -> Fits:
        return _efroymson(context.engine, self.alpha, None, context.trace)


class Stepwise(SteppingMethod):
    """Efroymson's stepwise: as forward, but after each entry drop terms that have become insignificant."""

    name = "stepwise"

    enter: Level = 0.05
    remove: Level = 0.10

    @model_validator(mode="after")
    def _cannot_cycle(self) -> Self:
        if self.enter > self.remove:
            raise ValueError("enter must not exceed remove, or a term could enter and leave for ever")
        return self

    def select(self, context: Context) -> Fits:
        return _efroymson(context.engine, self.enter, self.remove, context.trace)


def _efroymson(engine: Engine, enter: float, remove: float | None, trace: bool) -> Fits:
    terms = engine.batch.terms
    walk = ftest.Walk(engine, engine.models(terms.forced), trace)
    if remove is None and not trace and not terms.grouped:
        columns = np.arange(len(terms) + 1)
        df = np.maximum(terms.df(engine.batch.n, columns), 1)
        if walk.models.add_while(ftest.least_significant(enter, engine, columns, 1) / df):
            return Fits(walk.models.active)
    # Terms of one width cannot cycle. The limit is for factors of unequal widths, which in theory can.
    for _ in range(10 * len(terms)):
        entering = ftest.strongest_significant(enter, engine, walk.models)
        if (entering < 0).all():
            break
        walk.add(entering)
        while remove and ((leaving := ftest.weakest_insignificant(remove, engine, walk.models)) >= 0).any():
            walk.drop(only(leaving, len(terms)))
    return Fits(walk.models.active, steps=walk.steps)


class CriterionStep(SteppingMethod):
    """R's step: make the move that improves a criterion most, until none does."""

    name = "step"

    criterion: Annotated[Literal["aic", "aicc", "bic", "ebic", "cp", "adjr2"], AnyCase] = "aic"
    direction: Annotated[Literal["backward", "forward", "both"], AnyCase] = "backward"

    def select(self, context: Context) -> Fits:
        engine, trace = context.engine, context.trace
        terms = engine.batch.terms
        criterion = CRITERIA[self.criterion]
        scale, shift = criterion.scoring(engine, criterion.largest(engine.batch.n, terms))
        start = engine.models(terms.forced) if self.direction == "forward" else engine.full_models()
        walk = ftest.Walk(engine, start, trace)
        models, every = walk.models, np.arange(len(shift))[:, None]

        def relative_score(change: np.ndarray, widths: np.ndarray, allowed: np.ndarray) -> np.ndarray:
            columns = np.clip(models.columns[:, None] + widths, 0, terms.n_columns)
            score = (models.rss[:, None] + change) * scale[columns] + shift[every, columns]
            return np.where(allowed, score / models.rss[:, None], np.inf)

        while True:
            stay = relative_score(np.zeros(1), np.zeros(1, int), np.ones(1, bool))[:, 0]
            # A model that is too large must shrink, whatever that costs.
            oversized = np.isinf(stay) | (models.active.sum(axis=1) > terms.max_size)
            leaving = entering = np.full(len(stay), -1)
            best = stay
            if self.direction != "forward":
                costs = np.where(terms.may_leave(models.active), models.drop_costs(), np.inf)
                scores = relative_score(costs, -terms.widths, np.isfinite(costs))
                least = scores.min(axis=1)
                # Of terms of one width the cheapest is best, and costs show that more finely than scores.
                by_cost = np.isinf(least)[:, None] | (not terms.grouped)
                leaving = last_weakest(np.where(by_cost, np.sqrt(costs / models.rss[:, None]), scores))
                leaving = np.where(oversized | (least < stay * (1 + STEP_TOLERANCE)), leaving, -1)
                best = np.minimum(stay, least)
            if self.direction != "backward":
                gains = models.add_gains()
                allowed = terms.may_enter(models.active) & np.isfinite(gains)
                scores = relative_score(-gains * (1 - np.finfo(float).eps), terms.widths, allowed)
                better = ~oversized & (scores.min(axis=1) < best * (1 - 2 * STEP_TOLERANCE))
                entering, leaving = (
                    np.where(better, first_strongest(-scores), -1),
                    np.where(better, -1, leaving),
                )
            if (leaving < 0).all() and (entering < 0).all():
                return Fits(models.active, steps=walk.steps)
            walk.drop(only(leaving, len(terms)))
            walk.add(entering)

    def obstacle(self, n: int, terms: Terms) -> str | None:
        if self.direction == "forward":
            return CRITERIA[self.criterion].obstacle(n, terms)
        return full_model_obstacle(n, terms)
