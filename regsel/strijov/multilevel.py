"""Several regression models on shared terms, for rows that do not all follow one."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.batch import Rows
from regsel.core.errors import InputError
from regsel.core.numbers import check_between, check_whole
from regsel.core.pool import available_cores
from regsel.data.table import read_table
from regsel.design.design import INTERCEPT, Design, Names, make_design
from regsel.strijov.evidence.posterior import joint_beyond, posterior
from regsel.strijov.evidence.problem import Choice, active_columns, by_size, outlier_density
from regsel.strijov.evidence.single import inclusion_probabilities
from regsel.strijov.evidence.standardised import Standardised, standardise
from regsel.strijov.mixture.distances import jensen_shannon
from regsel.strijov.mixture.gate import fit_gate
from regsel.strijov.mixture.order import SplitTest, choose_models
from regsel.strijov.mixture.search import MOST_MODELS


def multilevel(
    X: Any,
    y: Any,
    models: int | None = None,
    *,
    max_models: int = 4,
    alpha: float = 0.05,
    x: Names = (),
    drop: Names = (),
    keep: Names = (),
    factor: Names = (),
    na: Names = (),
    complete_cases: bool = False,
    seed: int = 1,
    cores: int | None = 1,
) -> "Multilevel":
    """Choose the terms, the outliers and each other row's model.

    `X` is a path, a DataFrame or an array, and `y` a column's name or its values. Without `models`, their
    number is tested at the level `alpha`, up to `max_models`. `cores=None` uses every core.
    """
    check_whole("models", models, 1, MOST_MODELS)
    check_whole("max_models", max_models, 1, MOST_MODELS)
    check_whole("seed", seed, 0)
    check_whole("cores", cores, 1)
    check_between("alpha", alpha, 0.001, 0.5)
    if y is None:
        raise InputError("Give the response y: a column's name, or its values.")
    design = make_design(X, y, x=x, drop=drop, keep=keep, factor=factor, na=na, complete_cases=complete_cases)
    scaled = standardise(Rows(design.X, design.data[:, -1]), design.terms)
    level = None if models else alpha
    fit, tests = choose_models(scaled, models or max_models, level, seed, cores or available_cores())
    if fit.score == -np.inf:
        raise InputError(
            f"The {design.n:,} rows are too few for --models {models or 1}: each model needs two rows for "
            "each of its coefficients. Ask for fewer models, or keep fewer terms."
        )
    return _summarise(
        design, scaled, fit._replace(labels=by_size(fit.labels, fit.models)[fit.labels]), tests, seed
    )


@dataclass(frozen=True, eq=False)
class Multilevel:
    n_models: int
    selected: list[str]
    models: list[dict[str, Any]]  # n, sigma, coefficients, and their posterior covariance; the largest first
    distance: Floats  # (K, K): Jensen-Shannon, from 0 to 1
    tests: list[SplitTest]
    inclusion: dict[str, float]  # each candidate's probability
    labels: list[int | None] = field(repr=False)  # 0 an outlier, 1.. the model, None a row left out
    membership: Floats = field(repr=False)  # (rows, K + 1): of being an outlier, then of each model
    design: Design = field(repr=False)
    _scaled: Standardised = field(repr=False)
    _fit: Choice = field(repr=False)
    _seed: int = field(repr=False)

    def predict(self, new: Any) -> Floats:
        """The expected response of new rows, which have the columns of X."""
        return self.predictions(new)["prediction"]

    def predictions(self, new: Any) -> dict[str, Any]:
        """`prediction`, which is each model's (`by_model`) averaged by their `shares` at that row's features.

        Rows that come with the response also get `membership` and `labels`.
        """
        table = read_table(new)
        chosen = self.design.encode(table, self._fit.active)
        by_model = self._by_model(chosen)
        sizes = np.array([model["n"] for model in self.models])
        shares = np.tile(sizes / sizes.sum(), (len(table), 1))
        if self._gate is not None:
            features = (self.design.encode(table) - self._scaled.centres[:-1]) / self._scaled.scales[:-1]
            # A feature that is missing, and that no model uses, counts as its mean.
            shares = self._gate.predict_proba(np.nan_to_num(features))
        found: dict[str, Any] = {
            "prediction": (by_model * shares).sum(axis=1),
            "by_model": by_model,
            "shares": shares,
        }
        if self.design.response in table.columns:
            membership = self._classify(np.column_stack([chosen, table.numbers(self.design.response)]))
            labels = [None if np.isnan(row[0]) else int(row.argmax()) for row in membership]
            found |= {"membership": membership, "labels": labels}
        return found

    @cached_property
    def fitted(self) -> Floats:
        """(rows used, K): each model's value."""
        return self._by_model(self.design.X[:, self.design.terms.columns(self._fit.active)])

    def _by_model(self, chosen: Floats) -> Floats:
        coefficients = np.array([list(model["coefficients"].values()) for model in self.models])
        return coefficients[:, 0] + chosen @ coefficients[:, 1:].T

    @cached_property
    def _gate(self) -> Any:
        if self.n_models == 1:
            return None
        return fit_gate(
            self._scaled.problem.data[1:-1].T, self._fit.labels, np.random.default_rng(self._seed)
        )

    def _classify(self, values: Floats) -> Floats:
        """The memberships of new rows, given as the active columns and y."""
        problem, _, centres, scales = self._scaled
        used = np.append(active_columns(problem, self._fit.active)[1:], len(problem.data) - 1)
        added = np.ones((len(problem.data), len(values)))
        added[used] = ((values - centres[used - 1]) / scales[used - 1]).T
        stray = np.append(problem.outlier_density, outlier_density(added[-1]))
        problem = problem._replace(data=np.hstack([problem.data, added]), outlier_density=stray)
        return _normalise(joint_beyond(problem, np.arange(self.design.n), self._fit)[:, self.design.n :])


def _summarise(
    design: Design, scaled: Standardised, fit: Choice, tests: list[SplitTest], seed: int
) -> Multilevel:
    found = posterior(scaled.problem, fit)
    used = active_columns(scaled.problem, fit.active)[1:] - 1
    names = [INTERCEPT, *(design.column_names[j] for j in used)]
    to_units = np.diag(scaled.scales[-1] / np.append(1, scaled.scales[used]))
    to_units[0, 1:] = -scaled.centres[used] * to_units.diagonal()[1:]
    coefficients = found.weights @ to_units.T
    coefficients[:, 0] += scaled.centres[-1]
    models = [
        {
            "n": int(np.count_nonzero(fit.labels == c + 1)),
            "sigma": float(scaled.scales[-1] / np.sqrt(found.precisions[c])),
            "coefficients": dict(zip(names, coefficients[c].tolist(), strict=True)),
            "covariance": to_units @ found.covariances[c] @ to_units.T,
        }
        for c in range(fit.models)
    ]
    labels, membership = np.full(design.n_read, None), np.full((design.n_read, fit.models + 1), np.nan)
    labels[design.rows], membership[design.rows] = fit.labels.tolist(), _normalise(found.joint)
    return Multilevel(
        fit.models,
        [name for name, active in zip(design.term_names, fit.active, strict=True) if active],
        models,
        jensen_shannon(found.weights, found.covariances, np.random.default_rng(seed)),
        tests,
        dict(zip(design.term_names, inclusion_probabilities(scaled.problem, fit).tolist(), strict=True)),
        labels.tolist(),
        membership,
        design,
        scaled,
        fit,
        seed,
    )


def _normalise(joint: Floats) -> Floats:
    odds = np.exp(joint - joint.max(axis=0))
    return (odds / odds.sum(axis=0)).T
