"""A forecaster of a periodic series, whose periods are the rows of a matrix with NaN for gaps."""

from dataclasses import dataclass

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.strijov.periodic.gaps import fill_gaps, usable_pairs, without_slips
from regsel.strijov.periodic.phases import Pairs, PhaseModels, fit_phases
from regsel.strijov.periodic.shrinkage import fit_robust, fit_shrunk

LEAST_PAIRS = 4  # of consecutive periods

_SELECTED_SHARE = 0.25  # of the forecast; the rest is the shrunk model's
_REGIME_SCALE = 0.5  # the prior deviation of a regime's own slopes, over that of the shared ones
_LEAST_HALF_LIFE = 90  # periods
_UNREST_RATE = 0.2  # at which the errors' expected size follows the latest ones
_CALM = 0.2  # the share of that size that never changes
_DRIFT = 1.1  # errors to come over errors left out of a fit, which saw both sides of them


@dataclass(frozen=True)
class Forecaster:
    """A period is intercepts[p] + the period before @ slopes[regime at p], at cycle position p."""

    phases: PhaseModels
    numbers: Ints  # of the periods fitted
    intercepts: Floats  # (L, P), in standard units like the rest
    slopes: Floats  # (regimes, P, P)
    errors: Floats  # (n, P): of each fitted period, when left out
    centre: float
    scale: float
    floor: float  # 0 for a series that never goes below it

    def predict(self, history: Floats, number: int, begun: Floats, count: int, level: float) -> Floats:
        """(3, count, P): forecast, low and high, of `count` periods from `number` on.

        `history` ends with the period before, and `begun` holds what is known of the first, or NaN.
        """
        standard = (fill_gaps(without_slips(history)) - self.centre) / self.scale
        shocks, sizes = self._shocks(standard, usable_pairs(history), number - len(history))
        errors: Floats = np.zeros(shocks.shape)
        last, out = standard[-1], np.empty((3, count, len(begun)))
        for step in range(count):
            last, regime = self._step(last, number + step)
            # Each row follows a run of past shocks through the recursion.
            errors = np.roll(errors, 1, axis=0) @ self.slopes[regime] + shocks * sizes[regime]
            if step == 0 and not np.isnan(begun).all():
                known = without_slips(np.vstack([history, begun]))[-1]
                last, errors = _condition(last, errors, (known - self.centre) / self.scale)
            out[:, step] = last + _margins(errors, level)
        return np.maximum(out * self.scale + self.centre, self.floor)

    def _step(self, before: Floats, number: int) -> tuple[Floats, int]:
        """The expected period, and its regime from 0."""
        position = number % len(self.intercepts)
        regime = self.phases.pattern[position] - 1
        return self.intercepts[position] + before @ self.slopes[regime], regime

    def _shocks(self, standard: Floats, usable: Ints, first: int) -> tuple[Floats, Floats]:
        """Past errors in units of their expected size, and that size now, by regime and phase."""
        fresh = usable[first + usable > self.numbers[-1]]
        errors_since_fit = [standard[i] - self._step(standard[i - 1], first + i)[0] for i in fresh]
        errors = np.vstack([self.errors, *errors_since_fit])
        pattern, magnitudes = self.phases.pattern, np.abs(errors) + 1e-12
        regimes = pattern[np.append(self.numbers, first + fresh) % len(pattern)] - 1
        members = regimes == np.arange(len(self.slopes))[:, None]
        # Each regime's mean size, drawn towards that of all as if by five more periods.
        sizes = (members @ magnitudes + 5 * magnitudes.mean(axis=0)) / (members.sum(axis=1)[:, None] + 5)
        unrest = [1.0]  # as it could be foreseen before each period
        for size in (magnitudes / sizes[regimes]).mean(axis=1).tolist():
            unrest.append(unrest[-1] + _UNREST_RATE * (size - unrest[-1]))
        swell = _CALM + (1 - _CALM) * np.array(unrest)
        return errors / sizes[regimes] / swell[:-1, None], sizes * swell[-1] * _DRIFT


def fit_forecaster(window: Floats, first: int, regimes: int, rng: np.random.Generator) -> Forecaster:
    """Fit to the periods `first` and on, which hold at least LEAST_PAIRS `usable_pairs`."""
    usable, cleaned = usable_pairs(window), without_slips(window)
    filled = fill_gaps(cleaned)
    centre, scale = float(np.median(filled)), float(filled.std()) or 1.0
    standard = (filled - centre) / scale
    pairs = Pairs(first + usable, standard[usable - 1], standard[usable], ~np.isnan(cleaned[usable]))
    phases = fit_phases(pairs, regimes, rng)
    intercepts, slopes, errors = _fit_all_lags(pairs, phases)
    period, share = window.shape[1], _SELECTED_SHARE
    regime_at, positions = phases.pattern - 1, np.arange(len(phases.pattern))
    selected_intercepts = (
        phases.weights[regime_at, :, 1 + period + positions] + phases.weights[regime_at, :, 0]
    )
    intercepts += share * (selected_intercepts - intercepts)
    slopes += share * (phases.weights[:, :, 1 : 1 + period].mT - slopes)
    floor = 0.0 if filled.min() >= 0 else -np.inf
    return Forecaster(phases, pairs.numbers, intercepts, slopes, errors, centre, scale, floor)


def _fit_all_lags(pairs: Pairs, phases: PhaseModels) -> tuple[Floats, Floats, Floats]:
    """A model in which regimes share their slopes but for a shrunk difference, and recent periods lead."""
    (n, period), length, regimes = pairs.before.shape, len(phases.pattern), len(phases.weights)
    positions = pairs.numbers % length
    contrasts = np.eye(regimes)[:, :-1]
    contrasts = _REGIME_SCALE * (contrasts - contrasts[phases.pattern - 1].mean(axis=0))
    loadings = np.hstack([np.ones((regimes, 1)), contrasts])
    lags = loadings[phases.pattern[positions] - 1, :, None] * pairs.before[:, None]
    recency = 0.5 ** ((pairs.numbers[-1] - pairs.numbers) / max(n / 2, _LEAST_HALF_LIFE))
    fit = fit_robust(np.hstack([np.eye(length)[positions], lags.reshape(n, -1)]), pairs.after, recency)
    slopes = np.tensordot(loadings, fit.slopes[length:].reshape(regimes, period, period), 1)
    return fit.intercepts + fit.slopes[:length], slopes, fit.errors


def _condition(expected: Floats, errors: Floats, known: Floats) -> tuple[Floats, Floats]:
    """The period and its errors, given its known values: past errors tell how a surprise carries on."""
    seen = ~np.isnan(known)
    if not seen.any():
        return expected, errors
    size = errors[:, seen].std() + 1e-12
    fit = fit_shrunk(errors[:, seen] / size, errors, np.ones(len(errors)))
    revised = expected + (known - expected)[seen] / size @ fit.slopes
    return np.where(seen, known, revised), np.where(seen, 0, fit.errors)


def _margins(errors: Floats, level: float) -> Floats:
    """(3, P): zero, and the errors' quantiles, which are pooled over the phases in units of their sizes."""
    sizes, n = np.abs(errors), len(errors)
    # Each error is measured against the others, as a new one will be.
    ratios = errors / ((sizes.sum(axis=0) - sizes) / (n - 1) + 1e-12)
    unknown = sizes.any(axis=0)  # a phase that is already known has no error
    if not unknown.any():
        return np.zeros((3, errors.shape[1]))
    low, high = np.quantile(ratios[:, unknown], [0.5 - level / 2, 0.5 + level / 2])
    return np.outer([0, min(low, 0), max(high, 0)], sizes.mean(axis=0))
