"""Choose the regressors of a linear model, and measure how often a method gets them right."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regsel.core.errors import InputError, RegselError

if TYPE_CHECKING:
    from regsel.core.fit import Fit
    from regsel.methods.users import method
    from regsel.selection.select import select
    from regsel.strijov.forecast import forecast
    from regsel.strijov.multilevel import multilevel
    from regsel.study.results import load
    from regsel.study.run import run

__version__ = "0.1.0"
__all__ = ["Fit", "InputError", "RegselError", "forecast", "load", "method", "multilevel", "run", "select"]

# Imported on first use, so that `regsel --help` pays for none of them.
_HOMES = {
    "Fit": "regsel.core.fit",
    "forecast": "regsel.strijov.forecast",
    "load": "regsel.study.results",
    "method": "regsel.methods.users",
    "multilevel": "regsel.strijov.multilevel",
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
