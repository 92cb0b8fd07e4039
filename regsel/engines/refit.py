"""The least-squares fit of models that have been selected."""

from typing import NamedTuple

from regsel.engines.problem import Floats, Mask, Problems


class Fit(NamedTuple):
    slopes: Floats  # (problems, columns); zero for a column that is left out or redundant
    rss: Floats  # (problems,)
    variances: Floats  # (problems, columns): the slopes' variances over σ²; zero likewise


def refit(problems: Problems, selected: Mask) -> Fit:
    from regsel.engines.fast import FastModels

    models = FastModels(problems, selected)
    slopes, variances = models.coefficients()
    return Fit(slopes, models.rss, variances)
