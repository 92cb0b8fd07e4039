"""Fingerprints of code, so that stored trials are never extended by code that has changed."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from regsel.core.pool import pack


def function_fingerprint(function: Callable[..., Any]) -> str:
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
