"""A case that names a user's generator, to the generators of its cells."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from regsel.core.errors import InputError
from regsel.plugins.function import UserFunction
from regsel.plugins.registry import Function
from regsel.study.cells import GENERATORS
from regsel.study.scenario import Scenario
from regsel.study.stream import digest
from regsel.study.user_generator import UserGenerator

_SHARED_AXES = ["k", "m", "n", "intercept", "validation"]


def names_a_function(case: dict[str, Any]) -> bool:
    """Whether the case's generator is a user's, and not the built-in one."""
    return _function(case) is not None


def count_cells(case: dict[str, Any]) -> int:
    """Without making them."""
    count = math.prod(len(case[axis]) for axis in Scenario.axes() if axis in case)
    function = _function(case)
    return count * math.prod(map(len, _options(case, function).values())) if function else count


def users_scenarios(case: dict[str, Any]) -> Iterator[UserGenerator]:
    """One for each combination of the case's axes and then the generator's options, in their order."""
    function = _function(case)
    assert function is not None
    options, axes = _options(case, function), {axis: case[axis] for axis in _SHARED_AXES if axis in case}
    users = [
        UserFunction("generator", function, dict(zip(options, values, strict=True)))
        for values in itertools.product(*options.values())
    ]
    for key in [*Scenario.declared(), "read"]:
        if key in case and key not in axes:
            raise InputError(
                f"{key} belongs to the built-in generator, so {users[0].name} would ignore it. Remove it, or "
                f"make it an option: generator: {{name: {users[0].name}, {key}: ...}}."
            )
    for key in options.keys() & {*_SHARED_AXES, "generator"}:
        raise InputError(
            f"{key} is a key of the config, and cannot be an option of {users[0].name}. Move it."
        )
    sources = [digest(user.identity()) for user in users]
    for values in itertools.product(*axes.values()):
        for user, source in zip(users, sources, strict=True):
            yield UserGenerator.of(user, source, **dict(zip(axes, values, strict=True)))


def _function(case: dict[str, Any]) -> Function | None:
    if "generator" not in case:
        return None
    name = case["generator"].get("name")
    if callable(name):
        return name
    if not isinstance(name, str):
        raise InputError("generator needs one name, as in {name: mine, df: [3, 30]}. For several, use cases.")
    if function := GENERATORS.find_user(name):
        return function
    GENERATORS.find_built_in(name)
    if len(case["generator"]) > 1:
        raise InputError(f"the generator {name} takes its settings as keys of the config. Move them there.")
    return None


def _options(case: dict[str, Any], function: Function) -> dict[str, list[Any]]:
    """The values of each option. A list is an axis, unless the option's default is no single value."""
    parameters = UserFunction("generator", function, {}).parameters
    options = {}
    for key, value in case["generator"].items():
        if key == "name":
            continue
        parameter = parameters.get(key)
        required = parameter is None or parameter.default is parameter.empty
        takes_one = required or (parameter is not None and isinstance(parameter.default, int | float | str))
        is_list = isinstance(value, list | tuple | range) or (
            isinstance(value, np.ndarray) and value.ndim == 1
        )
        options[key] = list(value) if takes_one and is_list else [value]
        if not options[key] or len(set(map(digest, options[key]))) < len(options[key]):
            raise InputError(f"the generator's {key} must list at least one value, and each only once.")
    return options
