"""regsel methods"""

from regsel.cli.console import FormatOption
from regsel.cli.study_options import PluginOption
from regsel.report.document import Document, Format, TextTable
from regsel.report.output import show


def command(plugin: PluginOption = None, form: FormatOption = Format.RICH) -> None:
    """List the methods and their options."""
    from regsel.methods.registry import catalogue
    from regsel.plugins.registry import load_plugin

    for path in plugin or ():
        load_plugin(path)
    records = catalogue()
    notes = [
        "Options show their defaults; of several choices, the first is the default.",
        "Write --method BWE:alpha=0.01, or in a config {name: BWE, alpha: 0.01}.",
    ]
    rows = [
        [
            f"{r['name']} ({r['aliases']})" if r["aliases"] else r["name"],
            r["rule"],
            r["options"].replace("|", " | "),
        ]
        for r in records
    ]
    show(
        Document(
            [TextTable("Methods", ["name", "rule", "options"], rows, notes, prose=True)], records, records
        ),
        form,
    )
