"""The default engine: one factorisation a problem, then updates and branch and bound."""

import numpy as np

from regsel.engines import compiling, updates  # noqa: F401
from regsel.engines.base import BackwardPath, Criterion, Engine, Found, Models
from regsel.engines.problem import EXACT_FIT, Floats, Ints, Mask, Problems


class FastEngine(Engine):
    def models(self, start: Mask) -> "FastModels":
        return FastModels(self.problems, start)

    def full_fit(self) -> tuple[Floats, Ints]:
        problems = self.problems
        if not self._has_full_rank():
            return super().full_fit()
        rss = np.maximum(problems.factor[:, -1, -1] ** 2, EXACT_FIT * problems.tss)
        return rss, np.full(len(problems), problems.terms.n_columns)

    def backward_path(self) -> BackwardPath:
        terms = self.problems.terms
        if terms.grouped or terms.nested or terms.forced.any() or not self._has_full_rank():
            return super().backward_path()
        shape = len(self.problems), len(terms)
        dropped, costs, rss = np.empty(shape, np.int64), np.empty(shape), np.empty(shape)
        updates.backward_path(self.problems.factor, dropped, costs, rss)
        columns = np.broadcast_to(np.arange(len(terms), 0, -1), shape)
        return BackwardPath(np.ones(shape, bool), dropped, costs, rss, columns)

    def best_subsets(self, criterion: Criterion, count: int = 1) -> Found:
        from regsel.engines import search

        return search.best_subsets(self.problems, criterion, self.effort, count)

    def best_of_each_size(self) -> Found:
        from regsel.engines import search

        return search.best_of_each_size(self.problems, self.effort)

    def _has_full_rank(self) -> bool:
        problems = self.problems
        return problems.terms.n_columns <= problems.n - 2 and updates.has_full_rank(problems.factor)


class FastModels(Models):
    def __init__(self, problems: Problems, start: Mask) -> None:
        terms, count, height = problems.terms, len(problems), problems.factor.shape[2]
        self._factor, self._terms = problems.factor, terms
        self._most = min(problems.n - 2, terms.n_columns, height)
        self._widest = int(terms.widths.max(initial=1))
        self._owner = np.repeat(np.arange(len(terms)), terms.widths)
        self._inside, self._counted = np.empty((count, len(terms))), np.zeros(count, np.int64)
        self.active = np.zeros((count, len(terms)), bool)
        self.columns = np.zeros(count, np.int64)
        self.rss = problems.tss.copy()
        self._state = updates.State(
            basis=np.empty((count, 0, height)),
            inverse=np.empty((count, 0, 0)),
            z=np.empty((count, 0)),
            order=np.empty((count, 0), np.int64),
            residual=problems.factor[:, -1].copy(),
            size=self.columns,
            active=self.active,
            rss=self.rss,
            floor=EXACT_FIT * problems.tss,
        )
        if start.any():
            start = np.broadcast_to(start, self.active.shape)
            self._add(np.where(start, np.arange(len(terms)), -1), int((start @ terms.widths).max()))

    def add(self, term: Ints) -> None:
        self._add(term[:, None], self._widest)

    def drop(self, terms: Mask) -> None:
        before = self.columns.copy()
        updates.drop_terms(self._state, self._owner, np.ascontiguousarray(terms))
        self._counted[self.columns < before] = 0  # their bases have turned

    def drop_costs(self) -> Floats:
        costs = np.full(self.active.shape, np.inf)
        updates.drop_costs(self._state, self._owner, self._terms.widths, costs)
        return costs

    def add_gains(self) -> Floats:
        self._make_room(self._widest)
        gains = np.full(self.active.shape, -np.inf)
        starts = self._terms.starts
        updates.add_gains(self._state, self._factor, starts, self._most, self._inside, self._counted, gains)
        return gains

    def coefficients(self) -> tuple[Floats, Floats]:
        """The slopes, and the diagonal of the inverse Gram matrix. Both are zero for columns left out."""
        slopes, variances = np.zeros((2, len(self.rss), self._terms.n_columns))
        updates.coefficients(self._state, slopes, variances)
        return slopes, variances

    def _add(self, wanted: Ints, new_columns: int) -> None:
        self._make_room(new_columns)
        updates.add_terms(
            self._state, self._factor, self._terms.starts, self._most, np.ascontiguousarray(wanted)
        )

    def _make_room(self, new_columns: int) -> None:
        """Most models stay far smaller than the full one, so their arrays grow on demand."""
        old = self._state
        count, had, height = old.basis.shape
        needed = min(int(self.columns.max()) + new_columns, self._most)
        if needed <= had:
            return
        room = min(max(needed, 2 * had, 12), self._most)
        self._state = new = old._replace(
            basis=np.empty((count, room, height)),
            inverse=np.empty((count, room, room)),
            z=np.empty((count, room)),
            order=np.empty((count, room), np.int64),
        )
        new.basis[:, :had], new.inverse[:, :had, :had] = old.basis, old.inverse
        new.z[:, :had], new.order[:, :had] = old.z, old.order
