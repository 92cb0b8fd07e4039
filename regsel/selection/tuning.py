"""How a path method chose its fit, in the terms of the user's table."""

from regsel.core.arrays import Floats, Ints
from regsel.core.fit import Tuning
from regsel.core.record import Record
from regsel.core.terms import Terms


class TuningCurve(Record):
    """The score of each fit on a path. Each array has an entry for each step, the simplest fit first.

    Attributes:
        along: What `grid` holds: "penalty" or "size".
        grid: Each step's penalty or size. The relaxed lasso repeats a penalty for each blend.
        sizes: Each step's number of terms.
        chosen: The step that was chosen, from 0.
        title: What the scores are, such as "BIC".
        scores: The least is best, and an infinite one was not eligible. None if the fit was fixed.
        errors: The scores' standard errors, where cross-validation gives them.
    """

    along: str
    grid: Floats
    sizes: Ints
    chosen: int
    title: str
    scores: Floats | None
    errors: Floats | None


def tuning_curve(tuning: Tuning, terms: Terms) -> TuningCurve:
    return TuningCurve(
        along=tuning.grid_name,
        grid=tuning.path.grid[0],
        sizes=tuning.path.terms_held(terms)[0].sum(axis=1),
        chosen=tuning.step,
        title=tuning.title,
        scores=tuning.scores,
        errors=tuning.errors,
    )
