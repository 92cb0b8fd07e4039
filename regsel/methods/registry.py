"""Methods by name, from a config or a command line."""

import inspect
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError

from regsel.core.errors import InputError
from regsel.core.validation import first_problem
from regsel.methods.base import Method
from regsel.methods.evidence import Evidence
from regsel.methods.lasso import Lasso, RelaxedLasso
from regsel.methods.stepping import BWE, SWP, CriterionStep, Forward, Stepwise
from regsel.methods.subsets import AIC, BIC, EBIC, MR2, AICc, Mlz, MR2t
from regsel.methods.users import UserMethod
from regsel.methods.yardsticks import Full, Oracle
from regsel.plugins.registry import Registry

BUILT_IN: list[type[Method]] = [
    *(MR2, MR2t, Mlz, BWE, SWP),
    *(AIC, AICc, BIC, EBIC, Forward, Stepwise, CriterionStep),
    *(Lasso, RelaxedLasso, Evidence, Full, Oracle),
]
METHODS = Registry("method", {name: kind for kind in BUILT_IN for name in (kind.name, *kind.aliases)})
PAPER_METHODS = ["MR2", "MR2t", "Mlz", "BWE", "SWP"]  # Krokhin and Kuzmenko's five


def parse_method(spec: Any) -> Method:
    """The method for "BWE:alpha=0.01", {"name": "BWE", "alpha": 0.01}, a function or a Method."""
    return _parse(spec)[0]


def label_methods(specs: Iterable[Any]) -> dict[str, Method]:
    """Each method under its label: the one given, else its name, with its options if two would clash."""
    parsed = [_parse(spec) for spec in specs]
    wanted = [label or name for _, name, label in parsed]
    labelled: dict[str, Method] = {}
    for method, name, label in parsed:
        if label is None:
            options = method.options() if wanted.count(name) > 1 else {}
            label = (
                f"{name}:{','.join(f'{key}={value}' for key, value in options.items())}" if options else name
            )
        if label in labelled:
            raise InputError(f"The method {label!r} is listed twice. Remove one, or give it another label.")
        labelled[label] = method
    return labelled


def catalogue() -> list[dict[str, str]]:
    """Each method's name, aliases, rule and options, in words."""

    def entry(source: Any, name: str, aliases: Iterable[str], defaults: dict[str, Any]) -> dict[str, str]:
        options = " ".join(f"{key}={'none' if value is None else value}" for key, value in defaults.items())
        rule = (source.__doc__ or "Your own method.").strip().partition("\n")[0]
        return {"name": name, "aliases": " ".join(aliases), "rule": rule, "options": options}

    entries = []
    for kind in BUILT_IN:
        defaults = {}
        for key, field in kind.model_fields.items():
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            defaults[key] = "|".join(dict.fromkeys([field.default, *choices])) if choices else field.default
        entries.append(entry(kind, kind.name, kind.aliases, defaults))
    for name, function in METHODS.users.items():
        options = list(inspect.signature(function).parameters.values())[2:]
        defaults = {p.name: "?" if p.default is p.empty else p.default for p in options if p.name != "rng"}
        entries.append(entry(function, name, (), defaults))
    return entries


def _parse(spec: Any) -> tuple[Method, str, str | None]:
    """The method, the name that it was asked for by, and its own label."""
    if isinstance(spec, Method):
        return spec, spec.name, None
    options = _read_options(spec) if isinstance(spec, str) else {"name": spec} if callable(spec) else spec
    if not isinstance(options, Mapping) or not (
        callable(options.get("name")) or isinstance(options.get("name"), str)
    ):
        raise InputError(f"{repr(spec)[:60]} is not a method. Write BWE, or {{name: BWE, alpha: 0.01}}.")
    options = {str(key): value for key, value in options.items()}
    name, label = options.pop("name"), options.pop("label", None)
    label = None if label is None else str(label)
    if callable(name):
        method = UserMethod.of(name, options)
        return method, method.name, label
    if own := METHODS.find_user(name):
        return UserMethod.of(own, options), own.__name__, label
    name, kind = METHODS.find_built_in(name)
    try:
        return kind(**options) if options else _with_defaults(kind), name, label
    except ValidationError as error:
        raise InputError(f"Method {kind.name}: {first_problem(error, kind.model_fields)}") from None


@lru_cache
def _with_defaults(kind: type[Method]) -> Method:
    return kind()


def _read_options(text: str) -> dict[str, Any]:
    name, _, rest = text.partition(":")
    options: dict[str, Any] = {"name": name}
    for pair in filter(str.strip, rest.split(",")):
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals or key in options:
            raise InputError(
                f"Cannot read {pair!r} in {text!r}. Give each option once, as in BWE:alpha=0.01."
            )
        options[key] = value if key == "label" else _literal(value)
    return options


def _literal(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
