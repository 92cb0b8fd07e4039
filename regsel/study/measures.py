"""The measures. Each is a ratio of two sums over trials, Σa / Σb, so one formula gives its error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regsel.core.arrays import Floats
from regsel.study.records import FAILED
from regsel.study.scenario import Scenario

_Z = 1.959963984540054  # the normal distribution's 97.5% point


class Outcomes:
    """A method's records, of trials that did not fail, set against the truth."""

    def __init__(self, records: np.ndarray, scenario: Scenario) -> None:
        self.records, self.scenario = records, scenario
        self.k = int(scenario.truth.sum())
        self.size, self.true = np.zeros((2, len(records)), np.int16)
        for byte, truth in zip(records["selected"].T, np.packbits(scenario.truth), strict=True):
            self.size += np.bitwise_count(byte)
            self.true += np.bitwise_count(byte & truth)
        self.false = self.size - self.true


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    parts: Callable[[Outcomes], tuple[Any, Any]]  # each trial's a and b
    scale: float = 100
    field: str | None = None  # of the records, if the selected set is not enough
    root: bool = False


def _bias(o: Outcomes) -> tuple[Any, Any]:
    return (o.records["errors"] * np.sign(o.scenario.coefficients) * o.scenario.truth).sum(axis=1), o.k


def _coverage(o: Outcomes) -> tuple[Any, Any]:
    fitted = o.records["covered"] >= 0
    return o.records["covered"] * fitted, o.size * fitted


def _flagged(o: Outcomes, field: str) -> Any:
    return np.maximum(o.records[field], 0)  # -1 from a method that sets no rows aside


MEASURES = [
    Measure("overselection", "All true terms and more, %", lambda o: ((o.true == o.k) & (o.false > 0), 1)),
    Measure("underselection", "A true term missed, %", lambda o: (o.true < o.k, 1)),
    Measure("tpr", "True positive rate, %", lambda o: (o.true, o.k)),
    Measure("fpr", "False positive rate, %", lambda o: (o.false, o.scenario.m - o.k)),
    Measure("fdr", "False discovery rate, %", lambda o: (o.false / np.maximum(o.size, 1), 1)),
    Measure("size", "Terms selected", lambda o: (o.size, 1), 1),
    Measure("test_error", "Test error over σ²", lambda o: (o.records["test_error"], 1), 1, "test_error"),
    Measure("coverage", "Coverage of 95% intervals, %", _coverage, 100, "covered"),
    Measure("bias", "Bias of the true terms' slopes, away from zero", _bias, 1, "errors"),
    Measure(
        "rmse",
        "RMSE of the slopes",
        lambda o: ((o.records["errors"] ** 2).mean(axis=1), 1),
        1,
        "errors",
        True,
    ),
    Measure(
        "outlier_precision",
        "Rows set aside that are outliers, %",
        lambda o: (_flagged(o, "caught"), _flagged(o, "flagged")),
        field="caught",
    ),
    Measure(
        "outlier_recall",
        "Outliers set aside, %",
        lambda o: (_flagged(o, "caught"), o.scenario.n_outliers * (o.records["flagged"] >= 0)),
        field="caught",
    ),
]
METRICS = {m.name: m.field for m in MEASURES if m.field and m.field != "caught"}  # computed on request


class Estimate(NamedTuple):
    value: float
    se: float


class Ratio:
    """Σa / Σb and its delta-method standard error, with the trial as the unit, in constant memory."""

    def __init__(self) -> None:
        self._trials = 0
        self._a = self._b = self._aa = self._ab = self._bb = 0.0

    def add(self, a: np.ndarray, b: Any) -> None:
        a = a.astype(float)
        total = float(a.sum())
        self._trials += len(a)
        self._a += total
        self._aa += float((a * a).sum())
        if np.ndim(b):
            b = b.astype(float)
            sums = float(b.sum()), float((a * b).sum()), float((b * b).sum())
        else:
            sums = b * len(a), b * total, b * b * len(a)
        self._b, self._ab, self._bb = self._b + sums[0], self._ab + sums[1], self._bb + sums[2]

    def estimate(self, scale: float = 1, root: bool = False) -> Estimate:
        if not self._b:
            return Estimate(np.nan, np.nan)
        ratio = self._a / self._b
        spread = max(self._aa - 2 * ratio * self._ab + ratio**2 * self._bb, 0) ** 0.5 / self._b
        se = spread if self._trials > 1 else np.nan
        if root and ratio:
            return Estimate(scale * ratio**0.5, scale * se / (2 * ratio**0.5))
        return Estimate(scale * self._a / self._b, scale * se)


def hits(records: np.ndarray, scenario: Scenario) -> np.ndarray:
    """Which trials selected exactly the true set. A failed trial is a miss."""
    exact = records["status"] != FAILED
    for byte, truth in zip(records["selected"].T, np.packbits(scenario.truth), strict=True):
        exact &= byte == truth
    return exact


def percent(count: Any, trials: int) -> tuple[Floats, Floats]:
    """A share in percent, and its standard error."""
    share = count / trials
    return 100 * count / trials, 100 * np.sqrt(share * (1 - share) / trials)


def wilson(count: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval, in percent. Unlike the standard error, it does not vanish at 0 and 100."""
    centre = count + _Z**2 / 2
    reach = _Z * (count * (trials - count) / trials + _Z**2 / 4) ** 0.5
    low, high = (100 * (centre + side * reach) / (trials + _Z**2) for side in (-1, 1))
    return low if count else 0.0, high if count < trials else 100.0
