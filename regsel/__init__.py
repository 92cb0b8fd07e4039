"""Choose the regressors of a linear model, and measure how often a method gets them right."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regsel.errors import InputError, RegselError

if TYPE_CHECKING:
    from regsel.methods.plugins import method
    from regsel.regimes.forecast import forecast
    from regsel.regimes.multilevel import multilevel
    from regsel.selection.select import select
    from regsel.study.results import load
    from regsel.study.run import run

__version__ = "0.1.0"
__all__ = ["InputError", "RegselError", "forecast", "load", "method", "multilevel", "run", "select"]

# Imported on first use, so that `regsel --help` pays for none of them.
_HOMES = {
    "forecast": "regsel.regimes.forecast",
    "load": "regsel.study.results",
    "method": "regsel.methods.plugins",
    "multilevel": "regsel.regimes.multilevel",
    "run": "regsel.study.run",
    "select": "regsel.selection.select",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'regsel' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
