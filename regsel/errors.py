"""The errors that regsel raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class RegselError(Exception):
    """The root of regsel's errors. The message says where the trouble is and what to do."""


class InputError(RegselError, ValueError):
    """A config, an option or a data file cannot be used as it stands."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of the `known` names, or else the first few."""
    names = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), names, n=3)
    if nearest:
        return f"Did you mean {' or '.join(repr(names[name]) for name in nearest)}?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:30])}{', ...' if len(shown) > 30 else '.'}"
