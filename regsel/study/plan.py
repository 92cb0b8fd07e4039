"""What a study consists of. All of it is stored with the results."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from regsel.engines.base import DEFAULT_BUDGET, Effort, EngineName
from regsel.study.scenario import Scenario


@dataclass(frozen=True)
class Entry:
    """A method in a cell."""

    label: str
    spec: dict[str, Any]  # its name and options
    series: str  # names its trials in the store: a hash of all that they depend on
    obstacle: str | None = None


@dataclass
class Cell:
    number: int
    scenario: Scenario
    entries: list[Entry]
    N: int  # under `precision`, the trials so far found necessary
    label: str = ""
    width: float | None = None  # under `precision`, the interval's
    max_N: int | None = None

    @property
    def runnable(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.obstacle]

    def settings(self) -> dict[str, Any]:
        return {"cell": self.number, **self.scenario.settings(), "case": self.label}


@dataclass
class Plan:
    title: str
    cells: list[Cell]
    seed: int
    stream: str
    engine: EngineName
    cores: list[int]
    timed: bool  # each method alone, on each number of cores in turn
    metrics: list[str]
    budget: float | None
    config: dict[str, Any]  # as resolved
    reference: list[dict[str, Any]] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    finished: bool = False

    def entries(self) -> Iterator[tuple[Cell, Entry]]:
        """The methods that can run, in each cell."""
        return ((cell, entry) for cell in self.cells for entry in cell.runnable)

    def effort(self, scenario: Scenario) -> Effort:
        """With too few rows for the full model a proof is out of reach, and more work seldom finds more."""
        return Effort(self.budget or DEFAULT_BUDGET / (100 if scenario.m > scenario.n - 2 else 1))

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(entry.label for cell in self.cells for entry in cell.entries))
