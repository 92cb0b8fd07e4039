"""The arguments and options that the study commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from regsel.core.own_files import report_files

if TYPE_CHECKING:
    from regsel.study.plan import Plan

FolderArgument = Annotated[Path, Argument(metavar="DIR", help="A results folder.", show_default=False)]
RunOption = Annotated[
    int | None, Option(metavar="N", help="One of the runs that `report --list` shows. Default: the latest.")
]
PluginOption = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load your own methods; repeatable.")
]
ShowOption = Annotated[
    list[str] | None,
    Option("--show", metavar="NAME", help="Also print a measure such as fdr, or frequencies or differences."),
]


def report_files_of(plan: "Plan") -> list[str]:
    """The files that a study's report may consist of."""
    from regsel.study.folder import TABLES
    from regsel.study.summary import measures_of

    figures = ["accuracy", "timing", "cost", *(measure.name for measure in measures_of(plan))]
    return [*TABLES, *report_files(f"study-{figure}" for figure in figures)]
