"""A config to the plan of a study: its cells, and the methods that run in each."""

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from regsel.core.errors import InputError, did_you_mean
from regsel.core.pool import available_cores
from regsel.core.terms import Terms
from regsel.methods.base import Method
from regsel.methods.registry import PAPER_METHODS, label_methods
from regsel.plugins.fingerprint import environment
from regsel.study.config import AXES, MAX_M, Config, Reading, parse_config
from regsel.study.draws import stream_identity
from regsel.study.plan import Cell, Entry, Plan
from regsel.study.reference import read_reference
from regsel.study.scenario import Matrix, Scenario, digest

MAX_CELLS = 10_000
MAX_METHODS = 100
MAX_NUMBERS = 5 * 10**7  # n × m, where a trial's rows are needed
DEFAULT_N = 1000
DEFAULT_SIGMA = 0.5


def make_plan(raw: Mapping[str, Any], home: Path, title: str) -> tuple[Plan, dict[str, Method]]:
    """The plan, and the method of each series. Paths in the config are relative to `home`."""
    config = parse_config(raw)
    cases = config.expanded()
    count = sum(math.prod(len(case[axis]) for axis in AXES if axis in case) for case in cases)
    if count > MAX_CELLS:
        raise InputError(f"the grid has {count:,} cells, over the limit of {MAX_CELLS:,}. List fewer values.")
    metrics = sorted(config.metrics or [])
    shared = [environment(), stream_identity(), config.seed, metrics, config.budget]
    read_design = cache(lambda name, reading: _read_design(home / name, reading))
    cells: list[Cell] = []
    methods: dict[str, Method] = {}
    for case in cases:
        if len(case.get("methods", [])) > MAX_METHODS:
            raise InputError(f"methods lists over {MAX_METHODS}, the limit. Split the study.")
        labelled = label_methods(case.get("methods", PAPER_METHODS))
        keys = {label: digest([*shared, method.identity()]) for label, method in labelled.items()}
        design, left_out = (
            read_design(case["design"], case.get("read", Reading())) if "design" in case else (None, [])
        )
        if left_out and isinstance(case.get("beta"), list):
            raise InputError(
                f"the design's column {left_out[0]!r} is left out, so a list in beta is ambiguous. "
                "Give beta as {name: value}."
            )
        for scenario in _scenarios(case, design):
            entries = [
                _entry(label, method, keys[label], scenario, config) for label, method in labelled.items()
            ]
            methods |= {entry.series: labelled[entry.label] for entry in entries}
            cell = Cell(len(cells), scenario, entries, case.get("N", DEFAULT_N), case.get("label", ""))
            if precision := case.get("precision"):
                cell.N, cell.width, cell.max_N = precision.min_N, precision.width, precision.max_N
            cells.append(cell)
    plan = Plan(
        title=config.title or title,
        cells=cells,
        seed=config.seed,
        stream=stream_identity(),
        engine=config.engine,
        cores=config.cores or [available_cores()],
        timed=isinstance(raw.get("cores"), list | tuple),
        metrics=metrics,
        budget=config.budget,
        config=_resolved(config, raw),
        reference=read_reference(home / config.reference) if config.reference else [],
    )
    _check_methods(plan)
    return plan, methods


def _scenarios(case: dict[str, Any], design: Matrix | None) -> Iterator[Scenario]:
    axes = {axis: case[axis] for axis in AXES if axis in case}
    if design:
        for axis, size in zip("nm", design.values.shape, strict=True):
            if axes.setdefault(axis, [size]) != [size]:
                raise InputError(
                    f"{axis} is {axes[axis]}, but the design {design.label} has {size}. Remove {axis}."
                )
        if axes.keys() & {"rho", "correlation"}:
            raise InputError("design fixes the regressors' correlation. Remove rho and correlation.")
    if "correlation" in axes:
        axes["correlation"] = [
            kind if isinstance(kind, str) else Matrix(np.array(kind), f"matrix-{digest(kind)[:6]}")
            for kind in axes["correlation"]
        ]
    for key in ["m", "n", *([] if "beta" in case else ["k"])]:
        if key not in axes:
            meaning = {"k": "true regressors", "m": "candidate regressors", "n": "rows in a trial"}[key]
            raise InputError(f"the key {key!r} is missing. Add the number of {meaning}.")
    axes = {axis: axes[axis] for axis in AXES if axis in axes}
    for values in itertools.product(*axes.values()):
        settings = dict(zip(axes, values, strict=True))
        if "snr" not in settings:
            settings.setdefault("sigma", DEFAULT_SIGMA)
        if "beta" in case:
            settings["k"], settings["beta"] = _leading(case["beta"], settings.get("k"), settings["m"], design)
        else:
            settings.setdefault("pattern", "paper")
        yield _checked(Scenario(**settings, design=design))


def _leading(beta: Any, k: int | None, m: int, design: Matrix | None) -> tuple[int, tuple[float, ...]]:
    """k, and the coefficients that `beta` gives."""
    if isinstance(beta, dict):
        names = design.names if design else [f"x{j + 1}" for j in range(m)]
        for name in beta.keys() - set(names):
            raise InputError(f"beta names {name!r}, which is not a regressor. {did_you_mean(name, names)}")
        used = [beta.get(name, 0.0) for name in names]
        if k not in (None, np.count_nonzero(used)):
            raise InputError(f"k is {k}, but beta names {np.count_nonzero(used)} true regressors. Remove k.")
    else:
        used = beta[:k]
        if k is not None and len(beta) < k:
            raise InputError(f"k is {k}, but beta has only {len(beta)} values. Add some, or lower k.")
        if not all(used) and any(beta[len(used) :]):
            raise InputError(f"k is {k}, which would cut beta off after a zero. Remove k to use all of beta.")
        if len(used) > m:
            raise InputError(f"beta gives {len(used)} coefficients, but m is {m}. Raise m, or shorten beta.")
    return int(np.count_nonzero(used)), tuple(np.trim_zeros(used, "b"))


def _checked(scenario: Scenario) -> Scenario:
    k, m, rho, correlation = scenario.k, scenario.m, scenario.rho, scenario.correlation
    if k > m:
        raise InputError(
            f"k is {k} where m is {m}, but the k true regressors are among the m. Lower k or raise m."
        )
    if isinstance(correlation, Matrix):
        if len(correlation.values) != m:
            raise InputError(
                f"correlation has {len(correlation.values)} rows, but m is {m}. Make them agree."
            )
        if rho:
            raise InputError("correlation is a matrix, so rho has no meaning. Remove rho.")
    if correlation == "equal" and 1 + (m - 1) * rho < 1e-10:
        raise InputError(
            f"rho is {rho}, but an equal correlation of {m} regressors is positive definite "
            f"only above {-1 / (m - 1):.4g}. Raise rho."
        )
    if abs(rho) > 1 - 1e-10:
        raise InputError(f"rho is {rho}, too near 1 for the correlation to be positive definite. Lower it.")
    if scenario.snr and not scenario.coefficients.any():
        raise InputError("snr cannot set the noise where k is 0, since there is no signal. Give sigma there.")
    if scenario.outliers and not scenario.n_outliers:
        raise InputError(
            f"outliers is {scenario.outliers}, under half a row of {scenario.n}. Raise it, or use 0."
        )
    return scenario


def _entry(label: str, method: Method, key: str, scenario: Scenario, config: Config) -> Entry:
    obstacle = method.obstacle(scenario.n, Terms.plain(scenario.m))
    on_rows = scenario.needs_rows or config.engine != "fast" or method.traits.needs_rows
    if on_rows and scenario.n * scenario.m > MAX_NUMBERS:
        raise InputError(
            f"n × m is {scenario.n * scenario.m:,}, over the limit of {MAX_NUMBERS:,} for trials that need "
            "their rows. Lower n, or use normal noise and least-squares methods on the fast engine."
        )
    return Entry(label, {"name": method.name, **method.options()}, digest([key, scenario.key]), obstacle)


def _check_methods(plan: Plan) -> None:
    running = {entry.label for _, entry in plan.entries()}
    specs: dict[str, Any] = {}
    for entry in (entry for cell in plan.cells for entry in cell.entries):
        if entry.label not in running:
            raise InputError(
                f"{entry.label} can run in no cell: {entry.obstacle}. Raise n, or change methods."
            )
        if specs.setdefault(entry.label, entry.spec) != entry.spec:
            raise InputError(f"{entry.label} has different options in two cases. Give each its own label.")
    if plan.timed and any(cell.width for cell in plan.cells):
        raise InputError("a list of cores times a fixed N. Replace precision with N, or give one core count.")


def _read_design(path: Path, reading: Reading) -> tuple[Matrix, list[str]]:
    """X, and the columns that were left out unasked."""
    from regsel.data.table import read_table
    from regsel.design.design import make_design

    options = dict(reading)
    try:
        table = read_table(
            path, **{key: options.pop(key) for key in ("na", "decimal", "header", "encoding", "sheet")}
        )
        design = make_design(table, split_factors=True, **options)
    except InputError as error:
        hint = " In a config, such options go under read, as in `read: {header: 1}`." * (" --" in str(error))
        raise InputError(f"{error}{hint}") from None
    if not 1 <= design.X.shape[1] <= MAX_M:
        raise InputError(f"the design {path} has {design.X.shape[1]} usable columns. It needs 1 to {MAX_M}.")
    return Matrix(np.ascontiguousarray(design.X), path.name, tuple(design.column_names)), list(
        design.left_out
    )


def _resolved(config: Config, raw: Mapping[str, Any]) -> dict[str, Any]:
    """The config in plain types, with its defaults written out, such that it would run again."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Method):
            value = {"name": value.name, **value.options()}
        elif isinstance(value, BaseModel):
            value = value.model_dump(exclude_defaults=isinstance(value, Reading))
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return (
            value if isinstance(value, str | int | float | None) else getattr(value, "__name__", repr(value))
        )

    def keys(case: Any) -> dict[str, Any]:
        given = {key: value for key, value in case if value is not None and key != "cases"}
        return {
            key: value[0] if key in AXES and len(value) == 1 else plain(value) for key, value in given.items()
        }

    resolved = keys(config)
    if config.cores and not isinstance(raw["cores"], list | tuple):
        resolved["cores"] = config.cores[0]
    for (first, second), default in [
        (("N", "precision"), DEFAULT_N),
        (("sigma", "snr"), DEFAULT_SIGMA),
        (("pattern", "beta"), "paper"),
    ]:
        if second not in resolved:
            resolved.setdefault(first, default)
    resolved.setdefault("methods", PAPER_METHODS)
    return resolved | ({"cases": [keys(case) for case in config.cases]} if config.cases else {})
