"""Which model a new row follows, when its response is unknown."""

from typing import Protocol

import numpy as np

from regsel.core.arrays import Floats, Ints
from regsel.strijov.evidence.single import starting_rows

_FOLDS = 5
_MOST_ROWS = 20_000


class Gate(Protocol):
    def predict_proba(self, features: Floats, /) -> Floats:
        """(rows, K): each model's probability, given a row's standardised features."""


def fit_gate(features: Floats, labels: Ints, rng: np.random.Generator) -> Gate | None:
    """A logistic classifier of the models, or None if it does no better on unseen rows than their shares."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    rows = starting_rows(labels > 0, _MOST_ROWS, rng)
    features, labels = features[rows], labels[rows]
    sizes = np.bincount(labels)[1:]
    if sizes.min() < _FOLDS:
        return None
    gate = LogisticRegression(max_iter=1000)
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=int(rng.integers(2**31)))
    unseen = cross_val_predict(gate, features, labels, cv=folds, method="predict_proba")
    own = np.maximum(unseen[np.arange(len(labels)), labels - 1], 1e-12)
    by_features, by_shares = np.log(own).sum(), sizes @ np.log(sizes / len(labels))  # log likelihoods
    return gate.fit(features, labels) if by_features > by_shares else None
