"""The errors that regsel raises on purpose, and the wording that their messages share."""

import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import Literal

Interface = Literal["python", "command", "config"]
_interface: ContextVar[Interface] = ContextVar("interface", default="python")


class RegselError(Exception):
    """The root of regsel's errors. The message says where the trouble is and what to do."""


class InputError(RegselError, ValueError):
    """A config, an option or a data file cannot be used as it stands."""


def option(name: str, value: object = None) -> str:
    """An option, with a value if one is given, as the reader of a message would write it.

    `option("max_size", 3)` is `max_size=3` in Python, `--max-size 3` in a command, and `read: {max_size: 3}`
    while a config's data file is read. A list repeats a command's option.
    """
    if _interface.get() == "python":
        return name if value is None else f"{name}={value!r}"
    if _interface.get() == "config":
        return f"read.{name}" if value is None else f"read: {{{name}: {value!r}}}"
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"--{flag} {shlex.quote(str(each))}" for each in values)


def retry_with(more: Mapping[str, list[str]], given: Mapping[str, list[str]]) -> str:
    """The end of a message: the whole command with `more` values for some options, or else those options.

    `given` has the values that the options already have, which a keyword must repeat.
    """
    more = {name: values for name, values in more.items() if values}
    if _interface.get() == "command":
        added = " ".join(option(name, values) for name, values in more.items())
        return f"run:\n{shlex.join(['regsel', *sys.argv[1:]])} {added}"
    merged = {name: [*given.get(name, []), *values] for name, values in more.items()}
    return "give:\n" + ", ".join(option(name, v[0] if len(v) == 1 else v) for name, v in merged.items())


@contextmanager
def speaking_to(interface: Interface) -> Iterator[None]:
    """Within this, messages name options as that interface does."""
    token = _interface.set(interface)
    try:
        yield
    finally:
        _interface.reset(token)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of the `known` names, or else the first few."""
    known = list(known)
    nearest = get_close_matches(word.casefold(), dict.fromkeys(name.casefold() for name in known), n=3)
    if matches := [name for folded in nearest for name in known if name.casefold() == folded]:
        return f"Did you mean {' or '.join(map(repr, dict.fromkeys(matches)))}?"
    return f"Choose from: {', '.join(known[:40])}{', ...' if len(known) > 40 else '.'}"
