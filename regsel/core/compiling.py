"""The one policy for numba's kernels: when a cached one may be used, and what a user sees while they compile.

Importing this module loads numba, so only modules that hold kernels do.
"""

import hashlib
import logging
import re
import signal
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from numba import njit
from numba.core import event

_IMPORT = re.compile(r"^from (regsel[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ROOT = Path(__file__).parents[2]
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def cached_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Decorates each kernel that Python calls. `options` are numba's.

    numba notices a change only in the kernel's own file, and its cache outlives an upgrade. It files the
    cache under the kernel's name, so the name gets a digest of every source that the kernel could use.
    """
    settings: dict[str, Any] = {"nogil": True, "error_model": "numpy", **options}

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_sources_digest(function.__module__)}"
        try:
            return njit(cache=True, **settings)(function)
        except RuntimeError:  # no folder is writable, so each process compiles its own
            return njit(**settings)(function)

    return decorate


@cache
def _sources_digest(module: str) -> str:
    """Of a module of regsel, and of those that it imports at its top, however indirectly."""
    texts: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in texts:
            texts[name] = _source(name)
            for origin, names in _IMPORT.findall(texts[name]):
                waiting.append(origin)
                if not _source(origin):  # a package, so the names are modules
                    waiting += [f"{origin}.{each}" for each in re.findall(r"\w+", names)]
    return hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()[:12]


@cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


class _Notice(event.Listener):
    """Says, once, why the first run is slow."""

    given = False

    def on_start(self, compile_event: event.Event) -> None:
        if not self.given and compile_event.data["dispatcher"].py_func.__module__.startswith("regsel."):
            self.given = True
            logging.getLogger("regsel").info("Compiling the numerical kernels. Later runs will skip this.")

    def on_end(self, compile_event: event.Event) -> None:
        pass


class _SafeInterrupts(event.Listener):
    """Holds Ctrl-C back until numba is between two steps. Raised inside a callback of LLVM, it is lost."""

    def __init__(self) -> None:
        self._depth = 0
        self._handlers: dict[int, Callable[[int, FrameType | None], object]] = {}
        self._held: list[int] = []

    def on_start(self, numba_event: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if numba_event.kind == "numba:run_pass":
            self._deliver()
            return
        self._depth += 1
        if self._depth == 1:
            handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
            self._handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
            for number in self._handlers:
                signal.signal(number, lambda number, _: self._held.append(number))

    def on_end(self, numba_event: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread() or numba_event.kind == "numba:run_pass":
            return
        self._depth -= 1
        if self._depth == 0:
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
            self._deliver()

    def _deliver(self) -> None:
        if self._held:
            number = self._held[0]
            self._held.clear()
            self._handlers[number](number, None)


event.register("numba:compile", _Notice())
_interrupts = _SafeInterrupts()
event.register("numba:compiler_lock", _interrupts)
event.register("numba:run_pass", _interrupts)
