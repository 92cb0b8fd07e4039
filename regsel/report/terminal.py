"""Tables for a terminal or a log."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from regsel.core.text import printable
from regsel.report.document import Block, TextTable


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would end the program


def print_blocks(blocks: Sequence[Block]) -> None:
    console = _Console(highlight=False)
    for number, block in enumerate(blocks):
        if number:
            console.print()
        if isinstance(block, str):
            console.print(Text(printable(block)))
            continue
        console.print(Text(printable(block.title), style="bold"))
        for place, part in enumerate(block.parts(console.width)):
            if place:
                console.print()
            console.print(_rich_table(part))
        for note in block.notes:
            console.print(Text(printable(note), style="dim"))


def _rich_table(table: TextTable) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for i, name in enumerate(table.header):
        words = table.prose or i < table.keys
        title = Text("\n".join(map(printable, [*table.above[i : i + 1], name])))
        drawn.add_column(title, justify="left" if words else "right", no_wrap=not words, overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return drawn
