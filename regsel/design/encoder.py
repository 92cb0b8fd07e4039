"""New rows to a design's columns, read and encoded as the training rows were."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from regsel.core.arrays import Floats, Mask
from regsel.core.errors import InputError
from regsel.data.options import ReadOptions
from regsel.data.table import Source, Table, read_source
from regsel.design.expansion import Term
from regsel.design.levels import level_codes
from regsel.design.variables import measurements


@dataclass(frozen=True, eq=False)
class Encoder:
    """All that was learnt about reading and encoding a table. It holds none of the table's rows."""

    terms: Sequence[Term]  # each with the definitions of its columns
    levels: Mapping[str, tuple[str, ...]]  # of each factor
    reading: ReadOptions
    width: int  # the table's number of columns, which a bare array must match
    gap_levels: frozenset[str] = frozenset()  # the factors whose gaps are a level

    def read(self, new: Source) -> Table:
        """New rows as a table. They are given as the training data were, or are a single row."""
        if isinstance(new, np.ndarray | list):  # columns known only by their place
            table = read_source(np.atleast_2d(new) if self.width > 1 else new, self.reading)
            if len(table.columns) != self.width:
                raise InputError(
                    f"The new rows have {len(table.columns)} columns, but the data had {self.width}."
                )
            return table
        return read_source(_as_columns(new), self.reading)

    def encode(self, new: Source, selected: Mask | None = None) -> Floats:
        """The columns of the `selected` terms, or of all, for each new row; NaN where a value is missing.

        `new` is whatever `read` takes or returns. It needs only the variables of those terms.
        """
        table = self.read(new)
        terms = self.terms if selected is None else list(compress(self.terms, selected))
        names = dict.fromkeys(name for term in terms for name in term.variables)
        values = {name: self._values(table, name) for name in names}
        columns = [column.compute(values) for term in terms for column in term.columns]
        return np.array(columns).reshape(len(columns), len(table)).T

    def _values(self, table: Table, variable: str) -> Floats:
        name = table.find(variable)
        if variable in self.levels:
            levels = self.levels[variable]
            return level_codes(table, name, table.columns[name], levels, variable in self.gap_levels)
        return measurements(table, name)


def _as_columns(new: Source) -> Source:
    """A single row is a dict of values, or a pandas Series that is indexed by the columns' names."""
    if isinstance(new, dict):
        is_row = all(np.ndim(value) == 0 for value in new.values())
    else:
        is_row = hasattr(new, "to_frame") and all(isinstance(key, str) for key in getattr(new, "index", [0]))
    return {name: [value] for name, value in dict(new).items()} if is_row else new  # type: ignore[arg-type]
