"""The default engine: one factorisation a problem, then updates and branch and bound."""

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import Batch
from regsel.core.tolerances import EXACT_FIT
from regsel.engines import elimination, updates
from regsel.engines.base import DropRule, Drops, Engine, Found, Scoring, WorkingModels
from regsel.engines.basis import SPAN
from regsel.engines.lanes import LANES, aligned, padded

_padded = padded.py_func


class FastEngine(Engine):
    def models(self, start: Mask) -> "FastModels":
        return FastModels(self.batch, start)

    def full_fit(self) -> tuple[Floats, Ints]:
        batch = self.batch
        if not self._has_full_rank():
            return super().full_fit()
        rss = np.maximum(batch.triangle[:, -1, -1] ** 2, EXACT_FIT * batch.tss)
        return rss, np.full(len(batch), batch.terms.n_columns)

    def eliminate(self, rule: DropRule) -> tuple[Mask, Drops]:
        terms = self.batch.terms
        if terms.grouped or terms.nested or terms.forced.any() or not self._has_full_rank():
            return super().eliminate(rule)
        # One call gives the whole path for less than a few steps from Python would cost.
        shape = len(self.batch), len(terms)
        dropped, costs, rss = np.empty(shape, np.int64), np.empty(shape), np.empty(shape)
        stride = _padded(len(terms)) + LANES
        inverse, scratch = aligned(len(terms), stride), aligned(SPAN, stride)
        order = np.empty(len(terms), np.int64)
        elimination.backward_path(self.batch.triangle, inverse, scratch, order, dropped, costs, rss)
        columns = np.broadcast_to(np.arange(len(terms), 0, -1), shape)
        drops = Drops(dropped, costs, rss, columns, columns)
        made = np.logical_and.accumulate(rule(drops), axis=1)
        selected = np.empty(shape, bool)
        selected[np.arange(len(dropped))[:, None], dropped] = ~made
        dropped[~made] = -1
        return selected, drops

    def best_subsets(self, scoring: Scoring, count: int = 1) -> Found:
        from regsel.engines import search

        return search.best_subsets(self.batch, scoring, self.effort, count)

    def best_of_each_size(self) -> Found:
        from regsel.engines import search

        return search.best_of_each_size(self.batch, self.effort)

    def _has_full_rank(self) -> bool:
        batch = self.batch
        return batch.terms.n_columns <= batch.terms.most_columns(batch.n) and elimination.has_full_rank(
            batch.triangle
        )


class FastModels(WorkingModels):
    def __init__(self, batch: Batch, start: Mask) -> None:
        terms, count, height = batch.terms, len(batch), batch.triangle.shape[2]
        self._triangle, self._terms = batch.triangle, terms
        self._most = min(terms.most_columns(batch.n), terms.n_columns, height)
        self._widest = int(terms.widths.max(initial=1))
        self._owner = np.repeat(np.arange(len(terms)), terms.widths)
        self._inside, self._counted = np.empty((count, len(terms))), np.zeros(count, np.int64)
        self.active = np.zeros((count, len(terms)), bool)
        self.columns = np.zeros(count, np.int64)
        self.rss = batch.tss.copy()
        self._floor = EXACT_FIT * batch.tss
        self._residual = aligned(count, _padded(height))
        self._residual[:, :height], self._residual[:, height:] = batch.triangle[:, -1], 0
        start = start if start.ndim == 2 else np.tile(start, (count, 1))
        columns = int((start @ terms.widths).max())
        self._state = self._empty_state(columns + self._widest)
        if columns:
            self._add(np.where(start, np.arange(len(terms)), -1))

    def add(self, term: Ints) -> None:
        self._make_room()
        self._add(term[:, None])

    def drop(self, terms: Mask) -> None:
        updates.drop_terms(self._state, self._owner, np.ascontiguousarray(terms), self._counted)

    def drop_costs(self) -> Floats:
        costs = np.full(self.active.shape, np.inf)
        updates.drop_costs(self._state, self._owner, self._terms.widths, costs)
        return costs

    def add_gains(self) -> Floats:
        self._make_room()
        gains = np.full(self.active.shape, -np.inf)
        starts = self._terms.starts
        updates.add_gains(self._state, self._triangle, starts, self._most, self._inside, self._counted, gains)
        return gains

    def add_while(self, needed: Floats) -> bool:
        terms = self._terms
        if terms.grouped or terms.nested:
            return False
        asked = (
            self._triangle,
            terms.starts,
            min(self._most, terms.max_size),
            self._inside,
            self._counted,
            needed,
        )
        gains, wanted = np.empty(self.active.shape), np.empty((len(self.rss), 1), np.int64)
        while not updates.add_while(self._state, *asked, gains, wanted):
            self._make_room()
        return True

    def coefficients(self) -> tuple[Floats, Floats]:
        """The slopes, and the diagonal of the inverse Gram matrix. Both are zero for columns left out."""
        slopes, variances = np.zeros((2, len(self.rss), self._terms.n_columns))
        updates.coefficients(self._state, slopes, variances)
        return slopes, variances

    def _add(self, wanted: Ints) -> None:
        updates.add_terms(
            self._state, self._triangle, self._terms.starts, self._most, np.ascontiguousarray(wanted)
        )

    def _make_room(self) -> None:
        """For one more term. Most models stay far smaller than the full one, so arrays grow on demand."""
        old = self._state
        had, needed = old.z.shape[1], int(self.columns.max()) + self._widest
        if had < min(needed, self._most):
            self._state = new = self._empty_state(max(needed, 2 * had))
            new.basis[:, :had], new.inverse[:, :had, : old.inverse.shape[2]] = old.basis, old.inverse
            new.z[:, :had], new.order[:, :had] = old.z, old.order

    def _empty_state(self, room: int) -> updates.State:
        count, height = self._residual.shape
        room = min(max(room, 12), self._most)
        stride = _padded(room) + LANES
        return updates.State(
            basis=aligned(count, room, height),
            inverse=aligned(count, room, stride),
            z=np.empty((count, room)),
            order=np.empty((count, room), np.int64),
            residual=self._residual,
            size=self.columns,
            active=self.active,
            rss=self.rss,
            floor=self._floor,
            scratch=np.empty((SPAN + self._widest, stride)),
        )
