"""One method's result in one trial, as it is stored."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from regsel.study.scenario import Scenario

OK, FAILED, UNPROVEN = range(3)
STATUS_NAMES = ["ok", "failed", "unproven"]


class Chunk(NamedTuple):
    """A method's records of consecutive trials."""

    series: str
    start: int
    records: np.ndarray
    engine: str
    seconds: float = 0.0
    fits: int = 0
    failure: tuple[int, str] | None = None  # the first failed trial, and its traceback


def record_type(scenario: Scenario, fields: Iterable[str | None]) -> np.dtype:
    """`fields` are those that the metrics asked for need."""
    layout: list[tuple] = [("selected", "u1", ((scenario.m + 7) // 8,)), ("status", "u1")]
    optional = [("test_error", "<f8"), ("covered", "<i2"), ("errors", "<f8", (scenario.m,))]
    layout += [field for field in optional if field[0] in set(fields)]
    if scenario.outliers:
        layout += [("flagged", "<i4"), ("caught", "<i4")]
    return np.dtype(layout)


def selected_terms(records: np.ndarray, m: int) -> np.ndarray:
    return np.unpackbits(records["selected"], axis=-1, count=m).view(bool)


def term_list(selected: np.ndarray) -> str:
    return " ".join(f"x{j + 1}" for j in np.flatnonzero(selected).tolist())
