"""One model: its terms, and the rows to set aside."""

import numpy as np

from regsel.core.arrays import Floats, Ints, Mask
from regsel.strijov.evidence.precisions import student_precisions
from regsel.strijov.evidence.score import Task, describe, neighbour_gains, polish
from regsel.strijov.evidence.standardised import Fit, Sample, subset

_START_ROWS = 4000  # more would not make a better start
_START_COLUMNS = 200
_STRONG = 6.0  # the squared t statistic of a term that starts active


def fit_single(sample: Sample, rng: np.random.Generator) -> Fit:
    """Search among the rows that are not far out, so that those cannot mask each other; then on all."""
    rows = starting_rows(sample.near, _START_ROWS, rng)
    fit = extend(sample.task, rows, _search(subset(sample.task, rows)))
    return fit if fit.score > -np.inf else _search(sample.task)


def inclusion_probabilities(task: Task, fit: Fit) -> Floats:
    """Each term's posterior probability, among the models one toggle or one swap of it from the fit."""
    odds = np.exp(np.minimum(neighbour_gains(task, fit.active, fit.labels, fit.models), 50))
    against = odds.sum(axis=0)
    against[fit.active] += odds[1:].sum(axis=1)
    return np.where(fit.active, 1, against) / (1 + against)


def _search(task: Task) -> Fit:
    columns = promising_columns(task, _START_COLUMNS)
    strength, errors = student_precisions(task.data[columns], task.max_precision)
    n = len(errors)
    order = np.argsort(-errors, kind="stable")
    fits = []
    for strays in sorted({0, min(int((errors > 9).sum()), n // 2), n // 4}):
        labels = np.ones(n, np.int64)
        labels[order[:strays]] = 0
        fits.append(polished(task, strong_terms(task, columns, strength, n - strays), labels, 1))
    return max(fits, key=lambda fit: fit.score)


def polished(task: Task, active: Mask, labels: Ints, models: int) -> Fit:
    """The local maximum of S from this start, or from its forced terms if it breaks the rules."""
    for start in (active.copy(), task.forced.copy()):
        moved = labels.copy()
        score = polish(task, start, moved, models)
        if score > -np.inf:
            break
    return Fit(score, start, moved, models)


def starting_rows(eligible: Mask, most: int, rng: np.random.Generator) -> Ints:
    rows = np.flatnonzero(eligible)
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def extend(task: Task, rows: Ints, fit: Fit) -> Fit:
    """A fit to some rows, carried over to all."""
    if len(rows) == len(task.stray) or fit.score == -np.inf:
        return fit
    labels = joint_beyond(task, rows, fit).argmax(axis=0)
    labels[rows] = fit.labels
    return polished(task, fit.active, labels, fit.models)


def joint_beyond(task: Task, rows: Ints, fit: Fit) -> Floats:
    """The log of share × density of all the task's rows under each label, by a fit to some of them."""
    labels = np.zeros(len(task.stray), np.int64)
    labels[rows] = fit.labels
    joint = describe(task, fit.active, labels, fit.models)[3]
    # The other rows were counted among the outliers, which overstates their share.
    strays = np.count_nonzero(fit.labels == 0) + 1
    joint[0] += np.log(strays / (strays + len(labels) - len(rows)))
    return joint


def promising_columns(task: Task, most: int) -> Ints:
    """The rows of `task.data` for a start, which needs two rows a weight: all, or the nearest to y."""
    width, n = task.data.shape
    most = min(most, n // 2)
    if width - 2 <= most:
        return np.arange(width)
    closeness = np.abs(task.data[1:-1] @ np.clip(task.data[-1], -3, 3))
    return np.concatenate([[0], 1 + np.sort(np.argsort(-closeness)[:most]), [width - 1]])


def strong_terms(task: Task, columns: Ints, strength: Floats, rows: int) -> Mask:
    """The forced terms, then the strong ones in order, as far as the rules allow a model of these rows."""
    active = task.forced.copy()
    widths = task.starts[1:] - task.starts[:-1]
    room, places = rows // 2 - 1 - widths @ active, task.max_size - np.count_nonzero(active)
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > _STRONG)]
    for term in (np.searchsorted(task.starts, columns[order], side="right") - 1).tolist():
        orphan = any(parent >= 0 and not active[parent] for parent in task.parents[term].tolist())
        if places > 0 and widths[term] <= room and not active[term] and not orphan:
            active[term], room, places = True, room - widths[term], places - 1
    return active
