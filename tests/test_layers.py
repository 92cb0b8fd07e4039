"""Imports run downward."""

import ast

from conftest import ROOT

LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"report"},
    {"study", "selection", "regimes"},
    {"data"},
    {"methods"},
    {"evidence"},
    {"engines"},
    {"pool", "text", "validation"},
    {"errors"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def test_imports_run_downward():
    upward = []
    for path in (ROOT / "regsel").rglob("*.py"):
        own = path.relative_to(ROOT / "regsel").with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, *inner in ((prefix + alias.name).split(".") for alias in node.names):
                    if (
                        package == "regsel"
                        and inner
                        and inner[0] != own
                        and DEPTH.get(inner[0], 99) <= DEPTH[own]
                    ):
                        upward.append(f"{path.name} imports {'.'.join(inner)}")
    assert not upward
