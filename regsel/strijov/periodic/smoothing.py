"""Exponential smoothing of a level, a damped trend and a seasonal profile, averaged over their rates.

It works value by value, and skips gaps. A lead is the number of values from the last one seen.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.core.compiling import cached_kernel
from regsel.strijov.periodic.gaps import fill_gaps

_LEVEL_RATES = 7  # from one value's memory to two seasons'
_PROFILE_RATES = (0.0, 0.2, 0.5)
_TRENDS = ((0.0, 0.0), (0.0, 1.0), (0.3, 0.85), (2.0, 0.7))  # each one's rate and persistence, by the season
_MOST_ORIGINS = 160
_MOST_LEADS = 24
_MOST_MEMBERS = 12


class Members(NamedTuple):
    """Smoothers, one a row, and the profiles that they start from."""

    rates: Floats  # (members, 4): of the level, the profile and the trend, and the trend's persistence
    seasons: Ints  # (members,): the profile's length in values
    kinds: Ints  # (members,): the row of `profiles`
    profiles: Floats  # (kinds, longest season): by slot, modulo the season

    def take(self, rows: Ints) -> "Members":
        return Members(self.rates[rows], self.seasons[rows], self.kinds[rows], self.profiles)


@dataclass(frozen=True)
class Smoother:
    """A weighted average of smoothers, and the size of its past errors."""

    members: Members
    weights: Floats
    optimism: float  # by which errors to come exceed past ones, since the first profile saw every value
    leads: Ints  # at which the errors were measured
    sizes: Floats  # their root mean square at each
    ratios: Floats  # the past errors, over their expected size
    phase_sizes: Floats  # (P,): relative
    length: int  # of the series fitted

    def forecasts(self, values: Floats, first: int, origins: Ints, leads: Ints) -> Floats:
        """(origins, leads): each from the values before that origin. `values` start at the slot `first`."""
        return np.tensordot(self.weights, _forecasts(values, first, self.members, origins, leads), 1)

    def margins(self, leads: Ints, phases: Ints, level: float) -> Floats:
        """The intervals' half widths. Long leads fit few times into the past, so their errors count more."""
        sizes = np.interp(leads, self.leads, self.sizes) * np.sqrt(np.maximum(leads / self.leads[-1], 1))
        doubt = self.optimism * (1 + leads / self.length)
        return np.quantile(self.ratios, level) * sizes * self.phase_sizes[phases] * doubt


def fit_smoother(periods: Floats, first: int, cycles: list[int]) -> Smoother:
    """`periods` start with number `first`. A season may be one period, or any of these numbers of them."""
    values, period = periods.ravel(), periods.shape[1]
    n, start = len(values), first * period
    seasons = [period * cycle for cycle in sorted({1, *cycles}) if cycle < len(periods)]
    members, rough = _all_members(periods, start, seasons)
    optimism = np.sqrt((n + members.seasons) / (n - members.seasons))
    origins = _spaced(period, n - 1, _MOST_ORIGINS)
    leads = _spaced(1, min(seasons[-1], n // 2), _MOST_LEADS)
    actual = _values_at(values, origins, leads)
    seen = ~np.isnan(actual)
    errors = _forecasts(values, start, members, origins, leads)[:, seen] - actual[seen]
    losses = np.abs(errors).mean(axis=1) * optimism + 1e-12
    best = np.argsort(losses, kind="stable")[:_MOST_MEMBERS]
    # As if each season held a few independent errors, with Laplace's density.
    weights = (losses[best[0]] / losses[best]) ** (2 * n / seasons[-1] + 5)
    members, weights = members.take(best), weights / weights.sum()

    leads = np.unique(np.geomspace(1, n // 3, _MOST_LEADS).astype(np.int64))
    errors = np.tensordot(weights, _forecasts(values, start, members, origins, leads), 1)
    errors -= _values_at(values, origins, leads)
    errors /= rough[(origins[:, None] + leads - 1) % period]
    seen = ~np.isnan(errors)
    recency = seen * origins[:, None] + 1e-100
    sizes = np.sqrt((recency * np.nan_to_num(errors) ** 2).sum(axis=0) / recency.sum(axis=0))
    sizes = np.maximum.accumulate(sizes) + 1e-12
    ratios = np.abs(errors / sizes)[seen]
    ratios /= np.sqrt(np.mean(ratios**2)) + 1e-12
    return Smoother(members, weights, float(weights @ optimism[best]), leads, sizes, ratios, rough, n)


def _all_members(periods: Floats, start: int, seasons: list[int]) -> tuple[Members, Floats]:
    """Every combination of season and rates; and each phase's relative scatter about the longest profile."""
    filled, period = fill_gaps(periods).ravel(), periods.shape[1]
    n, longest = len(filled), seasons[-1]
    level_rates = np.geomspace(1, 0.5 / longest, _LEVEL_RATES)
    rows, profiles = [], np.zeros((2 * len(seasons), longest))
    for number, season in enumerate(seasons):
        slots = (start + np.arange(n)) % season
        drift = np.mean(filled[season:] - filled[:-season]) / season
        for trended in (1, 0):
            departures = _departures(filled - trended * drift * np.arange(n), season)
            profile = np.bincount(slots, departures) / np.bincount(slots)
            profiles[2 * number + trended, :season] = profile
        for alpha, gamma, (beta, persistence) in product(level_rates, _PROFILE_RATES, _TRENDS):
            rates = alpha, gamma, min(beta / longest, 1), persistence ** (1 / longest)
            rows.append((*rates, season, 2 * number + (persistence > 0)))
    table = np.array(rows)
    squares = ((departures - profile[slots]) ** 2).reshape(-1, period) + 1e-24
    rough = np.sqrt((squares.sum(axis=0) / squares.mean() + 10) / (len(squares) + 10))
    lengths, kinds = table[:, 4].astype(np.int64), table[:, 5].astype(np.int64)
    return Members(table[:, :4].copy(), lengths, kinds, profiles), rough


def _departures(values: Floats, season: int) -> Floats:
    """From the mean of the season around each value, or of the nearest whole season at either end."""
    sums = np.append(0, values.cumsum())
    means = (sums[season:] - sums[:-season]) / season
    return values - np.interp(np.arange(len(values)), np.arange(len(means)) + (season - 1) / 2, means)


def _spaced(low: int, high: int, most: int) -> Ints:
    return np.unique(np.linspace(low, high, most).round().astype(np.int64))


def _values_at(values: Floats, origins: Ints, leads: Ints) -> Floats:
    """(origins, leads), with NaN past the end."""
    return np.append(values, np.nan)[np.minimum(origins[:, None] + leads - 1, len(values))]


@cached_kernel()
def _forecasts(values: Floats, first: int, members: Members, origins: Ints, leads: Ints) -> Floats:
    """(members, origins, leads), by Holt and Winters' updates. The origins are in order."""
    out, reach = np.empty((len(members.rates), len(origins), len(leads))), np.empty(len(leads))
    offsets = np.empty(len(leads), np.int64)
    for member in range(len(out)):
        alpha, gamma, beta, phi = members.rates[member]
        season, profile = members.seasons[member], members.profiles[members.kinds[member]].copy()
        for j, lead in enumerate(leads):  # how many steps of the trend add up
            reach[j] = lead if phi == 1 else phi * (1 - phi**lead) / (1 - phi)
            offsets[j] = (lead - 1) % season
        level, trend, kept = 0.0, 0.0, 1.0
        seen, t, slot = 0, 0, first % season
        for row, origin in enumerate(origins):
            while t < origin:
                trend *= phi
                level += trend
                error = values[t] - level - profile[slot]
                kept *= 1 - alpha  # of the old level, which ages through a gap too
                if not np.isnan(error):
                    # Until the rates take over, the level and the trend are running means.
                    seen += 1
                    step, kept = max(1 - kept, 1 / seen) * error, 1.0
                    level += step
                    profile[slot] += gamma * (error - step)
                    if seen > 1:
                        trend += max(beta, 1 / (seen + season / 2)) * step
                t, slot = t + 1, slot + 1 if slot + 1 < season else 0
            for j in range(len(leads)):
                place = slot + offsets[j]
                seasonal = profile[place if place < season else place - season]
                out[member, row, j] = level + reach[j] * trend + seasonal
    return out
