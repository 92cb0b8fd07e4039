"""What a command prints, in each output format. All text is taken literally."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from rich.cells import cell_len

from regsel.core.text import printable

_GAP = 2  # characters between columns
_PAGE = 76  # characters of a table that fit the text width of LaTeX's article class


class Format(StrEnum):
    RICH = "rich"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    keys: int = 1  # the leading columns, which name a row: set left, and repeated when a wide table is split
    prose: bool = False  # the other columns hold words, which are set left and may wrap

    def parts(self, width: int) -> Iterator["TextTable"]:
        """The table in groups of columns that fit `width` characters, so that no number is cut off."""
        needs = [_GAP + max(map(cell_len, column)) for column in zip(self.header, *self.rows, strict=True)]
        room = width + _GAP - min(sum(needs[: self.keys]), 2 * width // 3)
        start = self.keys
        for column in range(start + 1, len(needs)):
            if not self.prose and sum(needs[start : column + 1]) > room:
                yield replace(self._columns(start, column), notes=())
                start = column
        yield self._columns(start, len(needs))

    def _columns(self, start: int, stop: int) -> "TextTable":
        header, *rows = ([*row[: self.keys], *row[start:stop]] for row in [self.header, *self.rows])
        title = self.title + " (continued)" * (start > self.keys)
        return replace(self, title=title, header=header, rows=rows)


Block = TextTable | str  # a string is a paragraph


@dataclass(frozen=True)
class Document:
    blocks: Sequence[Block]  # for people: rich, Markdown and LaTeX
    records: Sequence[Mapping[str, Any]]  # for CSV
    payload: Any  # for JSON


def to_markdown(block: Block) -> str:
    if isinstance(block, str):
        # A leading sign or number would start a list.
        return re.sub(r"^(\d*)([-+.)])(?=\s)", r"\1\\\2", _markdown_text(block).lstrip())
    rule = [":--" if block.prose or i < block.keys else "--:" for i in range(len(block.header))]
    head, *body = ([_markdown_text(cell) for cell in row] for row in [block.header, *block.rows])
    table = "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
    return "\n\n".join([f"**{_markdown_text(block.title)}**", table, *map(to_markdown, block.notes)])


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#&~$])", r"\\\1", printable(text))


def to_latex(block: Block) -> str:
    """Needs the packages booktabs and longtable."""
    if isinstance(block, str):
        return _latex_text(block)
    same_number = "\n\n\\addtocounter{table}{-1}\n"
    return same_number.join(map(_latex_table, block.parts(_PAGE)))


def _latex_table(table: TextTable) -> str:
    others = len(table.header) - table.keys
    wrapping = f"p{{{0.7 / max(others, 1):.2f}\\linewidth}}"
    layout = "l" * table.keys + (wrapping if table.prose else "r") * others
    head, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in [table.header, *table.rows])
    lines = [
        r"\begingroup\small\setlength{\tabcolsep}{4pt}",
        rf"\begin{{longtable}}{{{layout}}}",
        rf"\caption{{{_latex_text(table.title)}}} \\",
        *[r"\toprule", head, r"\midrule", r"\endfirsthead", r"\toprule", head, r"\midrule", r"\endhead"],
        *body,
        r"\bottomrule",
        r"\end{longtable}",
        *(rf"\noindent {_latex_text(note)}\par" for note in table.notes),
        r"\endgroup",
    ]
    return "\n".join(lines)


_MATH = {
    **{"<": "<", ">": ">", "|": "|", "±": r"\pm", "×": r"\times", "−": "-", "≤": r"\le", "≥": r"\ge"},
    **{"²": "^2", "σ": r"\sigma", "α": r"\alpha", "β": r"\beta", "ρ": r"\rho", "χ": r"\chi"},
    **{"Δ": r"\Delta", "✓": r"\surd", "●": r"\bullet", "·": r"\cdot", "∞": r"\infty", "≈": r"\approx"},
}
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after \\ they would be read as its options
    | {sign: f"${code}$" for sign, code in _MATH.items()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def _latex_text(text: str) -> str:
    return printable(text).translate(_LATEX)
