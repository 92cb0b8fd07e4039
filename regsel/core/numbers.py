"""Checks of the numbers that callers pass as options."""

from numbers import Integral, Real

from regsel.core.errors import InputError, option

_WHOLE = int, Integral  # the second alone is slow to test


def check_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    """`name` is the Python keyword. None passes, since it stands for the default."""
    if value is None:
        return
    if not isinstance(value, _WHOLE) or int(value) < least or (most is not None and int(value) > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{option(name)} must be a whole number {span}, not {value!r}.")


def check_between(name: str, value: object, least: float, most: float) -> None:
    """`name` is the Python keyword."""
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{option(name)} must be from {least} to {most}, not {value!r}.")
