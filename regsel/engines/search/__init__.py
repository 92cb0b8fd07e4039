"""Exact subset search. docs/search.md gives the method; `boxes` and `tree` hold its two levels."""

import numpy as np

from regsel.engines.base import Criterion, Effort, Found
from regsel.engines.problem import Problems
from regsel.engines.search.schedule import Search

__all__ = ["best_of_each_size", "best_subsets"]


def best_subsets(problems: Problems, criterion: Criterion, effort: Effort, count: int = 1) -> Found:
    """The `count` best of the full-rank, unsaturated models that the terms allow, best first."""
    return Search(problems, criterion, effort, places=count, by_size=False).run()


def best_of_each_size(problems: Problems, effort: Effort) -> Found:
    """Of the same models, the one with the least RSS for each number of terms from 0 to m."""
    sizes = problems.terms.n_columns + 1
    rss = Criterion(np.ones(sizes), np.zeros((len(problems), sizes)))
    return Search(problems, rss, effort, places=len(problems.terms) + 1, by_size=True).run()
