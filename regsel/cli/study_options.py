"""The arguments and options that the study commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

FolderArgument = Annotated[Path, Argument(metavar="DIR", help="A results folder.", show_default=False)]
PluginOption = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load your own methods; repeatable.")
]
ShowOption = Annotated[
    list[str] | None,
    Option("--show", metavar="NAME", help="Also print a measure such as fdr, or frequencies or differences."),
]
