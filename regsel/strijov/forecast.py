"""The forecast of a periodic series, and its back-test."""

import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.errors import InputError
from regsel.core.numbers import check_between, check_whole
from regsel.core.pool import available_cores, map_tasks
from regsel.design.design import Names
from regsel.strijov.mixture.search import MOST_MODELS
from regsel.strijov.periodic.forecaster import (
    LEAST_PAIRS,
    Forecaster,
    fit_forecaster,
)
from regsel.strijov.periodic.gaps import usable_pairs, without_slips
from regsel.strijov.series.reading import Series, read_series

LONGEST_PERIOD = 2016  # a week in steps of five minutes
_DEFAULT_BACKTEST = 28


def forecast(
    series: Any,
    period: int,
    *,
    y: str | None = None,
    time: Names = (),
    horizon: int | None = None,
    window: int = 182,
    backtest: int | None = None,
    refit_every: int = 14,
    models: int = 2,
    level: float = 0.9,
    dates: str | None = None,
    x: Names = (),
    drop: Names = (),
    na: Names = (),
    complete_cases: bool = False,
    seed: int = 1,
    cores: int | None = 1,
) -> "Forecast":
    """Forecast `horizon` values, one period by default, from the latest `window` periods.

    `series` is a path, a DataFrame, a pandas Series or an array. The last `backtest` periods are also
    forecast from the data before them: by default 28, or fewer of a short series. Up to `models` regimes are
    sought. `level` is the coverage of the intervals, and `cores=None` uses every core.
    """
    check_whole("period", period, 2, LONGEST_PERIOD)
    check_whole("window", window, LEAST_PAIRS + 1)
    check_whole("refit_every", refit_every, 1)
    check_whole("models", models, 1, MOST_MODELS)
    check_whole("seed", seed, 0)
    check_whole("cores", cores, 1)
    check_between("level", level, 0.5, 0.999)
    data = read_series(series, period, y, time, x=x, drop=drop, na=na, dates=dates, sparse=complete_cases)
    total = len(data.periods)
    settings = _Settings(data, window, models, level, seed)
    model, history = settings.fit(total), settings.history(total)
    check_whole("horizon", horizon, 1, len(history) * period)
    check_whole("backtest", backtest, 0, total - LEAST_PAIRS - 1)
    remarks = _remarks(history)

    slots, times = data.timeline.lived(np.arange(data.end, data.end + (horizon or period)))
    places = slots - (data.first + total) * period
    count = (data.end % period + (horizon or period) - 1) // period + 1
    ahead = model.predict(history, data.first + total, data.begun, count, level)
    values, low, high = ahead.reshape(3, -1)[:, places]
    numbers = data.first + np.arange(total - len(history), total)
    labels = model.phases.pattern[numbers % len(model.phases.pattern)]
    labels[model.numbers - numbers[0]] = model.phases.labels
    if backtest is None:
        backtest = min(_DEFAULT_BACKTEST, total // 4, total - LEAST_PAIRS - 1)
    cycle = np.roll(model.phases.pattern, -(data.first + total))
    lag = data.timeline.periods_a_week(period) or len(cycle)
    scores = _backtest(settings, backtest, refit_every, lag, cores or available_cores())
    return Forecast(
        data.name, period, times, values, low, high, level, labels, data.timeline.texts(numbers * period),
        cycle, model.phases.probabilities, model.phases.selected, scores, [*data.remarks, *remarks], history,
        data, slots,
    )  # fmt: skip


@dataclass(frozen=True, eq=False)
class Forecast:
    name: str
    period: int
    time: list[Any]  # ISO text; numbers if the series had no dates
    forecast: Floats
    low: Floats
    high: Floats
    level: float
    labels: Ints  # the regime of each period in the window; 1 is the commonest
    period_starts: list[Any]
    cycle: Ints  # the regimes expected, from the period after the window on
    probabilities: Floats = field(repr=False)  # (phase, phase of the period before): of inclusion
    selected: Mask = field(repr=False)
    backtest: dict[str, float] | None  # the mean absolute errors, and more
    remarks: list[str]
    matrix: Floats = field(repr=False)  # (periods, P): the window, with NaN for gaps
    series: Series = field(repr=False)
    slots: Ints = field(repr=False)  # of `time`, on the series' timeline

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in ("time", "forecast", "low", "high")})


@dataclass(frozen=True)
class _Settings:
    data: Series
    window: int
    models: int
    level: float
    seed: int

    def history(self, end: int) -> Floats:
        return self.data.periods[max(end - self.window, 0) : end]

    def can_fit(self, end: int) -> bool:
        return len(usable_pairs(self.history(end))) >= LEAST_PAIRS

    def fit(self, end: int) -> Forecaster:
        """From the periods before `end`."""
        history = self.history(end)
        if not self.can_fit(end):
            raise InputError(
                f"There are too few periods in {self.data.source}: {len(history)} whole ones of "
                f"{history.shape[1]} values, {np.isnan(history).sum():,} of those missing. A forecast needs "
                f"{LEAST_PAIRS + 1} in a row, each at least half observed. Check --period and --window."
            )
        first = self.data.first + end - len(history)
        return fit_forecaster(history, first, self.models, np.random.default_rng(self.seed))


def _remarks(history: Floats) -> list[str]:
    remarks = []
    slips = history[np.isnan(without_slips(history)) & ~np.isnan(history)]
    if len(slips):
        remarks.append(
            f"Treated {len(slips):,} of the values as missing for being far out, such as {slips[0]:g}."
        )
    if unseen := np.count_nonzero(np.isnan(history).all(axis=0)):
        remarks.append(f"{unseen} of the phases never have a value, and are interpolated. Check --period.")
    for remark in remarks:
        logging.getLogger("regsel").info(remark)
    return remarks


def _backtest(settings: _Settings, count: int, every: int, lag: int, cores: int) -> dict[str, float] | None:
    """All forecasts are scored on the same values: those that each of them can reach."""
    periods = settings.data.periods
    total = len(periods)
    if not count:
        return None
    stretches = [(start, min(start + every, total)) for start in range(total - count, total, every)]
    worth_workers = len(stretches) * periods.shape[1] > 200
    parts = map_tasks(partial(_replay, settings), stretches, cores if worth_workers else 1)
    ours, low, high = np.concatenate(parts, axis=1)
    padded = np.vstack([np.full((lag, periods.shape[1]), np.nan), periods])
    actual = periods[-count:]
    errors = np.abs(np.array([ours, padded[-count - 1 : -1], padded[-count - lag : -lag]]) - actual)
    scored = ~np.isnan(errors).any(axis=0)
    if not scored.any():
        return None
    means = errors[:, scored].mean(axis=1).tolist()
    slack = 1e-9 * np.abs(actual)  # an exact forecast is inside its interval
    return dict(zip(("regsel", "naive_period", "naive_cycle"), means, strict=True)) | {
        "coverage": 100 * float(((low - slack <= actual) & (actual <= high + slack))[scored].mean()),
        "periods": count,
        "cycle": lag,
    }


def _replay(settings: _Settings, stretch: tuple[int, int]) -> Floats:
    """(3, periods, P): each period of the stretch from the data before it, by one fit at its start."""
    data = settings.data
    out, nothing = np.full((3, stretch[1] - stretch[0], len(data.begun)), np.nan), data.begun * np.nan
    model = None
    for step, end in enumerate(range(*stretch)):
        if settings.can_fit(end):
            model = model or settings.fit(end)
            out[:, step] = model.predict(settings.history(end), data.first + end, nothing, 1, settings.level)[
                :, 0
            ]
    return out
