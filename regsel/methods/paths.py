"""A path: for each problem of a batch, a sequence of fits from the simplest to the richest."""

from dataclasses import dataclass

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.batch import Batch
from regsel.core.terms import Terms


@dataclass(frozen=True, eq=False)
class Path:
    """Of thousands of columns a path uses few, so it holds the slopes of those alone."""

    columns: Ints  # (problems, used): distinct, and including every column that any step uses
    slopes: Floats  # (problems, steps, used)
    grid: Floats  # (problems, steps): each step's penalty or size

    def selected(self, terms: Terms) -> Mask:
        """(problems, steps, m): the terms of each fit."""
        used = np.zeros((*self.grid.shape, terms.n_columns), bool)
        np.put_along_axis(used, self.columns[:, None], self.slopes != 0, axis=2)
        return terms.holding(used) | terms.forced

    def slopes_at(self, step: Ints, terms: Terms) -> Floats:
        """(problems, columns): the slopes at one step of each problem."""
        slopes = np.zeros((len(step), terms.n_columns))
        np.put_along_axis(slopes, self.columns, self.slopes[np.arange(len(step)), step], axis=1)
        return slopes

    def rss(self, batch: Batch) -> Floats:
        """(problems, steps): each fit's RSS on these rows, with the intercept that suits them best."""
        coordinates = batch.coordinates
        residuals = self.slopes @ coordinates[np.arange(len(batch))[:, None], self.columns]
        residuals -= coordinates[:, -1:]
        return np.einsum("ijk,ijk->ij", residuals, residuals)

    def prediction_errors(self, fitted_on: Batch, new: Batch) -> Floats:
        """(problems, steps): each fit's weighted sum of squared errors on new rows."""
        errors = self.rss(new)
        if new.terms.intercept:
            moved = new.means - fitted_on.means
            predicted = self.slopes @ np.take_along_axis(moved, self.columns, axis=1)[:, :, None]
            errors += new.total_weight[:, None] * (moved[:, -1:] - predicted[:, :, 0]) ** 2
        return errors
