"""A config to the plan of a study: its cells, and the methods that run in each."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from regsel.core.errors import InputError, did_you_mean
from regsel.core.pool import available_cores
from regsel.methods.base import Method
from regsel.methods.registry import PAPER_METHODS, label_methods
from regsel.plugins.fingerprint import environment
from regsel.study.cells import DEFAULT_PATTERN, DEFAULT_SIGMA, read_correlation, read_design, scenarios
from regsel.study.config import Config, DesignOptions, parse_config
from regsel.study.generator import Generator
from regsel.study.metrics import metrics_of
from regsel.study.plan import Cell, Entry, Plan
from regsel.study.records import series_name
from regsel.study.reference import read_reference
from regsel.study.resolution import check_resolution
from regsel.study.rows import SummaryRow
from regsel.study.scenario import Scenario
from regsel.study.scoring import Scorer
from regsel.study.stream import digest, stream_identity
from regsel.study.summary import columns_of, measures_of
from regsel.study.user_cells import count_cells, names_a_function, users_scenarios
from regsel.study.user_metric import parse_metrics

MAX_CELLS = 10_000
MAX_METHODS = 100
MAX_NUMBERS = 5 * 10**7  # n × m, where a trial's rows are needed
DEFAULT_N = 1000
LEAST_BUDGET = 10_000  # ten microseconds; a smaller number was surely meant as seconds


def make_plan(raw: Mapping[str, Any], home: Path, title: str) -> tuple[Plan, dict[str, Method]]:
    """The plan, and the method of each series. Paths in the config are relative to `home`."""
    config = parse_config(raw)
    cases = config.expanded()
    count = sum(map(count_cells, cases))
    if count > MAX_CELLS:
        raise InputError(f"the grid has {count:,} cells, over the limit of {MAX_CELLS:,}. List fewer values.")
    if any("block" in case for case in cases) and not any("block" in c.get("correlation", []) for c in cases):
        raise InputError("block has a meaning only with correlation: block. Add that, or remove block.")
    metrics, users_metrics = parse_metrics(config.metrics or [])
    shared = [environment(), stream_identity(), config.seed, config.budget]
    design_of = cache(lambda name, reading: read_design(home / name, reading))
    correlation_in = cache(lambda name: read_correlation(home / name))
    cells: list[Cell] = []
    methods: dict[str, Method] = {}
    for case in cases:
        labelled = label_methods(case.get("methods", PAPER_METHODS)[: MAX_METHODS + 1])
        if len(labelled) > MAX_METHODS:
            raise InputError(f"methods lists over {MAX_METHODS}, the limit. Split the study.")
        _check_budget(config, labelled)
        keys = {label: digest([*shared, method.identity()]) for label, method in labelled.items()}
        design, left_out = (
            design_of(case["design"], case.get("read", DesignOptions())) if "design" in case else (None, [])
        )
        if left_out and isinstance(case.get("beta"), list):
            raise InputError(
                f"the design's column {left_out[0]!r} is left out, so a list in beta is ambiguous. "
                "Give beta as {name: value}."
            )
        for scenario in (
            users_scenarios(case) if names_a_function(case) else scenarios(case, design, correlation_in)
        ):
            layout = Scorer(scenario, [*metrics_of(metrics, scenario), *users_metrics]).layout
            entries = [
                _entry(label, method, keys[label], scenario, layout, config)
                for label, method in labelled.items()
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
        users_metrics=users_metrics,
        budget=config.budget,
        config=_resolved(config, raw),
    )
    if config.reference:
        plan.reference = read_reference(home / config.reference, [cell.scenario for cell in cells])
    specs = [spec for case in cases for spec in case.get("methods", [])]
    _check_methods(
        plan, {str(spec["label"]) for spec in specs if isinstance(spec, Mapping) and "label" in spec}
    )
    _check_columns(plan)
    if config.baseline:
        plan.baseline = _baseline(config.baseline, plan)
    return plan, methods


def _entry(
    label: str, method: Method, key: str, scenario: Generator, layout: np.dtype, config: Config
) -> Entry:
    obstacle, traits = method.obstacle(scenario.n, scenario.terms), method.traits
    if scenario.signal_to_noise is not None and not obstacle:
        check_resolution(label, traits, scenario.n, scenario.signal_to_noise)
    _check_size(scenario, scenario.n, "n", config.engine != "fast" or traits.needs_rows)
    if traits.needs_validation:
        _check_size(scenario, scenario.validation or scenario.n, "validation", False)
    spec = {"name": method.name, **method.options()}
    return Entry(label, spec, series_name(digest([key, scenario.fingerprint]), layout), obstacle)


def _check_size(scenario: Generator, rows: int, key: str, needs_rows: bool) -> None:
    m = scenario.m
    if rows * m <= MAX_NUMBERS:
        return
    if scenario.needs_rows or needs_rows:
        raise InputError(
            f"{key} × m is {rows * m:,}, over the limit of {MAX_NUMBERS:,} for trials that need their rows. "
            f"Lower {key}, or use normal noise and least-squares methods on the fast engine."
        )
    if m * m > MAX_NUMBERS:
        raise InputError(f"{key} × m and m² are both over the limit of {MAX_NUMBERS:,}. Lower {key} or m.")


def _check_budget(config: Config, labelled: dict[str, Method]) -> None:
    """Refuse a budget that would leave every trial unproven."""
    if config.budget is None or config.budget >= LEAST_BUDGET or config.engine != "fast":
        return
    for label, method in labelled.items():
        if method.traits.exhaustive:
            raise InputError(
                f"budget is {config.budget:g}, too little for {label} to search at all. A config counts it "
                "in units of about a nanosecond, where select counts billions. "
                f"For about {config.budget:g} seconds a trial, write budget: {config.budget:g}e9."
            )


def _check_methods(plan: Plan, own_labels: set[str]) -> None:
    """A label that the user gave may stand for other options in another case."""
    running = {entry.label for _, entry in plan.entries()}
    specs: dict[str, Any] = {}
    for entry in (entry for cell in plan.cells for entry in cell.entries):
        if entry.label not in running:
            raise InputError(
                f"{entry.label} can run in no cell: {entry.obstacle}. Raise n, or change methods."
            )
        if specs.setdefault(entry.label, entry.spec) != entry.spec and entry.label not in own_labels:
            raise InputError(f"{entry.label} has different options in two cases. Give it a label in each.")
    if plan.timed and any(cell.width for cell in plan.cells):
        raise InputError("a list of cores times a fixed N. Replace precision with N, or give one core count.")


def _check_columns(plan: Plan) -> None:
    """Users name their metrics and their generators' options, and each name becomes a column."""
    if not plan.has_users_generator_or_metric:
        return
    settings = dict.fromkeys(name for cell in plan.cells for name in cell.scenario.settings())
    measured = [column for measure in measures_of(plan) for column in columns_of(measure, ratios=True)]
    columns = Counter(
        [*SummaryRow.__annotations__, "trial", "selected", "truth", "status", *settings, *measured]
    )
    name, count = columns.most_common(1)[0]
    if count > 1:
        raise InputError(
            f"two columns of the results would be named {name!r}. Rename that option of your generator, or "
            "label that metric, as in {name: mine, label: other}."
        )


def _baseline(wanted: str, plan: Plan) -> str:
    found = [label for label in plan.labels if label.casefold() == wanted.casefold()]
    if not found:
        raise InputError(
            f"baseline is {wanted!r}, which is not among the methods. {did_you_mean(wanted, plan.labels)}"
        )
    if not any(measure.median for measure in measures_of(plan)):
        raise InputError("baseline needs a metric to compare. Add one, as in metrics: [model_error].")
    return wanted if wanted in found else found[0]


def _resolved(config: Config, raw: Mapping[str, Any]) -> dict[str, Any]:
    """The config in plain types, with its defaults written out, such that it would run again."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Method):
            value = {"name": value.name, **value.options()}
        elif isinstance(value, BaseModel):
            value = value.model_dump(exclude_defaults=isinstance(value, DesignOptions))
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
            key: value[0] if key in Scenario.axes() and len(value) == 1 else plain(value)
            for key, value in given.items()
        }

    resolved = keys(config)
    if config.cores and not isinstance(raw["cores"], list | tuple):
        resolved["cores"] = config.cores[0]
    defaults: dict[tuple[str, str], object] = {("N", "precision"): DEFAULT_N}
    if not any("generator" in case for case in config.expanded()):
        defaults |= {("sigma", "snr"): DEFAULT_SIGMA, ("pattern", "beta"): DEFAULT_PATTERN}
    for (first, second), default in defaults.items():
        if second not in resolved:
            resolved.setdefault(first, default)
    resolved.setdefault("methods", PAPER_METHODS)
    return resolved | ({"cases": [keys(case) for case in config.cases]} if config.cases else {})
