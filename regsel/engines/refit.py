"""The least-squares fit of models that have been selected."""

from typing import NamedTuple

from regsel.core.arrays import Floats, Mask
from regsel.core.batch import Batch


class LeastSquares(NamedTuple):
    slopes: Floats  # (problems, columns); zero for a column that is left out or redundant
    rss: Floats  # (problems,)
    variances: Floats  # (problems, columns): the slopes' variances over σ²; zero likewise

    @property
    def estimable(self) -> Mask:
        """(problems, columns): the columns that have a slope."""
        return self.variances > 0


def refit(batch: Batch, selected: Mask) -> LeastSquares:
    """Fit each problem's selected terms, (problems, m)."""
    from regsel.engines.fast import FastModels

    models = FastModels(batch, selected)
    slopes, variances = models.coefficients()
    return LeastSquares(slopes, models.rss, variances)
