"""The user's own methods: plain functions from (X, y) to column positions."""

import hashlib
import inspect
import random
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar

import numpy as np

from regsel.engines.base import Engine
from regsel.engines.problem import Floats, Mask
from regsel.errors import InputError, did_you_mean
from regsel.methods.base import Method, Selection
from regsel.methods.plugin_files import Plugin
from regsel.pool import pack

Function = TypeVar("Function", bound=Callable[..., Any])

REGISTERED: dict[str, Callable[..., Any]] = {}
_PLUGINS: dict[Callable[..., Any], Plugin] = {}  # where each function came from


def method(function: Function) -> Function:
    """Make `function(X, y)` a method that configs can name. It returns column positions, from 0.

    It may also take `rng`, a NumPy Generator, and keyword arguments, which become its options.
    It may return a pair of the positions and their coefficients.
    """
    REGISTERED[function.__name__] = function
    return function


def load_plugin(path: Path | str) -> None:
    """Run a Python file, so that its `@regsel.method` functions register."""
    path = Path(path).resolve()
    if not path.is_file():
        raise InputError(f"The plugin {path} is not a file. Check the path after --plugin.")
    if not _run(Plugin.read(path)):
        raise InputError(
            f"The plugin {path} defines no method. Put @regsel.method above a function of (X, y)."
        )


def _run(plugin: Plugin) -> bool:
    """Whether it registered anything."""
    earlier = dict(REGISTERED)
    plugin.run()
    new = [function for name, function in REGISTERED.items() if earlier.get(name) is not function]
    _PLUGINS.update(dict.fromkeys(new, plugin))
    return bool(new)


def _from_plugin(plugin: Plugin, name: str, options: dict[str, Any]) -> "UserMethod":
    """Rebuilds a method on a worker."""
    if name not in REGISTERED or _PLUGINS.get(REGISTERED[name]) != plugin:
        _run(plugin)
    return UserMethod(function=REGISTERED[name], arguments=options)


class UserMethod(Method):
    """A user's function, with its options."""

    function: Callable[..., Any]
    arguments: dict[str, Any]

    @classmethod
    def of(cls, function: Callable[..., Any], options: dict[str, Any]) -> "UserMethod":
        made = cls(function=function, arguments=options)
        signature = inspect.signature(function)
        try:
            signature.bind("X", "y", **options, **made._extras(None))
        except TypeError as error:
            known = [name for name in list(signature.parameters)[2:] if name != "rng"]
            unknown = [key for key in options if key not in known]
            hint = did_you_mean(unknown[0], known) if unknown and known else "It must accept (X, y)."
            raise InputError(f"The method {made.name} cannot be called: {error}. {hint}") from None
        return made

    @property
    def name(self) -> str:  # type: ignore[override]
        return getattr(self.function, "__name__", "custom")

    def options(self) -> dict[str, Any]:
        return self.arguments

    def identity(self) -> dict[str, Any]:
        plugin = _PLUGINS.get(self.function)
        source = plugin.digest if plugin else _code_hash(self.function)
        return {"name": self.name, "options": self.arguments, "source": source}

    def __reduce_ex__(self, protocol: Any) -> Any:
        plugin = _PLUGINS.get(self.function)
        return (
            (_from_plugin, (plugin, self.name, self.arguments)) if plugin else super().__reduce_ex__(protocol)
        )

    def select(self, engine: Engine, trace: bool = False) -> Selection:
        problems = engine.problems
        terms = problems.terms
        columns = np.zeros((len(problems), terms.n_columns), bool)
        slopes = np.full(columns.shape, np.nan)
        failures = {}
        states = random.getstate(), np.random.get_state()
        for i in range(len(problems)):
            X, y, weights = problems.rows(i)
            if weights is not None:
                raise InputError(f"The method {self.name} takes only X and y, so it cannot use row weights.")
            rng = problems.rng(i)
            # Code that draws from the global generators must repeat too, in any worker.
            seed = int(rng.integers(2**32))
            random.seed(seed)
            np.random.seed(seed)
            try:
                with redirect_stdout(sys.stderr):
                    answer = self.function(X.copy(), y.copy(), **self.arguments, **self._extras(rng))
            except (Exception, SystemExit) as error:
                own_frames = error.__traceback__.tb_next if error.__traceback__ else None
                failures[i] = "".join(traceback.format_exception(type(error), error, own_frames))
                continue
            columns[i], slopes[i] = self._read(answer, terms.n_columns)
        random.setstate(states[0])
        np.random.set_state(states[1])
        own_slopes = None if np.isnan(slopes).all() else slopes
        return Selection(terms.holding(columns) | terms.forced, slopes=own_slopes, failures=failures)

    def _extras(self, rng: np.random.Generator | None) -> dict[str, Any]:
        code = getattr(self.function, "__code__", None)  # far quicker than a signature, in every trial
        direct = code and not hasattr(self.function, "__wrapped__")
        names = (
            code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            if code and direct
            else inspect.signature(self.function).parameters
        )
        return {"rng": rng} if "rng" in names else {}

    def _read(self, answer: Any, m: int) -> tuple[Mask, Floats]:
        """The columns that an answer names, and its slopes or else NaN."""
        columns, slopes = np.zeros(m, bool), np.full(m, np.nan)
        try:
            paired = isinstance(answer, tuple) and len(answer) == 2 and np.ndim(answer[0]) == 1
            positions = np.asarray(list(answer[0] if paired else answer))
            if positions.dtype == bool and positions.shape == (m,):
                positions = np.flatnonzero(positions)
            if positions.size and (positions.dtype.kind not in "iu" or positions.ndim != 1):
                raise ValueError("those are not whole numbers in a flat list")
            positions = positions.astype(int).ravel()
            if ((positions < 0) | (positions >= m)).any():
                raise ValueError("a position is out of range")
            columns[positions] = True
            if columns.sum() < len(positions):
                raise ValueError("a position is repeated")
            if paired:
                given = np.asarray(answer[1], float)
                if given.shape not in (positions.shape, (m,)) or not np.isfinite(given).all():
                    raise ValueError("it needs a finite coefficient for each position, or for each column")
                if len(positions) == m and (np.diff(positions) < 0).any():
                    raise ValueError("with every column chosen, list the positions in rising order")
                slopes[:] = 0
                slopes[positions] = given if given.shape == positions.shape else given[positions]
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The method {self.name} returned {repr(answer)[:80]}: {error}. Return column positions "
                f"from 0 to {m - 1}, a mask of {m} booleans, or a pair of positions and coefficients."
            ) from None
        return columns, slopes


def _code_hash(function: Callable[..., Any]) -> str:
    """Covers the function's code, the globals and closure that it uses, and its module's file."""
    digest = hashlib.sha256(pack(function))
    inner = getattr(function, "func", function)
    module = inspect.getmodule(inner)
    if module and module.__name__ != "__main__" and getattr(module, "__file__", None):
        digest.update(Path(str(module.__file__)).read_bytes())
        # An importable function is pickled by name. In a notebook, it may be older than its file.
        used = getattr(getattr(inner, "__code__", None), "co_names", ())
        for name, value in vars(module).items():
            if inspect.isfunction(value) and value.__module__ == module.__name__:
                digest.update(repr(_instructions(value.__code__)).encode())
            elif name in used and isinstance(value, int | float | str | tuple | list | dict | np.ndarray):
                digest.update(pack(value))
    return digest.hexdigest()


def _instructions(code: CodeType) -> list[Any]:
    constants = [_instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]
