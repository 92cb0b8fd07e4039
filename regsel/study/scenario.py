"""One cell's data-generating process: y = Xβ + σ·noise, with a zero intercept."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.pool import pack

Noise = Callable[[np.random.Generator, Floats], Floats]  # given a standardised x1; has mean 0 and variance 1


def _spaced(k: int, m: int) -> Floats:
    return np.isin(np.arange(1, m + 1), np.linspace(1, m, k).round()).astype(float)


# The leading coefficients, given k and m. All but the first are Hastie, Tibshirani and Tibshirani's.
PATTERNS: dict[str, Callable[[int, int], Floats]] = {
    "paper": lambda k, m: np.arange(2.0, k + 2),
    "ones": lambda k, m: np.ones(k),
    "spaced": _spaced,
    "falling": lambda k, m: np.linspace(10, 0.5, k),
    "decaying": lambda k, m: np.append(np.ones(k), 0.5 ** np.arange(1, m - k + 1)),
}
NOISES: dict[str, Noise] = {
    "normal": lambda rng, x: rng.standard_normal(x.shape),
    "t3": lambda rng, x: rng.standard_t(3, x.shape) / math.sqrt(3),
    "skewed": lambda rng, x: rng.standard_exponential(x.shape) - 1,
    "heteroscedastic": lambda rng, x: rng.standard_normal(x.shape) * np.exp(x / 2 - 1 / 4),
}
# The correlation of two regressors, given rho and how far apart they stand.
CORRELATIONS: dict[str, Callable[[float, Floats], Floats]] = {
    "ar1": lambda rho, lag: rho**lag,
    "equal": lambda rho, lag: np.where(lag == 0, 1, rho),
}
OUTLIER_SHIFT = 10, 30  # in σ, either way


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=lambda other: hashlib.sha256(pack(other)).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Matrix:
    """A design or a correlation matrix that the user gave."""

    values: Floats
    label: str
    names: tuple[str, ...] = ()

    @cached_property
    def key(self) -> str:
        return digest([self.values.shape, hashlib.sha256(self.values.astype("<f8").tobytes()).hexdigest()])

    @cached_property
    def root(self) -> Floats:
        """Of a correlation matrix: its Cholesky factor."""
        return np.linalg.cholesky(self.values)

    @cached_property
    def frame(self) -> tuple[Floats, Floats]:
        """Of a design: Q and L with Q orthonormal and orthogonal to the constant, and X − mean = Q L'."""
        q, r = np.linalg.qr(
            np.column_stack([np.ones(len(self.values)), self.values - self.values.mean(axis=0)])
        )
        return q[:, 1:], r[1:, 1:].T


@dataclass(frozen=True)
class Scenario:
    """The settings as given: one of sigma and snr is None, and so is one of pattern and beta."""

    k: int
    m: int
    n: int
    sigma: float | None = None
    snr: float | None = None
    rho: float = 0.0
    correlation: str | Matrix = "ar1"
    noise: str = "normal"
    outliers: float = 0.0
    pattern: str | None = None
    beta: tuple[float, ...] | None = None  # the leading coefficients
    design: Matrix | None = None

    @cached_property
    def key(self) -> str:
        """Seeds the cell's stream. Defaults are left out, so that a new setting moves no existing stream."""
        given = {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}
        return digest(
            {name: value.key if isinstance(value, Matrix) else value for name, value in given.items()}
        )

    @cached_property
    def coefficients(self) -> Floats:
        leading = PATTERNS[self.pattern](self.k, self.m) if self.pattern else np.array(self.beta, float)
        return np.append(leading, np.zeros(self.m - len(leading)))

    @cached_property
    def truth(self) -> Mask:
        return np.arange(self.m) < self.k if self.pattern == "decaying" else self.coefficients != 0

    @property
    def root(self) -> Floats | None:
        """A lower triangular C with C C' the covariance of a row of X; None for the identity."""
        if self.design:
            return self.design.frame[1] / math.sqrt(self.n)
        if isinstance(self.correlation, Matrix):
            return self.correlation.root
        return _root(self.correlation, self.rho, self.m) if self.rho else None

    def variance_of(self, slopes: Floats) -> Floats:
        """The variance of x·slopes over new rows x."""
        root = self.root
        # A product for each vector alone rounds the same way in a batch of any size.
        return ((slopes if root is None else (slopes[..., None, :] @ root)[..., 0, :]) ** 2).sum(axis=-1)

    @cached_property
    def signal(self) -> float:
        return float(self.variance_of(self.coefficients))

    @cached_property
    def expected_means(self) -> Floats:
        """Of a new row's X and y."""
        means = self.design.values.mean(axis=0) if self.design else np.zeros(self.m)
        return np.append(means, means @ self.coefficients)

    @property
    def noise_sd(self) -> float:
        return self.sigma or math.sqrt(self.signal / (self.snr or 1))

    @property
    def n_outliers(self) -> int:
        return math.floor(self.outliers * self.n + 0.5)

    @property
    def needs_rows(self) -> bool:
        """If not, the triangular factor is drawn directly, at a cost that does not depend on n."""
        return bool(self.design or self.outliers or self.noise != "normal")

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names if self.design else tuple(f"x{j + 1}" for j in range(self.m))

    def settings(self) -> dict[str, Any]:
        """As columns of a table, with both sigma and snr."""
        correlation = self.correlation.label if isinstance(self.correlation, Matrix) else self.correlation
        return {
            **{"k": self.k, "m": self.m, "n": self.n},
            "sigma": self.sigma or float(f"{self.noise_sd:.10g}"),
            "snr": self.snr or float(f"{self.signal / self.noise_sd**2:.10g}"),
            "rho": self.rho,
            "correlation": "" if self.design else correlation,
            "noise": self.noise,
            "outliers": self.outliers,
            "pattern": self.pattern or "beta",
            "design": self.design.label if self.design else "",
        }


@lru_cache(maxsize=16)
def _root(kind: str, rho: float, m: int) -> Floats:
    positions = np.arange(float(m))
    return np.linalg.cholesky(CORRELATIONS[kind](rho, abs(positions[:, None] - positions)))
