"""What `multilevel` returns, and how it predicts."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from regsel.core.arrays import Floats
from regsel.core.record import Record
from regsel.data.table import Source, Table
from regsel.design.design import INTERCEPT, Design
from regsel.strijov.evidence.posterior import Posterior, joint_beyond, posterior
from regsel.strijov.evidence.problem import Choice, active_columns, outlier_density
from regsel.strijov.evidence.single import inclusion_probabilities
from regsel.strijov.evidence.standardised import Standardised
from regsel.strijov.mixture.distances import jensen_shannon
from regsel.strijov.mixture.gate import Gate, fit_gate
from regsel.strijov.mixture.order import SplitTest


class Submodel(Record):
    """One of `multilevel`'s models, in the data's units. Fields also read as keys.

    Attributes:
        n: The number of rows that follow it.
        sigma: The standard deviation of its noise.
        coefficients: The posterior means by name: "const", then the selected terms' columns.
        covariance: Their posterior covariance, in that order. It takes the terms and labels as known.
    """

    n: int
    sigma: float
    coefficients: dict[str, float]
    covariance: Floats


class MultilevelPredictions(Record):
    """What K models say of new rows, with NaN where a needed value is missing. Fields also read as keys.

    Attributes:
        id: Each row's name, if `multilevel` was given `id`.
        prediction: Each row's expected response: `by_model`, averaged by `shares`.
        by_model: (rows, K): each model's value.
        shares: (rows, K): each model's probability, given the row's features.
        membership: As in `Multilevel`, if the rows came with their response.
        labels: Likewise.
    """

    id: list[object] | None = None
    prediction: Floats
    by_model: Floats
    shares: Floats
    membership: Floats | None = None
    labels: list[int | None] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Multilevel:
    """The result of `regsel.multilevel`: K models on shared terms, and the rows that follow each.

    Attributes:
        n_models: K.
        selected: The terms that the models share.
        models: A `Submodel` for each model, the largest first.
        distance: (K, K): the Jensen-Shannon distances between the models' posteriors, from 0 to 1.
        tests: A `SplitTest` for each further model that was tried; none if their number was given.
        inclusion: Each candidate term's probability of belonging in the models.
        labels: For each data row: 0 an outlier, 1 to K its model, None if left out for missing values.
        membership: (rows, K + 1): each data row's probability of being an outlier, then of each model.
        design: The rows used and the candidate terms, as they were encoded.
    """

    n_models: int
    selected: list[str]
    models: list[Submodel]
    distance: Floats
    tests: list[SplitTest]
    inclusion: dict[str, float]
    labels: list[int | None] = field(repr=False)
    membership: Floats = field(repr=False)
    design: Design = field(repr=False)
    _scaled: Standardised = field(repr=False)
    _fit: Choice = field(repr=False)
    _seed: int = field(repr=False)

    def predict(self, new: Source) -> Floats:
        """The expected response of each new row.

        Args:
            new: A path, a data frame or an array with the data's columns. It is read as the data were.
        """
        return self.predictions(new).prediction

    def predictions(self, new: Source) -> MultilevelPredictions:
        """Like `predict`, with each model's value and share, and labels if the rows have the response."""
        table = self.design.encoder.read(new)
        chosen = self.design.encoder.encode(table, self._fit.active)
        by_model, shares = self._by_model(chosen), self._shares(table)
        found = MultilevelPredictions(
            **self.design.encoder.ids(table),
            prediction=(by_model * shares).sum(axis=1),
            by_model=by_model,
            shares=shares,
        )
        if (response := self.design.encoder.response_values(table)) is None:
            return found
        membership = self._classify(np.column_stack([chosen, response]))
        labels = [None if np.isnan(row[0]) else int(row.argmax()) for row in membership]
        return MultilevelPredictions(**found, membership=membership, labels=labels)

    @cached_property
    def fitted(self) -> Floats:
        """(rows used, K): each model's value."""
        return self._by_model(self.design.X[:, self.design.terms.columns(self._fit.active)])

    def _by_model(self, chosen: Floats) -> Floats:
        coefficients = np.array([list(model.coefficients.values()) for model in self.models])
        return coefficients[:, 0] + chosen @ coefficients[:, 1:].T

    def _shares(self, table: Table) -> Floats:
        if self._gate is None:
            sizes = np.array([model.n for model in self.models])
            return np.tile(sizes / sizes.sum(), (len(table), 1))
        X = self.design.encoder.encode(table, quiet=True)
        features = (X - self._scaled.centres[:-1]) / self._scaled.scales[:-1]
        # A feature that is missing, and that no model uses, counts as its mean.
        return self._gate.predict_proba(np.nan_to_num(features))

    @cached_property
    def _gate(self) -> Gate | None:
        if self.n_models == 1:
            return None
        features = self._scaled.problem.data[1:-1].T
        return fit_gate(features, self._fit.labels, np.random.default_rng(self._seed))

    def _classify(self, values: Floats) -> Floats:
        """The memberships of new rows, given as the active columns and y."""
        problem, centres, scales = self._scaled.problem, self._scaled.centres, self._scaled.scales
        used = np.append(active_columns(problem, self._fit.active)[1:], len(problem.data) - 1)
        added = np.ones((len(problem.data), len(values)))
        added[used] = ((values - centres[used - 1]) / scales[used - 1]).T
        density = np.append(problem.outlier_density, outlier_density(added[-1]))
        extended = problem._replace(data=np.hstack([problem.data, added]), outlier_density=density)
        joint = joint_beyond(extended, np.arange(problem.n), self._fit)
        return _memberships(joint[:, problem.n :])


def summarise(
    design: Design, scaled: Standardised, fit: Choice, tests: list[SplitTest], seed: int
) -> Multilevel:
    """The result in the data's own names, units and rows."""
    found = posterior(scaled.problem, fit)
    labels = np.full(design.n_read, None)
    labels[design.rows] = fit.labels.tolist()
    membership = np.full((design.n_read, fit.models + 1), np.nan)
    membership[design.rows] = _memberships(found.joint)
    inclusion = inclusion_probabilities(scaled.problem, fit)
    return Multilevel(
        n_models=fit.models,
        selected=[name for name, active in zip(design.term_names, fit.active, strict=True) if active],
        models=_submodels(design, scaled, fit, found),
        distance=jensen_shannon(found.weights, found.covariances, np.random.default_rng(seed)),
        tests=tests,
        inclusion=dict(zip(design.term_names, inclusion.tolist(), strict=True)),
        labels=labels.tolist(),
        membership=membership,
        design=design,
        _scaled=scaled,
        _fit=fit,
        _seed=seed,
    )


def _submodels(design: Design, scaled: Standardised, fit: Choice, found: Posterior) -> list[Submodel]:
    used = np.flatnonzero(design.terms.columns(fit.active))
    names = [INTERCEPT, *(design.column_names[column] for column in used)]
    # The linear map from standard units: each slope is rescaled, and the intercept undoes the centring.
    to_units = np.diag(scaled.scales[-1] / np.append(1, scaled.scales[used]))
    to_units[0, 1:] = -scaled.centres[used] * to_units.diagonal()[1:]
    coefficients = found.weights @ to_units.T
    coefficients[:, 0] += scaled.centres[-1]
    return [
        Submodel(
            n=int(np.count_nonzero(fit.labels == model + 1)),
            sigma=float(scaled.scales[-1] / np.sqrt(found.precisions[model])),
            coefficients=dict(zip(names, coefficients[model].tolist(), strict=True)),
            covariance=to_units @ covariance @ to_units.T,
        )
        for model, covariance in enumerate(found.covariances)
    ]


def _memberships(joint: Floats) -> Floats:
    odds = np.exp(joint - joint.max(axis=0))
    return (odds / odds.sum(axis=0)).T
