"""Methods that trace a path of fits, and the tuners that pick one. Any path goes with any tuner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from regsel.core.arrays import Floats, Ints
from regsel.core.fit import Fits
from regsel.core.terms import Terms
from regsel.methods.base import AnyCase, Context, Method, Traits
from regsel.methods.paths import Path

Retrace = Callable[[Context, Path], Path]  # the path of other rows, on the grid of the one given


class Tuner(ABC):
    """Scores each fit of a path. The least score wins, and of equal ones the simplest fit."""

    @abstractmethod
    def scores(self, path: Path, context: Context, retrace: Retrace) -> tuple[Floats, Floats | None]:
        """(problems, steps), and their standard errors if it has any."""

    def choose(self, scores: Floats, errors: Floats | None) -> Ints:
        return scores.argmin(axis=1)


@dataclass(frozen=True)
class CrossValidation(Tuner):
    """The mean squared error on each fold, of the whole path traced again without that fold."""

    folds: int
    rule: str

    def scores(self, path: Path, context: Context, retrace: Retrace) -> tuple[Floats, Floats]:
        batch, by_fold = context.batch, []
        fold = batch.folds(self.folds)
        for held in (fold == number for number in range(min(self.folds, batch.n))):
            training, new = (
                batch.resamples(np.nonzero(rows)[1].reshape(len(batch), 1, -1)) for rows in (~held, held)
            )
            errors = retrace(context.on(training), path).prediction_errors(training, new)
            by_fold.append(errors / new.total_weight[:, None])
        return np.mean(by_fold, axis=0), np.std(by_fold, axis=0, ddof=1) / np.sqrt(len(by_fold))

    def choose(self, scores: Floats, errors: Floats | None) -> Ints:
        best = scores.argmin(axis=1)
        if self.rule == "min" or errors is None:
            return best
        limit = (scores + errors)[np.arange(len(best)), best]
        return (scores <= limit[:, None]).argmax(axis=1)


class PathMethod(Method):
    """To add one, give `path`."""

    folds: int = Field(default=10, ge=2, le=100)
    rule: Annotated[Literal["min", "1se"], AnyCase] = "min"

    @abstractmethod
    def path(self, context: Context, like: Path | None = None) -> Path:
        """The fits of the context's batch; on the grid of `like`, if that is given."""

    @property
    def tuner(self) -> Tuner:
        return CrossValidation(self.folds, self.rule)

    @property
    def traits(self) -> Traits:
        return Traits(needs_rows=True, uses_engine=False)

    def select(self, context: Context) -> Fits:
        terms, path = context.batch.terms, self.path(context)
        scores, errors = self.tuner.scores(path, context, self.path)
        selected = path.selected(terms)
        scores[selected.sum(axis=2) > terms.max_size] = np.inf
        step = self.tuner.choose(scores, errors)
        return Fits(selected[np.arange(len(step)), step], slopes=path.slopes_at(step, terms))

    def obstacle(self, n: int, terms: Terms) -> str | None:
        return f"cross-validation needs at least 4 rows, not {n}" if n < 4 else None
