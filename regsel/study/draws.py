"""The random stream. A trial's data depend only on the seed, its scenario and its number.

Stored results depend on every draw here and on its order: to change one, raise STREAM_VERSION.
"""

from abc import ABC, abstractmethod
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.batch import Batch, Rows
from regsel.core.terms import Terms
from regsel.core.triangle import make_triangle
from regsel.study.scenario import NOISES, OUTLIER_SHIFT, Scenario, digest

STREAM_VERSION = 1
_BLOCK_TRIALS = 100
_BLOCK_NUMBERS = 2**19
_DATA, _MEANS, _FRAME, _METHOD = range(4)  # a scenario's independent streams


class Trials(Batch):
    """Trials `start` to `stop` - 1 of a scenario."""

    def __init__(self, scenario: Scenario, seed: int, start: int, stop: int) -> None:
        super().__init__(stop - start, scenario.n, _terms(scenario.m))
        self.scenario, self._seed, self._start = scenario, seed, start
        self._size = size = block_size(scenario)
        self._blocks = [_block(scenario, seed, b) for b in range(start // size, (stop - 1) // size + 1)]

    @cached_property
    def data(self) -> Floats:
        places = (divmod(self._start % self._size + i, self._size) for i in range(len(self)))
        return np.array([np.column_stack(self._blocks[block].rows(i)[:2]) for block, i in places])

    @cached_property
    def triangle(self) -> Floats:
        return self._joined("triangle")

    @cached_property
    def means(self) -> Floats:
        return self._joined("means") + self.scenario.expected_means

    @cached_property
    def shifted(self) -> Mask:
        """(trials, n): the rows that are outliers."""
        return self._joined("shifted")

    def rng(self, problem: int) -> np.random.Generator:
        return _generator(self.scenario, self._seed, _METHOD, self._start + problem)

    def _joined(self, name: str) -> np.ndarray:
        parts = [getattr(block, name) for block in self._blocks]
        return (np.concatenate(parts) if len(parts) > 1 else parts[0])[self._start % self._size :][
            : len(self)
        ]


class TrialsTruth(NamedTuple):
    scenario: Scenario
    trials: int

    @property
    def selected(self) -> Mask:
        return np.tile(self.scenario.truth, (self.trials, 1))

    def model_error(self, slopes: Floats) -> Floats:
        return self.scenario.variance_of(slopes - self.scenario.coefficients)


def draw(scenario: Scenario, seed: int, start: int, stop: int) -> Trials:
    return Trials(scenario, seed, start, stop)


def numbers_per_trial(scenario: Scenario) -> int:
    return (scenario.m + 1) * (scenario.n if scenario.needs_rows else min(scenario.n - 1, scenario.m + 1))


def block_size(scenario: Scenario) -> int:
    return max(1, min(_BLOCK_TRIALS, _BLOCK_NUMBERS // numbers_per_trial(scenario)))


@cache
def stream_identity() -> str:
    """Changes if NumPy changes a distribution that is used here, which it does not promise not to do."""
    rng = np.random.Generator(np.random.SFC64(0))
    samples = [
        *(rng.standard_normal(500), rng.standard_exponential(500), rng.standard_t(3, 50)),
        *(rng.chisquare(np.arange(1, 51)), rng.random(50), rng.uniform(1, 2, 50)),
    ]
    return f"{STREAM_VERSION}-{digest([f'{sample.sum():.8g}' for sample in samples])[:8]}"


def _generator(scenario: Scenario, seed: int, stream: int, number: int) -> np.random.Generator:
    sequence = np.random.SeedSequence(int(scenario.key, 16) << 64 | seed, spawn_key=(stream, number))
    return np.random.Generator(np.random.SFC64(sequence))


_terms = lru_cache(maxsize=64)(Terms.plain)


@lru_cache(maxsize=1)  # slow trials come one at a time, from the same block
def _block(scenario: Scenario, seed: int, number: int) -> "_Block":
    kind = _FixedDesign if scenario.design else _RandomRows if scenario.needs_rows else _Bartlett
    return kind(scenario, seed, number)


class _Block(ABC):
    """Trials that are drawn together."""

    triangle: Floats
    means: Floats
    shifted: Mask

    def __init__(self, scenario: Scenario, seed: int, number: int) -> None:
        self.scenario, self.seed, self.number, self.size = scenario, seed, number, block_size(scenario)
        self._draw(_generator(scenario, seed, _DATA, number))

    @abstractmethod
    def _draw(self, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def rows(self, i: int) -> Rows: ...

    def _errors(self, rng: np.random.Generator, x1: Floats) -> Floats:
        """(trials, n), in units of σ."""
        errors = NOISES[self.scenario.noise](rng, x1)
        self.shifted = np.zeros(x1.shape, bool)
        if count := self.scenario.n_outliers:
            np.put_along_axis(self.shifted, rng.random(x1.shape).argsort(axis=1)[:, :count], True, axis=1)
            signs = np.sign(rng.random(count * self.size) - 0.5)
            errors[self.shifted] += signs * rng.uniform(*OUTLIER_SHIFT, len(signs))
        return errors

    def _mix(self, white: Floats) -> Floats:
        """Turns independent regressors and noise, along axis 1, into X and y, in place."""
        scenario = self.scenario
        if (root := scenario.root) is not None:
            white[:, :-1] = root @ white[:, :-1]
        reach = len(np.trim_zeros(scenario.coefficients, "b"))
        white[:, -1] = scenario.noise_sd * white[:, -1] + scenario.coefficients[:reach] @ white[:, :reach]
        return white


class _Bartlett(_Block):
    """Normal X and noise. The centred data's factor has roots of χ² on its diagonal and normals below."""

    def _draw(self, rng: np.random.Generator) -> None:
        from regsel.study.triangles import fill_triangles

        n, width = self.scenario.n, self.scenario.m + 1
        height = min(n - 1, width)
        diagonal = np.sqrt(rng.chisquare(n - 1 - np.arange(height), (self.size, height)))
        below = rng.standard_normal((self.size, width * height - height * (height + 1) // 2))
        self.triangle = self._mix(fill_triangles(diagonal, below, np.empty((self.size, width, height))))

    @cached_property
    def means(self) -> Floats:  # type: ignore[override]
        rng = _generator(self.scenario, self.seed, _MEANS, self.number)
        white = rng.standard_normal((self.size, self.scenario.m + 1, 1))
        return self._mix(white)[:, :, 0] / np.sqrt(self.scenario.n)

    def rows(self, i: int) -> Rows:
        """The factor, turned by a uniformly random frame that is orthogonal to the constant."""
        rng = _generator(self.scenario, self.seed, _FRAME, self.number * self.size + i)
        normals = rng.standard_normal((self.scenario.n, self.triangle.shape[2]))
        frame, triangle = np.linalg.qr(normals - normals.mean(axis=0))
        data = frame @ (self.triangle[i] * np.sign(triangle.diagonal())).T + self.means[i]
        return Rows(data[:, :-1], data[:, -1])


class _RandomRows(_Block):
    """Normal X, with other noise or with outliers."""

    def _draw(self, rng: np.random.Generator) -> None:
        white = rng.standard_normal((self.size, self.scenario.m + 1, self.scenario.n))
        white[:, -1] = self._errors(rng, white[:, 0])
        self._data = self._mix(white).mT
        self.triangle, self.means = make_triangle(self._data), white.mean(axis=2)

    def rows(self, i: int) -> Rows:
        return Rows(self._data[i, :, :-1], self._data[i, :, -1])


class _FixedDesign(_Block):
    """The user's X, factorised once. Only y's row of the factor changes from trial to trial."""

    def _draw(self, rng: np.random.Generator) -> None:
        scenario, design = self.scenario, self.scenario.design
        assert design is not None
        self._X, (frame, triangle), m = design.values, design.frame, scenario.m
        x1 = (self._X[:, 0] - self._X[:, 0].mean()) / self._X[:, 0].std()
        x1 -= np.logaddexp.reduce(x1) - np.log(len(x1)) - 1 / 2  # exp(x1) averages what it would for a normal
        self._noise = scenario.noise_sd * self._errors(rng, np.broadcast_to(x1, (self.size, len(x1))))
        self.means = np.zeros((self.size, m + 1))
        self.means[:, -1] = self._noise.mean(axis=1)
        centred = self._noise - self.means[:, -1:]
        inside, height = centred @ frame, frame.shape[1]
        self.triangle = np.zeros((self.size, m + 1, min(scenario.n - 1, m + 1)))
        self.triangle[:, :m, :height] = triangle
        self.triangle[:, m, :height] = scenario.coefficients @ triangle + inside
        self.triangle[:, m, height:] = np.linalg.norm(centred - inside @ frame.T, axis=1, keepdims=True)

    def rows(self, i: int) -> Rows:
        return Rows(self._X, self._X @ self.scenario.coefficients + self._noise[i])
