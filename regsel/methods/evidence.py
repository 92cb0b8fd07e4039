"""Strijov's joint choice of features and rows, as a selection method."""

import numpy as np

from regsel.engines.base import Engine
from regsel.engines.problem import Terms
from regsel.methods.base import Method, Selection


class Evidence(Method):
    """Bayesian evidence (Strijov): chooses the terms and sets outlying rows aside."""

    name = "evidence"

    def obstacle(self, n: int, terms: Terms) -> str | None:
        needed = max(2 * (1 + int(terms.widths[terms.forced].sum())), 4)
        return f"it needs at least {needed} rows, two for each coefficient" if n < needed else None

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        from regsel.evidence.sample import standardise
        from regsel.evidence.single import fit_single, inclusion_probabilities

        problems = engine.problems
        selected = np.zeros((len(problems), len(problems.terms)), bool)
        outliers = np.zeros((len(problems), problems.n), bool)
        probabilities = np.zeros(selected.shape)
        for i in range(len(problems)):
            sample = standardise(problems.rows(i), problems.terms)
            fit = fit_single(sample, problems.rng(i))
            selected[i], outliers[i] = fit.active, fit.labels == 0
            probabilities[i] = inclusion_probabilities(sample.task, fit)
        return Selection(selected, outliers=outliers, probabilities=probabilities)
