"""Refuses a cell whose noise is too faint for floating point, where rounding would decide the selections."""

from regsel.core.errors import InputError
from regsel.core.tolerances import EXACT_FIT, tie_width
from regsel.methods.base import Traits

# A criterion charges at least 1 / n of the score for a column. Ties may be this share of that.
_WIDEST_TIE = 0.01
# A trial's RSS may be this share of its expected value, and must still not pass for an exact fit.
_LUCKIEST_RSS = 1e-4


def check_resolution(label: str, traits: Traits, n: int, snr: float) -> None:
    """Raise an InputError unless the method can tell its models apart on n rows at this SNR."""
    if not traits.uses_engine:
        return
    noise_share = 1 / (1 + snr)
    if noise_share * _LUCKIEST_RSS < EXACT_FIT:
        raise InputError(
            f"the signal-to-noise ratio is {snr:.3g}, so {label} could not tell the noise from rounding "
            f"error. Raise sigma or lower snr, until the ratio is under {_LUCKIEST_RSS / EXACT_FIT:.0e}."
        )
    if traits.compares_scores and tie_width(1.0, noise_share) > _WIDEST_TIE / n:
        raise InputError(
            f"with n = {n:,} and a signal-to-noise ratio of {snr:.3g}, rounding error would blur {label}'s "
            "penalty for a term. Raise sigma, or lower snr or n."
        )
