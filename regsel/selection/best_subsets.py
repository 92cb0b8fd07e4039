"""Tables of good subsets: the best of each size, and the best few overall."""

from dataclasses import replace
from itertools import compress

import numpy as np

from regsel.core.numbers import check_whole
from regsel.engines.base import Engine, Found
from regsel.engines.choice import make_engine
from regsel.methods.criteria import CRITERIA
from regsel.methods.subsets import SubsetMethod
from regsel.selection.model import Record
from regsel.selection.searcher import Searcher

MAX_BEST = 1000
_SIZES_BUDGET = 5.0  # the middle sizes are far harder to prove than any criterion's optimum


def best_by_size(searcher: Searcher, method: SubsetMethod) -> list[Record]:
    engine, terms = searcher.engine(_SIZES_BUDGET), searcher.design.terms
    # Sizes that the criterion rules out would be a long list of perfect fits.
    largest = max(method.largest(searcher.sample.n, terms), int(terms.forced.sum()))
    capped = searcher.problems.with_terms(replace(terms, max_size=min(terms.max_size, largest)))
    search = make_engine(searcher.engine_name, capped, engine.effort)
    found = searcher.watched("Best of each size", search, lambda engine: engine.best_of_each_size())
    if not found.proven[0]:
        searcher.warn_unproven("Best of each size", engine)
    return _records(searcher, engine, found, method)


def best_overall(searcher: Searcher, method: SubsetMethod, count: int) -> list[Record]:
    check_whole("best", count, 1, MAX_BEST)
    engine, what = searcher.engine(), f"Best {count} by {method.name}"
    found = searcher.watched(what, engine, lambda engine: engine.best_subsets(method.scoring(engine), count))
    if not found.proven[0]:
        searcher.warn_unproven(what, engine)
    return _records(searcher, engine, found, method)


def _records(searcher: Searcher, engine: Engine, found: Found, method: SubsetMethod) -> list[Record]:
    terms, names = searcher.design.terms, searcher.design.term_names
    filled = np.isfinite(found.rss[0])
    selected, rss = found.selected[0, filled], found.rss[0, filled]
    columns = selected @ terms.widths
    criteria = {key: CRITERIA[key.lower()] for key in ["adjr2", "Cp", "AIC", "BIC"]}
    if criteria["Cp"].obstacle(searcher.sample.n, terms):
        del criteria["Cp"]
    criteria[criterion_key(method)] = method.criterion
    values = {"rss": rss, "r2": 1 - rss / engine.batch.tss[0]}
    values |= {
        key: criterion.value(engine, rss[None], columns[None])[0] for key, criterion in criteria.items()
    }
    return [
        {
            "size": int(mask.sum()),
            "selected": list(compress(names, mask)),
            **{key: float(column[i]) for key, column in values.items()},
            "proven": bool(found.proven[0]),
        }
        for i, mask in enumerate(selected)
    ]


def criterion_key(method: SubsetMethod) -> str:
    """Where the records hold this method's criterion."""
    return method.criterion.name
