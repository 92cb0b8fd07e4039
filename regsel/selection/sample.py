"""Some rows of a design, as a problem for an engine."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.core.batch import Batch, DataBatch
from regsel.core.errors import InputError
from regsel.core.terms import Terms
from regsel.core.triangle import make_triangle
from regsel.design.design import Design
from regsel.design.redundancy import independent


@dataclass(eq=False)
class Sample:
    data: Floats  # X, then y
    weights: Floats | None
    triangle: Floats
    rows: Ints  # in the table that was read

    @classmethod
    def of(cls, design: Design) -> Self:
        return cls(design.data, design.weights, design.triangle, design.rows)

    @property
    def n(self) -> int:
        return len(self.data)

    @property
    def tss(self) -> float:
        return float(self.triangle[-1] @ self.triangle[-1])

    def part(self, chosen: np.ndarray) -> Self:
        data, weights = self.data[chosen], None if self.weights is None else self.weights[chosen]
        return replace(
            self, data=data, weights=weights, triangle=make_triangle(data, weights), rows=self.rows[chosen]
        )

    def problems(self, terms: Terms, seed: int = 0) -> Batch:
        weights = None if self.weights is None else self.weights[None]
        return DataBatch(self.data[None], terms, weights, [seed], self.triangle[None])


def split(design: Design, share: float, seed: int) -> tuple[Sample, Sample]:
    """The rows to select on and the rows held out: random, but with every level of a factor in both."""
    count = round(share * design.n)
    if min(count, design.n - count) < 3:
        raise InputError(f"--holdout {share} leaves under 3 of the {design.n} rows in one part.")
    order = np.random.default_rng([seed, 0]).permutation(design.n)
    priority = np.zeros(design.n, int)  # of being held out, by place in that order
    for t in np.flatnonzero(design.terms.parents[:, 0] < 0):
        block = design.X[:, design.terms.starts[t] : design.terms.starts[t + 1]]
        if np.isin(block[:100], (0, 1)).all() and np.isin(block, (0, 1)).all():
            levels = (block @ np.arange(1, block.shape[1] + 1))[order]
            for level in np.unique(levels):
                places = np.flatnonzero(levels == level)
                for side in -1, 1:
                    if side not in priority[places]:
                        priority[places[priority[places] == 0][:1]] = side
    held = np.zeros(design.n, bool)
    held[order[np.argsort(-priority, kind="stable")[:count]]] = True
    whole = Sample.of(design)
    parts = whole.part(~held), whole.part(held)
    if not all(part.tss for part in parts):
        raise InputError("The response is constant in one part of the rows. Change --holdout or --seed.")
    kept = parts[0].triangle[:-1][design.terms.columns(design.terms.forced)]
    if len(kept) > parts[0].n - 2 or not independent(kept).all():
        raise InputError("The rows that are not held out cannot estimate the kept terms. Lower --holdout.")
    return parts
