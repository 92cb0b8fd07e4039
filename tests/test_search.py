"""The exact search, against a brute force that shares no code with it."""

import itertools
import json
import math
import signal
import subprocess
import sys

import numpy as np
import pytest

from regsel.engines.base import Criterion, Effort
from regsel.engines.problem import Problems, Rows, Terms, factorise
from regsel.engines.search import best_of_each_size, best_subsets

CRITERIA = ["AIC", "BIC", "AICc", "EBIC", "MR2", "Cp", "jagged"]


def batch(data, terms=None):
    data = data.reshape(-1, *data.shape[-2:])
    terms = Terms.plain(data.shape[2] - 1) if terms is None else terms
    return Problems(factorise(data), data.shape[1], terms, lambda i: Rows(data[i, :, :-1], data[i, :, -1]))


def criterion(name, problems):
    n, columns = problems.n, problems.terms.n_columns
    p = np.arange(columns + 1)
    shift = np.zeros((len(problems), columns + 1))
    if name == "Cp":
        return Criterion(np.ones(columns + 1), shift + 2 * p * problems.tss[:, None] / (20 * n))
    choices = np.array([math.log(math.comb(columns, k)) for k in p])
    with np.errstate(divide="ignore", over="ignore"):
        penalty = {
            "AIC": 2 * p,
            "BIC": np.log(n) * p,
            "AICc": 2 * (p + 2) * n / np.maximum(n - p - 3, 0),
            "EBIC": np.log(n) * p + 2 * choices,
            "MR2": -n * np.log(np.maximum(n - p - 1, 0)),
            "jagged": np.where(p % 3 == 1, np.inf, 2 * p + 5 * np.sin(p)),
        }[name]
        return Criterion(np.exp(penalty / n), shift)


def every_model(data, terms):
    """(terms, columns, RSS) of each eligible model."""
    centred = data - data[0]
    centred = centred - centred.mean(axis=0)
    X, y = centred[:, :-1], centred[:, -1]
    X = X / np.maximum(np.linalg.norm(X, axis=0), 1e-300)
    models = []
    for size in range(terms.max_size + 1):
        for chosen in itertools.combinations(range(len(terms)), size):
            needed = {*np.flatnonzero(terms.forced), *terms.parents[list(chosen)].ravel()} - {-1}
            columns = [j for t in chosen for j in range(terms.starts[t], terms.starts[t + 1])]
            if not needed <= set(chosen) or len(columns) > len(y) - 2:
                continue
            diagonal = np.linalg.qr(np.column_stack([X[:, columns], y]), mode="r").diagonal()
            if (abs(diagonal[:-1]) > 1e-10).all():
                models.append((chosen, len(columns), max(diagonal[-1] ** 2, 1e-22 * (y @ y))))
    return models


def ranked(models, scores, count):
    left = [(score, model) for score, model in zip(scores, models, strict=True) if np.isfinite(score)]
    best = []
    while left and len(best) < count:
        least = min(score for score, _ in left)
        tied = [pair for pair in left if pair[0] <= least * (1 + 1e-10)]
        winner = min(tied, key=lambda pair: (pair[1][1], pair[1][0]))
        left.remove(winner)
        best.append(winner[1])
    return best


def assert_holds(found, expected, rtol):
    assert found.proven.all()
    for selected, rss, model in itertools.zip_longest(found.selected[0], found.rss[0], expected):
        if model is None:
            assert rss == np.inf
        else:
            assert tuple(np.flatnonzero(selected)) == model[0]
            assert rss == pytest.approx(model[2], rel=rtol, abs=0)


def check(data, terms=None, rtol=1e-7):
    problems = batch(data, terms)
    models = every_model(data, problems.terms)
    for name in CRITERIA:
        rule = criterion(name, problems)
        with np.errstate(invalid="ignore"):
            scores = [rss * rule.scale[p] + rule.shift[0, p] for _, p, rss in models]
        for count in (1, 4):
            assert_holds(best_subsets(problems, rule, Effort(), count), ranked(models, scores, count), rtol)
    expected = []
    for size in range(len(problems.terms) + 1):
        same = [model for model in models if len(model[0]) == size]
        expected += ranked(same, [model[2] for model in same], 1) or [None]
    assert_holds(best_of_each_size(problems, Effort()), expected, rtol)


def draw(rng, n, m):
    """Correlated columns, with effects of all sizes."""
    X = rng.standard_normal((n, m)) @ (np.eye(m) + rng.choice([0, 0.2, 1]) * rng.standard_normal((m, m)))
    slopes = rng.standard_normal(m) * (rng.random(m) < rng.random()) * rng.choice([0.1, 0.4, 2])
    return np.column_stack([X, X @ slopes + rng.standard_normal(n)])


def draw_terms(rng, m):
    widths = rng.choice([1, 1, 2, 4], m) if rng.random() < 0.7 else np.ones(m, int)
    parents = np.array(
        [[rng.integers(t) if t and rng.random() < 0.25 else -1 for _ in "ab"] for t in range(m)]
    )
    forced = rng.random(m) < 0.1
    for t in reversed(range(m)):
        forced[parents[t][parents[t] >= 0]] |= forced[t]
    cap = m if rng.random() < 0.5 else rng.integers(forced.sum(), m + 1)
    return Terms(np.r_[0, np.cumsum(widths)], forced, parents, int(cap))


@pytest.mark.parametrize("seed", range(30))
def test_plain_terms(seed):
    rng = np.random.default_rng([1, seed])
    check(draw(rng, rng.choice([14, 30, 200]), 1 + seed % 11))


@pytest.mark.parametrize("seed", range(60))
def test_factors_parents_forced_terms_and_caps(seed):
    rng = np.random.default_rng([2, seed])
    terms = draw_terms(rng, rng.integers(2, 11))
    check(draw(rng, rng.choice([12, 40, 200]), terms.n_columns), terms)


@pytest.mark.parametrize("seed", range(30))
def test_dependent_and_zero_columns(seed):
    rng = np.random.default_rng([3, seed])
    terms = draw_terms(rng, 9) if seed % 2 else Terms.plain(9)
    data = draw(rng, 40, terms.n_columns)
    a, b, total, twin, zero = rng.permutation(terms.n_columns)[:5]
    data[:, total] = data[:, a] + data[:, b]
    data[:, twin] = -3 * data[:, a] if seed % 3 else data[:, twin]
    data[:, zero] = 7
    check(data, terms)


@pytest.mark.parametrize("seed", range(12))
def test_more_columns_than_rows(seed):
    rng = np.random.default_rng([4, seed])
    m, cap = (20, seed % 4) if seed < 4 else (10, 10)
    plain = Terms.plain(m)
    check(draw(rng, rng.integers(3, 12), m), Terms(plain.starts, plain.forced, plain.parents, cap), 1e-5)


@pytest.mark.parametrize("seed", range(24))
def test_near_collinear_columns_and_wild_scales(seed):
    rng = np.random.default_rng([5, seed])
    data = draw(rng, 40, 9)
    for a, b in rng.permutation(9)[:4].reshape(2, 2):
        data[:, a] = data[:, b] + 10.0 ** -(1 + seed % 6) * data[:, a]
    check(data * 10.0 ** rng.integers(-40, 40, 10), rtol=1e-6)


@pytest.mark.parametrize("seed", range(16))
def test_exact_fits(seed):
    rng = np.random.default_rng([6, seed])
    terms = draw_terms(rng, 8) if seed % 2 else Terms.plain(8)
    data = draw(rng, 60, terms.n_columns)
    data[:, -1] = data[:, rng.permutation(terms.n_columns)[: seed % 5]].sum(axis=1)  # constant, at times
    check(data, terms)


def test_ties_go_to_fewer_columns_then_earlier_terms():
    signs = np.array(list(itertools.product([-1.0, 1.0], repeat=8)))
    y = signs @ [1, 0, 2, 1, 0, 1, 2, 0] + 3 * signs.prod(axis=1)
    check(np.column_stack([signs, y]))
