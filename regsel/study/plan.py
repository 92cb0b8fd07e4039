"""What a study consists of. All of it is stored with the results."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from regsel.engines.base import DEFAULT_BUDGET, Effort, EngineName
from regsel.engines.budget import Allowance
from regsel.study.generator import Generator, Settings

_ALLOWANCE = Allowance(DEFAULT_BUDGET, no_full_model=DEFAULT_BUDGET / 100)


@dataclass(frozen=True)
class Entry:
    """A method in a cell."""

    label: str
    spec: dict[str, Any]  # its name and options
    series: str  # names its trials in the store: a hash of all that they depend on
    obstacle: str | None = None  # why it cannot run in this cell


@dataclass
class Cell:
    """One combination of the settings, and the methods that run on its trials."""

    number: int
    scenario: Generator  # with this cell's settings
    entries: list[Entry]
    N: int  # under `precision`, the trials so far found necessary
    label: str = ""
    width: float | None = None  # under `precision`, the interval's
    max_N: int | None = None

    @property
    def runnable(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.obstacle]


@dataclass
class Plan:
    """A config, checked and laid out as cells."""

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

    def effort(self, scenario: Generator) -> Effort:
        """What an exact search may spend on one trial."""
        return Effort(self.budget or _ALLOWANCE.units(scenario.n, scenario.terms))

    def settings(self) -> list[Settings]:
        """Each cell's number, settings and label, as the leading columns of a table."""
        unused = set.intersection(*(cell.scenario.optional_columns() for cell in self.cells))
        unused.difference_update(*self.reference)
        rows = []
        for cell in self.cells:
            own = {name: value for name, value in cell.scenario.settings().items() if name not in unused}
            rows.append({"cell": cell.number, **own, "case": cell.label})
        return rows

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(entry.label for cell in self.cells for entry in cell.entries))
