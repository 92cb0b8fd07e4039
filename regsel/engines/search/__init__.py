"""Exact subset search. docs/search.md gives the method; `boxes` and `tree` hold its two levels."""

import numpy as np

from regsel.core.batch import Batch
from regsel.engines.base import Effort, Found, Scoring
from regsel.engines.search.rounds import BatchSearch

__all__ = ["best_of_each_size", "best_subsets"]


def best_subsets(batch: Batch, scoring: Scoring, effort: Effort, count: int = 1) -> Found:
    """The `count` best of the full-rank, unsaturated models that the terms allow, best first."""
    return BatchSearch(batch, scoring, effort, places=count, by_size=False).run()


def best_of_each_size(batch: Batch, effort: Effort) -> Found:
    """Of the same models, the one with the least RSS for each number of terms from 0 to m."""
    sizes = batch.terms.n_columns + 1
    rss = Scoring(np.ones(sizes), np.zeros((len(batch), sizes)))
    return BatchSearch(batch, rss, effort, places=len(batch.terms) + 1, by_size=True).run()
