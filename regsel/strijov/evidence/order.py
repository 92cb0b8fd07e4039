"""The number of models, by a test of each further one."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from regsel.strijov.evidence.mixture import Posteriors, fit_mixture, posteriors, separation
from regsel.strijov.evidence.null import Null, fit_null
from regsel.strijov.evidence.single import fit_single, polished, starting_rows
from regsel.strijov.evidence.standardised import Fit, Sample

_REPLICATE_ROWS = 2000
_STRAY_ERROR = 5  # medians


class SplitTest(NamedTuple):
    """The test of `models` against one fewer. A figure is NaN if the test ended before it."""

    models: int
    verdict: str
    separation: float = math.nan  # D, between the nearest two models
    gain: float = math.nan  # in log likelihood
    p_value: float = math.nan
    accepted: bool = False


def choose_models(
    sample: Sample, most: int, level: float | None, seed: int, cores: int
) -> tuple[Fit, list[SplitTest]]:
    """Add models until a test fails. Without a level, add them up to `most`, untested."""
    fit, tests = fit_single(sample, np.random.default_rng([seed, 0])), []
    while fit.models < most and fit.score > -np.inf:
        more = fit_mixture(sample.task, fit, np.random.default_rng([seed, fit.models]))
        if level is not None:
            tests.append(_test(sample, fit, more, level, seed, cores))
            if not tests[-1].accepted:
                break
        fit = more
    return fit, tests


def _test(sample: Sample, fit: Fit, more: Fit, level: float, seed: int, cores: int) -> SplitTest:
    """The new weights must differ, fit better than a free shape of noise, and gain more than by chance."""
    from scipy.special import chdtri

    if more.score == -np.inf:
        return SplitTest(more.models, "too few rows for another model")
    before, after = posteriors(sample.task, fit), posteriors(sample.task, more)
    distance, gain = separation(after), _likelihood(after) - _likelihood(before)
    result = partial(SplitTest, more.models, separation=distance, gain=gain)
    if distance <= chdtri(after.weights.shape[1], level):
        return result("the coefficients do not differ")
    null = fit_null(sample.task, fit, before, np.random.default_rng([seed, fit.models, 0, 1]))
    added = after.weights.size - before.weights.size + 2  # with the new model's share and β
    if gain - added <= max(null.shape_gain, 0):
        return result("the noise explains as much")
    replicates = math.ceil(fit.models / level - 1e-9) - 1
    replicate = partial(_replicate_gain, sample, fit, null, seed)
    pool = ThreadPoolExecutor(cores)
    try:
        gains = (pool.map if cores > 1 else map)(replicate, range(1, replicates + 1))
        for tried, chance in enumerate(gains, 1):
            if chance >= gain:  # Besag and Clifford's sequential p-value
                return result("chance gains as much", p_value=1 / tried)
    finally:
        pool.shutdown(cancel_futures=True)
    return result("accepted", p_value=1 / (replicates + 1), accepted=True)


def _replicate_gain(sample: Sample, fit: Fit, null: Null, seed: int, number: int) -> float:
    """The gain from the whole search, on a response that `fit` generated."""
    rng = np.random.default_rng([seed, fit.models, number])
    rows = starting_rows(null.labels > 0, _REPLICATE_ROWS, rng)
    task = null.draw(sample.task, rows, rng)
    if fit.models == 1:
        fewer = fit_single(sample._replace(task=task, near=sample.near[rows]), rng)
    else:
        # Outliers left in at the start would derail the polish, and so inflate the gain.
        errors = np.abs(task.data[-1] - null.mean[rows])
        labels = np.where(errors > _STRAY_ERROR * np.median(errors), 0, null.labels[rows])
        fewer = polished(task, fit.active, labels, fit.models)
    if fewer.score == -np.inf or (more := fit_mixture(task, fewer, rng)).score == -np.inf:
        return -np.inf
    gain = _likelihood(posteriors(task, more)) - _likelihood(posteriors(task, fewer))
    # A gain grows at most in proportion to the rows, so scaling up a sample's errs towards fewer models.
    return gain * len(null.labels) / len(rows)


def _likelihood(found: Posteriors) -> float:
    """Of the mixture, with each row predicted by the others."""
    top = found.joint.max(axis=0)
    return float((top + np.log(np.exp(found.joint - top).sum(axis=0))).sum())
