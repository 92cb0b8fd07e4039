"""A self-contained HTML report, and its figures as PNG and PDF."""

import base64
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from regsel.report.document import Block, TextTable

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers back it up.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
MARKERS = "os^Dv<>PX*h"

# Users' names are never mathtext.
STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "pdf.fonttype": 42}


@dataclass(frozen=True)
class Picture:
    name: str  # the stem of its files
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Fold:
    """Tables that stay hidden until the reader opens them."""

    summary: str
    items: Sequence[Block]


Section = tuple[str, Sequence[Block | Picture | Code | Fold]]  # a heading and what stands under it

# Decorates each function that draws a figure.
styled = matplotlib.rc_context(STYLE)  # type: ignore[arg-type]


@styled
def write_page(folder: Path, title: str, sections: Sequence[Section]) -> Path:
    """Write report.html and each picture's files into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    images = {}
    for picture in (item for _, items in sections for item in items if isinstance(item, Picture)):
        png = folder / f"{picture.name}.png"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the tables beside it show such a name whole
            picture.figure.savefig(png, dpi=130)
            picture.figure.set_layout_engine("none")  # laid out once, which is half of the time
            picture.figure.savefig(folder / f"{picture.name}.pdf")
        images[picture.name] = base64.b64encode(png.read_bytes()).decode()
    templates = jinja2.Environment(loader=jinja2.PackageLoader("regsel.report", "."), autoescape=True)
    for kind in (TextTable, Picture, Fold):
        templates.tests[kind.__name__.lower()] = lambda item, kind=kind: isinstance(item, kind)
    path = folder / "report.html"
    page = templates.get_template("page.html").render(title=title, sections=sections, images=images)
    path.write_text(page, encoding="utf-8")
    return path
