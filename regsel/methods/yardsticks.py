"""Fixed models to measure the other methods against."""

import numpy as np

from regsel.engines.base import Engine
from regsel.engines.problem import Terms
from regsel.errors import InputError
from regsel.methods.base import Method, Selection, full_model_obstacle


class Full(Method):
    """Every candidate: no selection."""

    name = "full"

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        return Selection(engine.full_models().active)

    def obstacle(self, n: int, terms: Terms) -> str | None:
        return full_model_obstacle(n, terms)

    def fits(self, m: int) -> float:
        return 1


class Oracle(Method):
    """The true model, which only a study knows."""

    name = "oracle"

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        if engine.problems.truth is None:
            raise InputError(
                "oracle needs the true model, so it runs only in a study. Choose another method."
            )
        return Selection(np.tile(engine.problems.truth, (len(engine.problems), 1)))

    def fits(self, m: int) -> float:
        return 0
