"""Checks of the numbers that Python callers pass."""

from numbers import Integral
from typing import Any

from regsel.errors import InputError

_WHOLE = int, Integral  # the second alone is slow to test


def check_whole(name: str, value: Any, least: int, most: int | None = None) -> None:
    if not isinstance(value, _WHOLE) or int(value) < least or (most is not None and int(value) > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
