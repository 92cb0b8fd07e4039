"""A study's config, checked once. docs/config.md describes each key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from regsel.core.errors import InputError, did_you_mean
from regsel.core.validation import first_problem, worst
from regsel.engines.base import EngineName
from regsel.methods.base import AnyCase
from regsel.study.measures import METRICS
from regsel.study.scenario import CORRELATIONS, NOISES, PATTERNS

MAX_M = 2000
MAX_ROWS = 10**7
MAX_TRIALS = 10**8
MAX_CORES = 1024

AXES = ["k", "m", "n", "pattern", "noise", "outliers", "correlation", "rho", "sigma", "snr"]
ALTERNATIVES = [("sigma", "snr"), ("pattern", "beta"), ("N", "precision")]

T = TypeVar("T")


def parse_config(raw: Mapping[str, Any]) -> "Config":
    try:
        return Config.model_validate({str(key): value for key, value in raw.items()})
    except ValidationError as error:
        nested: dict[Any, type[BaseModel]] = {"cases": Case, "precision": Precision, "read": Reading}
        model = next((nested[key] for key in worst(error)["loc"][-2::-1] if key in nested), Config)
        raise InputError(first_problem(error, model.model_fields)) from None


def _listed(value: Any) -> Any:
    if isinstance(value, str) and "," in value and ":" not in value:
        raise ValueError("several values need square brackets, as in [1, 2], and decimals need a point")
    value = value.tolist() if isinstance(value, np.ndarray) else value
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise ValueError("a list needs at least one value")
    return values


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(map(repr, values))) < len(values):
        raise ValueError("each value may be listed only once")
    return values


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def _one_of(names: Any) -> Any:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value.strip().lower() not in names:
            raise ValueError(f"there is no such choice. {did_you_mean(str(value), names).rstrip('.')}")
        return value.strip().lower()

    return BeforeValidator(check)


def _correlations(value: Any) -> list[Any]:
    """A name or a matrix, or a list of either."""
    values = _listed(value)
    if isinstance(values[0], list | tuple) and not any(isinstance(x, list | tuple) for x in values[0]):
        values = [values]
    return [_one_of(CORRELATIONS).func(item) if isinstance(item, str) else _matrix(item) for item in values]


def _matrix(rows: Any) -> list[list[float]]:
    try:
        matrix = np.array(rows, float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or len(matrix) != len(matrix.T) or not np.isfinite(matrix).all():
        raise ValueError(
            "it should be ar1, equal, or a square matrix as a list of rows; a number goes in rho"
        )
    if abs(matrix - matrix.T).max() > 1e-9 or abs(matrix.diagonal() - 1).max() > 1e-9:
        raise ValueError("a correlation matrix is symmetric, with ones on its diagonal")
    if (least := np.linalg.eigvalsh(matrix)[0]) < 1e-10:
        raise ValueError(
            f"it is not positive definite (least eigenvalue {least:.3g}): weaken its correlations"
        )
    return matrix.tolist()


def _beta(value: Any) -> Any:
    try:
        numbers = np.array(list(value.values()) if isinstance(value, Mapping) else _listed(value), float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.ndim != 1 or not (abs(numbers) < 1e50).all():
        raise ValueError("it should be one list of numbers, or {name: number}; use cases for several")
    return (
        dict(zip(map(str, value), numbers.tolist(), strict=True))
        if isinstance(value, Mapping)
        else numbers.tolist()
    )


Axis = Annotated[list[T], BeforeValidator(_listed), AfterValidator(_distinct)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Number = Annotated[float, BeforeValidator(_not_boolean)]
Trials = Annotated[Whole, Field(ge=1, le=MAX_TRIALS)]
Positive = Annotated[Number, Field(ge=1e-50, le=1e50)]
Text = Annotated[str, BeforeValidator(lambda value: value if isinstance(value, list | dict) else str(value))]
FileName = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, Path | int) else value)
]
Names = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


class _Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Precision(_Keys):
    width: Annotated[Number, Field(gt=0, le=100)]  # of accuracy's 95% interval, in percentage points
    min_N: Trials = 100
    max_N: Trials = 100_000

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | Precision) else {"width": value}

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_N > self.max_N:
            raise ValueError("min_N must not exceed max_N")
        return self


class Reading(_Keys):
    """How to read `design`: the options that `regsel select` has for its data."""

    x: Names = ()
    drop: Names = ()
    factor: Names = ()
    na: Names = ()
    complete_cases: bool = False
    decimal: Text | None = None
    header: Annotated[Whole, Field(ge=0)] | None = None
    encoding: Text | None = None
    sheet: Text | None = None


class Case(_Keys):
    """The keys that an entry of `cases` may override."""

    k: Axis[Annotated[Whole, Field(ge=0, le=MAX_M)]] | None = None
    m: Axis[Annotated[Whole, Field(ge=1, le=MAX_M)]] | None = None
    n: Axis[Annotated[Whole, Field(ge=3, le=MAX_ROWS)]] | None = None
    N: Trials | None = None
    precision: Precision | None = None
    methods: Annotated[list[Any], BeforeValidator(_listed)] | None = None
    pattern: Axis[Annotated[str, _one_of(PATTERNS)]] | None = None
    beta: Annotated[Any, BeforeValidator(_beta)] | None = None
    sigma: Axis[Positive] | None = None
    snr: Axis[Positive] | None = None
    rho: Axis[Annotated[Number, Field(gt=-1, lt=1)]] | None = None
    correlation: Annotated[list[Any], BeforeValidator(_correlations), AfterValidator(_distinct)] | None = None
    noise: Axis[Annotated[str, _one_of(NOISES)]] | None = None
    outliers: Axis[Annotated[Number, Field(ge=0, lt=0.5)]] | None = None
    design: FileName | None = None
    read: Reading | None = None
    label: Text | None = None

    @model_validator(mode="after")
    def _one_of_each_pair(self) -> Self:
        for first, second in ALTERNATIVES:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise ValueError(
                    f"both {first} and {second} are given, and each replaces the other. Keep one"
                )
        return self

    def given(self) -> dict[str, Any]:
        return {key: value for key in Case.model_fields if (value := getattr(self, key)) is not None}


class Config(Case):
    title: Text | None = None
    seed: Annotated[Whole, Field(ge=0, lt=2**64)] = 1
    engine: Annotated[EngineName, AnyCase] = "fast"
    cores: Axis[Annotated[Whole, Field(ge=1, le=MAX_CORES)]] | None = None
    metrics: Axis[Annotated[str, _one_of(METRICS)]] | None = None
    budget: Annotated[Number, Field(ge=1, le=1e18)] | None = None
    reference: FileName | None = None
    cases: Annotated[list[Case], BeforeValidator(_listed)] | None = None

    def expanded(self) -> list[dict[str, Any]]:
        """Each case's keys, over those of the config. A key also sets aside its alternative."""
        merged = []
        for own in [case.given() for case in self.cases or [Case()]]:
            replaced = {key for pair in ALTERNATIVES for key in pair if own.keys() & set(pair)}
            merged.append({key: value for key, value in self.given().items() if key not in replaced} | own)
        return merged
