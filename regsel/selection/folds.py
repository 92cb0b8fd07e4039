"""The folds of `select`'s cross-validation."""

import heapq

import numpy as np

from regsel.core.arrays import Ints
from regsel.core.errors import InputError, option
from regsel.core.numbers import check_whole
from regsel.design.design import LEAST_ROWS

MAX_FOLDS = 1000


def make_folds(count: int | None, n: int, groups: Ints | None, seed: int) -> Ints | None:
    """Each row's fold, at random, with a group's rows together. None if no `count` was asked for."""
    if count is None:
        if groups is not None:
            raise InputError(f"{option('groups')} only shapes the folds. Give {option('cv', 10)} too.")
        return None
    check_whole("cv", count, 2, MAX_FOLDS)
    rng = np.random.default_rng([seed, 2])
    units = n if groups is None else len(np.unique(groups))
    if count > units:
        kind = "rows" if groups is None else "groups"
        advice = f"Give {option('cv', units)} or fewer" if units > 1 else "It needs two"
        raise InputError(f"{option('cv', count)} has more folds than there are {kind}. {advice}.")
    folds = rng.permutation(n) % count if groups is None else _by_group(count, groups, rng)
    if n - np.bincount(folds).max() < LEAST_ROWS:
        raise InputError(f"{option('cv', count)} leaves under {LEAST_ROWS} of the {n} rows to select on.")
    return folds


def _by_group(count: int, groups: Ints, rng: np.random.Generator) -> Ints:
    """Each group in turn, the largest first, joins the fold that has the fewest rows."""
    sizes = np.bincount(groups)
    order = rng.permutation(np.flatnonzero(sizes))
    fold_of, filled = np.zeros(len(sizes), np.int64), [(0, fold) for fold in range(count)]
    for group in order[np.argsort(-sizes[order], kind="stable")].tolist():
        rows, fold = filled[0]
        fold_of[group] = fold
        heapq.heapreplace(filled, (rows + int(sizes[group]), fold))
    return fold_of[groups]
