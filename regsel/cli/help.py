"""Help that lists a command's options by purpose. Typer's own panels would load rich."""

from collections.abc import Mapping, Sequence
from typing import Any

from typer.core import TyperCommand


def grouped(groups: Mapping[str, Sequence[str]]) -> type[TyperCommand]:
    """A command class. `groups` has each heading's parameters; any others come last."""
    headings = {name: heading for heading, names in groups.items() for name in names}

    class Grouped(TyperCommand):
        def format_options(self, ctx: Any, formatter: Any) -> None:  # their types are private to Typer
            sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in groups}
            for parameter in self.get_params(ctx):
                if record := parameter.get_help_record(ctx):
                    sections.setdefault(headings.get(parameter.name or "", "Options"), []).append(record)
            for heading, records in sections.items():
                with formatter.section(heading):
                    formatter.write_dl(records)

    return Grouped
