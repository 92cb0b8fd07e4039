"""A method's fits of a batch of trials, turned into records."""

import numpy as np

from regsel.study.generator import Generator
from regsel.study.metrics import Fitted, metrics_of
from regsel.study.records import FAILED, OK, UNPROVEN, record_type


class Scorer:
    """Makes the records of one cell's trials, under the metrics of these names."""

    def __init__(self, scenario: Generator, metrics: list[str]) -> None:
        self._fields = {metric: metric.fields(scenario) for metric in metrics_of(metrics, scenario)}
        self._layout = record_type(scenario, (field for own in self._fields.values() for field in own))
        self._truth_varies = scenario.true_terms is None

    def records(self, fitted: Fitted) -> np.ndarray:
        """A record for each trial."""
        fits, records = fitted.fits, np.zeros(len(fitted.batch), self._layout)
        records["selected"] = np.packbits(fits.selected, axis=1)
        if fits.proven is not None:
            records["status"] = np.where(fits.proven, OK, UNPROVEN)
        for metric, fields in self._fields.items():
            scores = metric.score(fitted)
            for field in fields:
                records[field.name] = scores[field.name]
        if fits.failures:
            records[list(fits.failures)] = self.failed()
        if self._truth_varies:
            records["truth"] = np.packbits(fitted.truth.selected, axis=1)
        return records

    def failed(self) -> np.ndarray:
        """The record of one failed trial."""
        records = np.zeros(1, self._layout)
        records["status"] = FAILED
        return records
