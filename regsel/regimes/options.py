"""Checks of the options that `multilevel` and `forecast` take from Python and from the command alike."""

from numbers import Integral, Real
from typing import Any

from regsel.errors import InputError

MOST_MODELS = 8  # each holds at least a tenth of the rows


def check_count(option: str, value: Any, least: int, most: int | None = None) -> None:
    """None passes: it stands for the default."""
    if value is None:
        return
    if not isinstance(value, Integral) or value < least or (most is not None and int(value) > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{option} must be a whole number {span} here, not {value!r}.")


def check_share(option: str, value: Any, least: float, most: float) -> None:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{option} must be from {least} to {most}, not {value!r}.")
