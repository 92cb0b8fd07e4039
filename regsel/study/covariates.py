"""The distribution of a row of X."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from regsel.core.arrays import Floats
from regsel.study.matrix import Matrix

# The correlation of two regressors, given rho and how far apart they stand.
CORRELATIONS: dict[str, Callable[[float, Floats], Floats]] = {
    "ar1": lambda rho, lag: rho**lag,
    "equal": lambda rho, lag: np.where(lag == 0, 1, rho),
}


@dataclass(frozen=True)
class Covariates(ABC):
    """m regressors with covariance Σ.

    To add a kind, give `root`. Only `mix` and `variance_of` read it, so a kind that overrides both needs no
    m × m matrix. One whose `mix` is not linear sets `normal` to False.
    """

    m: int

    normal: ClassVar[bool] = True  # so the triangle of X can be drawn without its rows

    @property
    @abstractmethod
    def root(self) -> Floats:
        """A lower triangular C with C C' = Σ."""

    @property
    def means(self) -> Floats:
        """(m,): of a new row."""
        return np.zeros(self.m)

    def mix(self, white: Floats) -> None:
        """Turn independent standard normals, (trials, m, any number), into regressors, in place."""
        white[:] = self.root @ white

    def variance_of(self, slopes: Floats) -> Floats:
        """bᵀΣb, the variance of x·b over new rows x, for each b in `slopes`, which is (..., m)."""
        # A product for each vector alone rounds the same way in a batch of any size.
        return ((slopes[..., None, :] @ self.root)[..., 0, :] ** 2).sum(axis=-1)


@dataclass(frozen=True)
class Independent(Covariates):
    """Independent standard normals."""

    @property
    def root(self) -> Floats:
        return np.eye(self.m)

    def mix(self, white: Floats) -> None:
        pass

    def variance_of(self, slopes: Floats) -> Floats:
        return (slopes**2).sum(axis=-1)


@dataclass(frozen=True)
class NamedCorrelation(Covariates):
    """Standard normals with one of the CORRELATIONS."""

    kind: str
    rho: float

    @property
    def root(self) -> Floats:
        return _named_root(self.kind, self.rho, self.m)


@dataclass(frozen=True)
class GivenCorrelation(Covariates):
    """Standard normals with the user's correlation matrix."""

    matrix: Matrix

    @property
    def root(self) -> Floats:
        return self.matrix.root


@dataclass(frozen=True)
class FixedDesign(Covariates):
    """The user's X, the same in every trial. A new row is one of its rows, at random."""

    matrix: Matrix

    normal = False

    @property
    def root(self) -> Floats:
        return self.matrix.frame[1] / math.sqrt(len(self.matrix.values))

    @property
    def means(self) -> Floats:
        return self.matrix.values.mean(axis=0)


@lru_cache(maxsize=16)  # a study may have thousands of cells, too many for each to keep its own
def _named_root(kind: str, rho: float, m: int) -> Floats:
    positions = np.arange(float(m))
    return np.linalg.cholesky(CORRELATIONS[kind](rho, abs(positions[:, None] - positions)))
