"""The score S of a choice of terms and row labels, and the local search that raises it.

Label 0 marks an outlier, and 1..K a model. Each model has weights w ~ N(0, I/α) and noise precision β,
both precisions at their most evident values. With λ = α/β, G = XᵀX and Q = RSS + λwᵀw on its own n rows,

    ln E = ½[n ln(β/2π) − βQ + d ln λ − ln|G + λI|].

S adds up the models' ln E, the outliers' log densities and the log priors of the terms and of the labels.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from regsel.core.arrays import Floats, Ints, Mask
from regsel.core.compiling import cached_kernel

_kernel = cached_kernel(fastmath={"reassoc", "contract"})
_helper = njit(error_model="numpy", fastmath={"reassoc", "contract"}, no_cpython_wrapper=True)  # type: ignore[call-overload]

_LEAST_GAIN = 1e-7
_LEAST_PIVOT = 1e-12  # a column is redundant when the others leave less than this share of its square
_BLOCK = 512  # rows at a time, which stay in cache
_ROUNDS = 50


class Task(NamedTuple):
    """Standardised data, and the rules that a fit obeys."""

    data: Floats  # (columns + 2, n): the intercept, the features, y
    stray: Floats  # (n,): each row's log density as an outlier
    home: Ints  # (n,): the only model that the row may join, or 0 for any
    starts: Ints  # as in Terms, but counting the intercept
    forced: Mask
    parents: Ints
    max_size: int
    min_rows: int  # of a model
    max_precision: float


@_kernel
def polish(task: Task, active: Mask, labels: Ints, models: int) -> float:
    """Alternately move terms and rows, in place, while S rises. Returns S: −∞ if the rules are broken."""
    score, moves = -np.inf, 0
    while moves < _ROUNDS:
        grams, before = _grams(task.data, np.arange(len(task.data)), labels, models), score
        score = _climb(task, grams, _counts(labels, models), active) + _label_score(task, labels, models)
        if score == -np.inf:
            break
        # Judging the terms takes every column, so while they stand still the rows move several times.
        climbed = score
        for _ in range(1 if score > before + _LEAST_GAIN else 8):
            before, score, moves = score, _move_rows(task, active, labels, models, score), moves + 1
            if score == before:
                break
        if score == climbed:
            break
    return score


@_kernel
def describe(task: Task, active: Mask, labels: Ints, models: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Each model's weights, the root R of their covariance RᵀR, its β, and the log of share × density of
    each row under each label, shaped (K + 1, n). A row is left out of its own model's prediction.
    """
    columns = _columns(task, active)
    d, n = len(columns) - 1, len(labels)
    grams, counts = _grams(task.data, columns, labels, models), _counts(labels, models)
    weights, roots, precisions = np.empty((models, d)), np.zeros((models, d, d)), np.empty(models)
    joint = np.empty((models + 1, n))
    stray_share = (counts[0] + 1) / (n + 10)
    for i in range(n):
        joint[0, i] = math.log(stray_share) + task.stray[i]
    for c in range(models):
        root, size = roots[c], counts[c + 1]
        beta = _evidence(grams[c], np.arange(d + 1), size, task.max_precision, weights[c], root)[1]
        precisions[c] = beta
        residual, leverage, part = task.data[-1].copy(), np.zeros(n), np.zeros(n)
        for a in range(d):
            _add(residual, -weights[c, a], task.data[columns[a]])
            for b in range(a + 1):
                _add(part, root[a, b], task.data[columns[b]])
                root[a, b] /= math.sqrt(beta)
            for i in range(n):
                leverage[i] += part[i] ** 2
                part[i] = 0.0
        share = math.log((1 - stray_share) * (size + 1) / (n - counts[0] + models))
        for i in range(n):
            own = labels[i] == c + 1
            spread = 1 / max(1 - leverage[i], 1e-12) if own else 1 + leverage[i]
            square = beta * residual[i] ** 2 * (spread if own else 1 / spread)
            joint[c + 1, i] = share + 0.5 * (math.log(beta / (2 * math.pi * spread)) - square)
    return weights, roots, precisions, joint


@_kernel
def neighbour_gains(task: Task, active: Mask, labels: Ints, models: int) -> Floats:
    """The change in S: row 0 from toggling each term, and row 1 + j from swapping it for active term j."""
    grams = _grams(task.data, np.arange(len(task.data)), labels, models)
    counts, ridges = _counts(labels, models), np.empty(models)
    _term_score(task, grams, counts, active, ridges)
    gains, chosen = np.zeros((1 + _count(active), len(active))), active.copy()
    _toggle_gains(task, grams, counts, chosen, ridges, gains[0])
    row = 0
    for j in range(len(active)):
        if active[j]:
            row += 1
            chosen[j] = False
            for t in range(len(active)):
                gains[row, t] = -np.inf if active[t] else gains[0, j]
            _toggle_gains(task, grams, counts, chosen, ridges, gains[row])
            chosen[j] = True
    return gains


@_helper
def _climb(task: Task, grams: Floats, counts: Ints, active: Mask) -> float:
    """Add or drop the most promising term while that raises the terms' part of S, which is returned."""
    ridges, trial_ridges = np.empty(len(grams)), np.empty(len(grams))
    score = _term_score(task, grams, counts, active, ridges)
    before = -np.inf
    while score > before and len(active):
        before, gains = score, np.zeros(len(active))
        _toggle_gains(task, grams, counts, active, ridges, gains)
        while score == before:
            best = 0
            for t in range(len(gains)):
                best = t if gains[t] > gains[best] + _LEAST_GAIN else best
            if not gains[best] > -1:  # they are approximate
                break
            active[best], gains[best] = not active[best], -np.inf
            trial = _term_score(task, grams, counts, active, trial_ridges)
            if trial > score + _LEAST_GAIN:
                score, ridges, trial_ridges = trial, trial_ridges, ridges
            else:
                active[best] = not active[best]
    return score


@_helper
def _move_rows(task: Task, active: Mask, labels: Ints, models: int, score: float) -> float:
    """Give rows their most probable labels, or else only the keener half of them, and so on, to raise S."""
    joint = describe(task, active, labels, models)[3]
    wanted, gains = labels.copy(), np.zeros(len(labels))
    for i in range(len(labels)):
        for c in range(models + 1):
            gain = joint[c, i] - joint[labels[i], i]
            if gain > gains[i] and (c == 0 or task.home[i] == 0 or task.home[i] == c):
                wanted[i], gains[i] = c, gain
    columns, trial, ridges = _columns(task, active), labels.copy(), np.empty(models)
    bar = 0.0
    while True:
        moved, total = 0, 0.0
        for i in range(len(labels)):
            trial[i] = wanted[i] if gains[i] > bar else labels[i]
            if gains[i] > bar:
                moved, total = moved + 1, total + gains[i]
        if not moved:
            return score
        grams = _grams(task.data, columns, trial, models)
        raised = _model_score(task, grams, _counts(trial, models), np.arange(len(columns)), ridges)
        raised += _size_prior(task, _count(active)) + _label_score(task, trial, models)
        if raised > score + _LEAST_GAIN:
            for i in range(len(labels)):
                labels[i] = trial[i]
            return raised
        bar = total / moved * (1 + 1e-9)


@_helper
def _toggle_gains(task: Task, grams: Floats, counts: Ints, active: Mask, ridges: Floats, out: Floats) -> None:
    """Add to `out` the change in S from toggling each term. With λ held, an addition extends the factor."""
    base, size, widest = _columns(task, active), _count(active), 0
    d = len(base) - 1
    priors = _size_prior(task, size - 1), _size_prior(task, size), _size_prior(task, size + 1)
    for t in range(len(active)):
        widest = max(widest, task.starts[t + 1] - task.starts[t])
        barred = task.forced[t] or (not active[t] and size >= task.max_size)
        out[t] += -np.inf if barred else priors[0 if active[t] else 2] - priors[1]
        for parent in task.parents[t]:
            if parent >= 0 and (active[t] or not active[parent]):
                out[parent if active[t] else t] = -np.inf
    columns, factor = np.empty(d + widest + 1, np.int64), np.empty((d + widest + 1, d + widest + 1))
    for c in range(len(grams)):
        n, ridge, now = counts[c + 1], min(ridges[c], 1.0), 0.0
        shared = 0  # the leading rows of `factor` that still belong to `base`
        for t in range(-1, len(active)):
            if t >= 0 and out[t] == -np.inf:
                continue
            low, high = (task.starts[t], task.starts[t + 1]) if t >= 0 else (0, 0)
            count, same = 0, d
            for a in range(d):
                if low <= base[a] < high:
                    same = min(same, a)
                else:
                    columns[count], count = base[a], count + 1
            if count == d:
                for column in range(low, high):
                    columns[count], count = column, count + 1
            columns[count] = base[d]
            if 2 * count > n:
                out[t] = -np.inf
                continue
            log_det = _cholesky(grams[c], columns[: count + 1], ridge, factor, min(shared, same))
            shared, square = same, factor[count, count] ** 2
            beta = min((n - count) / square, task.max_precision)
            value = 0.5 * ((n - count) * math.log(beta) - beta * square - log_det)
            if t < 0:
                now, log_alpha = value, math.log(min(ridges[c] * beta, 1.0))
            else:
                out[t] += value - now + 0.5 * (count - d) * log_alpha


@_helper
def _term_score(task: Task, grams: Floats, counts: Ints, active: Mask, ridges: Floats) -> float:
    return _model_score(task, grams, counts, _columns(task, active), ridges) + _size_prior(
        task, _count(active)
    )


@_helper
def _model_score(task: Task, grams: Floats, counts: Ints, columns: Ints, ridges: Floats) -> float:
    """The sum of ln E, or −∞ if a model has too few rows or a column is redundant. Sets each model's λ."""
    d, total = len(columns) - 1, 0.0
    weights, root, pooled = np.empty(d), np.empty((d, d)), np.zeros((d, d))
    for c in range(len(grams)):
        if counts[c + 1] < max(2 * d, task.min_rows):
            return -np.inf
        evidence, _, ridges[c] = _evidence(
            grams[c], columns, counts[c + 1], task.max_precision, weights, root
        )
        total += evidence
        for a in range(d):
            for b in range(a + 1):
                pooled[a, b] += grams[c, columns[a], columns[b]]
    _cholesky(pooled, np.arange(d), 0.0, root, d - d)
    for a in range(d):
        if root[a, a] ** 2 <= _LEAST_PIVOT * pooled[a, a] + 1e-90:
            return -np.inf
    return total


@_helper
def _evidence(
    gram: Floats, columns: Ints, n: int, max_precision: float, weights: Floats, root: Floats
) -> tuple[float, float, float]:
    """ln E, β and λ, by MacKay's updates with α ≤ 1. Sets the weights, and root to the inverse factor."""
    d = len(columns) - 1
    factor, wanted = np.empty((d + 1, d + 1)), 1e-6
    for _ in range(50):
        ridge, trace, length = wanted, 0.0, 0.0
        log_det = _cholesky(gram, columns, ridge, factor, d - d)
        for b in range(d):
            weights[b] = 0.0
            for a in range(b, d):
                value = 1.0 if a == b else 0.0
                for j in range(b, a):
                    value -= factor[a, j] * root[j, b]
                root[a, b] = value / factor[a, a]
                trace += root[a, b] ** 2
                weights[b] += root[a, b] * factor[d, a]
            length += weights[b] ** 2
        square, determined = factor[d, d] ** 2, max(d - ridge * trace, 1e-9)
        beta = min((n - determined) / max(square - ridge * length, 1e-100), max_precision)
        wanted = determined / max(length, determined) / beta
        if abs(wanted - ridge) < 1e-4 * ridge:
            break
    return (
        0.5 * (n * math.log(beta / (2 * math.pi)) - beta * square + d * math.log(ridge) - log_det),
        beta,
        ridge,
    )


@_helper
def _cholesky(gram: Floats, columns: Ints, ridge: float, factor: Floats, first: int) -> float:
    """Factor the columns' Gram matrix from row `first` on. The last column is y: it gets no ridge, and no
    part in the log determinant that is returned.
    """
    last, log_det, product = len(columns) - 1, 0.0, 1.0
    for a in range(first, last + 1):
        for b in range(a + 1):
            value = gram[columns[a], columns[b]]
            for j in range(b):
                value -= factor[a, j] * factor[b, j]
            if b < a:
                factor[a, b] = value / factor[b, b]
            else:
                factor[a, a] = math.sqrt(max(value, 1e-100) + (ridge if a < last else 0.0))
    for a in range(last):
        product *= factor[a, a]
        if not 1e-100 < product < 1e100:
            log_det, product = log_det + math.log(product), 1.0
    return 2 * (log_det + math.log(product))


@_helper
def _grams(data: Floats, columns: Ints, labels: Ints, models: int) -> Floats:
    """Each model's cross-products. Never downdated: removing a gross outlier would cancel every digit."""
    width = len(columns)
    grams, rows = np.zeros((models, width, width)), np.empty(_BLOCK, np.int64)
    for c in range(models):
        count = 0
        for i in range(len(labels)):
            rows[count] = i
            count += labels[i] == c + 1
            if count == _BLOCK or (count and i == len(labels) - 1):
                block = np.empty((width, count))
                for a in range(width):
                    source = data[columns[a]]
                    for j in range(count):
                        block[a, j] = source[rows[j]]
                product, count = np.dot(block, block.T), 0
                for a in range(width):
                    _add(grams[c, a], 1.0, product[a])
    return grams


@_helper
def _label_score(task: Task, labels: Ints, models: int) -> float:
    """The outliers' densities, under a Beta(1, 9) prior on their share and a flat one on the models'."""
    counts, n = _counts(labels, models), len(labels)
    q = counts[0]
    total = math.log(9.0) + math.lgamma(q + 1.0) + math.lgamma(n - q + 9.0) - math.lgamma(n + 10.0)
    total += math.lgamma(models + 1.0) + math.lgamma(models + 0.0) - math.lgamma(n - q + models + 0.0)
    for c in range(models):
        total += math.lgamma(counts[c + 1] + 1.0)
    for i in range(n):
        total += task.stray[i] if labels[i] == 0 else 0.0
    return total if 2 * q <= n else -np.inf


@_helper
def _size_prior(task: Task, size: int) -> float:
    """Every number of free terms is equally probable, and so is every set of that size."""
    m, k = len(task.forced) - _count(task.forced), size - _count(task.forced)
    return math.lgamma(k + 1.0) + math.lgamma(m - k + 1.0) - math.lgamma(m + 2.0) if 0 <= k <= m else -1e300


@_helper
def _columns(task: Task, active: Mask) -> Ints:
    """The rows of `data` in use: the intercept, the active terms' columns and y."""
    columns, count = np.zeros(len(task.data), np.int64), 1
    for t in range(len(active)):
        if active[t]:
            for column in range(task.starts[t], task.starts[t + 1]):
                columns[count], count = column, count + 1
    columns[count] = len(task.data) - 1
    return columns[: count + 1]


@_helper
def _counts(labels: Ints, models: int) -> Ints:
    counts = np.zeros(models + 1, np.int64)
    for label in labels:
        counts[label] += 1
    return counts


@_helper
def _count(mask: Mask) -> int:
    total = 0
    for flag in mask:
        total += flag
    return total


@_helper
def _add(target: Floats, scale: float, values: Floats) -> None:
    for i in range(len(target)):
        target[i] += scale * values[i]
