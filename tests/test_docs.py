"""The manual's examples run as written and print what it shows, and its links lead somewhere.

A block marked `text output` is part of what the example before it prints. A line of `...` marks a cut.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from regsel.study.run import prepare

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^```(sh|python|yaml|text output)\n(.*?)^```", text, re.S | re.M)


def run_example(language, code, folder):
    """What the example prints, on both streams."""
    script = folder / f"example.{language}"
    script.write_text(code, encoding="utf-8")
    if language == "yaml":
        assert prepare(script, ()).plan.cells
        return ""
    done = subprocess.run(
        ["bash", "-e", script] if language == "sh" else [sys.executable, script],
        cwd=folder,
        env=os.environ
        | {"PATH": str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"], "COLUMNS": "80"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, code + done.stderr
    return done.stdout + done.stderr


def missing_parts(shown, printed):
    """The parts of a pasted output that were not printed. Spacing and line breaks do not count."""
    printed = " ".join(printed.split())
    parts = re.split(r"^\.\.\.$", shown, flags=re.M)
    return [part for part in parts if " ".join(part.split()) not in printed]


def test_a_changed_output_is_noticed():
    assert not missing_parts("BIC   62.3\n...\nseed 1\n", "BIC 62.3\nAIC 12.6\nseed 1\n")
    assert missing_parts("BIC   62.4\n...\nseed 1\n", "BIC 62.3\nAIC 12.6\nseed 1\n") == ["BIC   62.4\n"]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    printed = ""
    for language, code in examples(page):
        if language == "text output":
            assert not missing_parts(code, printed), f"The example now prints:\n{printed}"
        else:
            printed = run_example(language, code, tmp_path)


def test_links():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
