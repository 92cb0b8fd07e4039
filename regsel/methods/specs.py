"""A method with its options, as people write it: "BWE:alpha=0.01", or {"name": "BWE", "alpha": 0.01}."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from regsel.core.errors import InputError

MAX_COMBINATIONS = 100
_DEEPEST = 20


def read_spec(text: str) -> dict[str, Any]:
    """The name and the options of "BWE:alpha=0.01,variance=ml".

    Square brackets hold a list of values. Round ones hold another method, with its own options.
    """
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    name, _, rest = text.partition(":")
    options: dict[str, Any] = {"name": name}
    for pair in _split(rest):
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals or key in options:
            raise InputError(
                f"Cannot read {pair!r} in {text!r}. Give each option once, as in BWE:alpha=0.01, "
                "and several values in square brackets, as in BWE:alpha=[0.01,0.05]."
            )
        options[key] = value if key == "label" else _literal(value)
    return options


def written(name: str, options: Mapping[str, object]) -> str:
    """The text that `read_spec` reads."""
    pairs = []
    for key, value in options.items():
        if isinstance(value, Mapping) and "name" in value:  # another method
            value = f"({written(value['name'], {k: v for k, v in value.items() if k != 'name'})})"
        pairs.append(f"{key}={value}")
    return f"{name}:{','.join(pairs)}" if pairs else name


def combinations(
    name: str, options: Mapping[str, object], takes_one_value: Callable[[str], bool]
) -> list[dict[str, Any]]:
    """Each way to pick from the lists given to options that take one value. The last varies fastest."""
    lists = {}
    for key, value in options.items():
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if isinstance(value, list | tuple | range) and takes_one_value(key):
            if not value:
                raise InputError(f"Method {name}: the list for {key} is empty. Give at least one value.")
            lists[key] = value
    if (count := math.prod(map(len, lists.values()))) > MAX_COMBINATIONS:
        raise InputError(
            f"Method {name}: its lists make {count:,} methods, over the limit of {MAX_COMBINATIONS}. "
            "List fewer values."
        )
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def is_single_value(value: object) -> bool:
    """Whether it is a number, a text or a boolean."""
    return isinstance(value, str | int | float | np.number | np.bool_)


def _split(text: str) -> Iterator[str]:
    """The parts that are not blank, between the commas that are outside brackets."""
    depth = start = 0
    for place, sign in enumerate(text):
        if sign in "[(":
            depth += 1
            if depth > _DEEPEST:
                raise InputError(f"A method's brackets are nested more than {_DEEPEST} deep. Write fewer.")
        elif sign in "])":
            depth = max(depth - 1, 0)
        elif sign == "," and depth == 0:
            if text[start:place].strip():
                yield text[start:place]
            start = place + 1
    if text[start:].strip():
        yield text[start:]


def _literal(text: str) -> object:
    if text.startswith("[") and text.endswith("]"):
        return [_literal(part.strip()) for part in _split(text[1:-1])]
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
