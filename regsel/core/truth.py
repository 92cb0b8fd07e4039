"""What a study knows of how its trials were drawn."""

from typing import Protocol

from regsel.core.arrays import Floats, Mask


class BatchTruth(Protocol):
    """The truth of each problem of a batch. Of the methods, only those that declare a need for it see it."""

    @property
    def selected(self) -> Mask:
        """(problems, m): the true terms."""

    def model_error(self, slopes: Floats) -> Floats:
        """(b − β)ᵀΣ(b − β) for each b in `slopes`, which is (problems, fits, m)."""
