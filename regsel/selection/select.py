"""`regsel.select`: from the user's data and options to a result."""

from numbers import Real
from typing import Any

from regsel.core.errors import InputError
from regsel.core.numbers import check_whole
from regsel.design.design import make_design
from regsel.design.plain import plain_design
from regsel.design.wishes import Names
from regsel.engines.base import EngineName
from regsel.methods.registry import label_methods
from regsel.selection.result import SelectResult
from regsel.selection.searcher import Searcher, Watcher


def select(
    X: Any,
    y: Any,
    method: Any = None,
    *,
    x: Names = None,
    drop: Names = None,
    keep: Names = None,
    factor: Names = None,
    weights: Any = None,
    na: Names = None,
    split_factors: bool = False,
    squares: bool = False,
    interactions: bool = False,
    complete_cases: bool = False,
    max_size: int | None = None,
    holdout: float | None = None,
    budget: float | None = None,
    seed: int = 1,
    cores: int | None = None,
    engine: EngineName = "fast",
    progress: Watcher | None = None,
) -> SelectResult:
    """Choose the terms of a linear model for y.

    `X` is a DataFrame, an array, a dict of columns or a file's path; `y` is a column's name, or its values.
    `method` is one method or a list, each a name such as "BWE:alpha=0.01", a dict or a function. By default
    BIC leads (EBIC, once the columns outnumber half the rows), and the paper's five run when asked for.
    The other arguments are the options of `regsel select`.
    """
    if y is None:
        raise InputError("Give the response: a column's name, or its values.")
    _check_numbers(max_size, holdout, budget, seed, cores, engine)
    if method is not None:
        method = label_methods(method if isinstance(method, (list, tuple)) else [method])
    design = None
    as_given = x is drop is keep is factor is weights is na is max_size is None
    if as_given and not (squares or interactions):
        design = plain_design(X, y)
    if design is None:
        design = make_design(
            X,
            y,
            x=x,
            drop=drop,
            keep=keep,
            factor=factor,
            weights=weights,
            na=na,
            split_factors=split_factors,
            squares=squares,
            interactions=interactions,
            complete_cases=complete_cases,
            max_size=max_size,
        )
    return SelectResult(Searcher(design, holdout, budget, seed, cores, engine, progress), method or None)


def _check_numbers(max_size: Any, holdout: Any, budget: Any, seed: Any, cores: Any, engine: Any) -> None:
    check_whole("seed", seed, 0)
    check_whole("max_size", max_size, 0)
    check_whole("cores", cores, 1)
    if holdout is not None and not (isinstance(holdout, Real) and 0 < float(holdout) < 1):
        raise InputError(f"--holdout is the share of the rows to hold out, between 0 and 1, not {holdout!r}.")
    if budget is not None and not (isinstance(budget, Real) and float(budget) > 0):
        raise InputError(f"--budget must be a positive number, not {budget!r}.")
    if engine not in ("fast", "statsmodels"):
        raise InputError(f"The engine is fast or statsmodels, not {engine!r}.")
