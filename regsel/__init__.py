"""Choose the regressors of a linear model, and measure how often a method gets them right."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regsel.core.errors import InputError, RegselError

if TYPE_CHECKING:
    from regsel.core.fit import Fit
    from regsel.methods.users import method
    from regsel.report.study_figures import figure
    from regsel.report.study_table import StudyTable, table
    from regsel.selection.diagnostics import Diagnostics, Influence, TermCheck
    from regsel.selection.model import SelectedModel
    from regsel.selection.records import (
        Bootstrap,
        Coefficient,
        ModelFrequency,
        Move,
        Percentiles,
        Predictions,
        Subset,
        TermTest,
    )
    from regsel.selection.regressor import Regressor
    from regsel.selection.result import SelectResult
    from regsel.selection.select import select
    from regsel.strijov.forecast import forecast
    from regsel.strijov.forecast_result import Backtest, Forecast
    from regsel.strijov.mixture.order import SplitTest
    from regsel.strijov.multilevel import multilevel
    from regsel.strijov.multilevel_result import Multilevel, MultilevelPredictions, Submodel
    from regsel.study.results import Results, load
    from regsel.study.rows import DifferenceRow, FrequencyRow, ModelRow, SizeRow, SummaryRow
    from regsel.study.run import run
    from regsel.study.user_draws import Draw
    from regsel.study.user_generator import generator
    from regsel.study.user_metric import TrueModel, metric

__version__ = "0.1.0"
__all__ = [
    "Backtest",
    "Bootstrap",
    "Coefficient",
    "Diagnostics",
    "DifferenceRow",
    "Draw",
    "Fit",
    "Forecast",
    "FrequencyRow",
    "Influence",
    "InputError",
    "ModelFrequency",
    "ModelRow",
    "Move",
    "Multilevel",
    "MultilevelPredictions",
    "Percentiles",
    "Predictions",
    "Regressor",
    "RegselError",
    "Results",
    "SelectResult",
    "SelectedModel",
    "SizeRow",
    "SplitTest",
    "StudyTable",
    "Submodel",
    "Subset",
    "SummaryRow",
    "TermCheck",
    "TermTest",
    "TrueModel",
    "figure",
    "forecast",
    "generator",
    "load",
    "method",
    "metric",
    "multilevel",
    "run",
    "select",
    "table",
]

# Imported on first use, so that `regsel --help` pays for none of them.
_HOMES = {
    "Fit": "regsel.core.fit",
    "forecast": "regsel.strijov.forecast",
    "load": "regsel.study.results",
    "method": "regsel.methods.users",
    "multilevel": "regsel.strijov.multilevel",
    "run": "regsel.study.run",
    "select": "regsel.selection.select",
    "table": "regsel.report.study_table",
    "StudyTable": "regsel.report.study_table",
    "figure": "regsel.report.study_figures",
    "Results": "regsel.study.results",
    "SummaryRow": "regsel.study.rows",
    "FrequencyRow": "regsel.study.rows",
    "DifferenceRow": "regsel.study.rows",
    "ModelRow": "regsel.study.rows",
    "SizeRow": "regsel.study.rows",
    "Draw": "regsel.study.user_draws",
    "generator": "regsel.study.user_generator",
    "metric": "regsel.study.user_metric",
    "TrueModel": "regsel.study.user_metric",
    "Diagnostics": "regsel.selection.diagnostics",
    "Influence": "regsel.selection.diagnostics",
    "TermCheck": "regsel.selection.diagnostics",
    "Percentiles": "regsel.selection.records",
    "Regressor": "regsel.selection.regressor",
    "SelectResult": "regsel.selection.result",
    "SelectedModel": "regsel.selection.model",
    "Bootstrap": "regsel.selection.records",
    "Coefficient": "regsel.selection.records",
    "ModelFrequency": "regsel.selection.records",
    "Move": "regsel.selection.records",
    "Predictions": "regsel.selection.records",
    "Subset": "regsel.selection.records",
    "TermTest": "regsel.selection.records",
    "Backtest": "regsel.strijov.forecast_result",
    "Forecast": "regsel.strijov.forecast_result",
    "Multilevel": "regsel.strijov.multilevel_result",
    "MultilevelPredictions": "regsel.strijov.multilevel_result",
    "Submodel": "regsel.strijov.multilevel_result",
    "SplitTest": "regsel.strijov.mixture.order",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'regsel' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
