"""Tables for a terminal or a log."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from regsel.report.document import Block, Table
from regsel.text import printable

_GAP = 2


def print_blocks(blocks: Sequence[Block]) -> None:
    console = Console(highlight=False)
    for number, block in enumerate(blocks):
        if number:
            console.print()
        if isinstance(block, str):
            console.print(Text(printable(block)))
            continue
        console.print(Text(printable(block.title), style="bold"))
        for part, columns in enumerate(_parts(block, console.width)):
            if part:
                console.print()
            console.print(_rich_table(block, columns))
        for note in block.notes:
            console.print(Text(printable(note), style="dim"))


def _parts(table: Table, width: int) -> Iterator[list[int]]:
    """Groups of columns that fit the width, so that no number is ever cut short."""
    needs = [_GAP + max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]
    keys = list(range(table.keys))
    room = width + _GAP - min(sum(needs[: table.keys]), 2 * width // 3)
    part: list[int] = []
    for column in range(table.keys, len(needs)):
        if part and not table.prose and sum(needs[i] for i in [*part, column]) > room:
            yield keys + part
            part = []
        part.append(column)
    yield keys + part


def _rich_table(table: Table, columns: list[int]) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for i in columns:
        words = table.prose or i < table.keys
        title = Text(printable(table.header[i]))
        drawn.add_column(title, justify="left" if words else "right", no_wrap=not words, overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(row[i])) for i in columns))
    return drawn
