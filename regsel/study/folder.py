"""A results folder: which files are regsel's, who may write there, and setting old ones aside."""

import io
import json
import logging
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from regsel.core.errors import InputError
from regsel.core.text import write_csv
from regsel.study.plan import Plan
from regsel.study.yamlfile import to_yaml

STORE = "trials.sqlite"
# Made from the store. They are removed when a run starts and ends, so that none is ever stale.
_DERIVED = ["summary.csv", "frequencies.csv", "differences.csv", "report.html", "study-*.png", "study-*.pdf"]
_OWN = [f"{STORE}-journal", STORE, "resolved.yaml", "run.json", *_DERIVED]

log = logging.getLogger("regsel")


@contextmanager
def claim(folder: Path, fresh: bool) -> Iterator[None]:
    """Hold `folder` for one run. With `fresh`, first move its results to a subfolder."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # SQLite's locks work on every system, and end with their process however it ends.
        lock = sqlite3.connect(folder / ".lock", timeout=0)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        cause = "Another run is writing to" if busy else f"Cannot write ({error}) to"
        raise InputError(
            f"{cause} {folder}. {'Wait for it, or give' if busy else 'Give'} another --out."
        ) from None
    with closing(lock):
        own = _existing(folder, _OWN)
        if fresh and own:
            (folder / "previous").mkdir(exist_ok=True)
            aside = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=folder / "previous"))
            aside.chmod(folder.stat().st_mode)
            for path in own:
                path.rename(aside / path.name)
            log.info(f"The earlier results are now in {aside}.")
        elif own and not (folder / STORE).exists():
            raise InputError(f"{own[0]} is in the way. Give another --out, or --fresh to set it aside.")
        yield


def remove_derived(folder: Path) -> None:
    for path in _existing(folder, _DERIVED):
        path.unlink(missing_ok=True)


def write_inputs(folder: Path, plan: Plan, home: Path) -> None:
    """The config as resolved, with its paths relative to `folder`, and what ran it."""
    remove_derived(folder)

    def moved(keys: dict[str, Any]) -> dict[str, Any]:
        paths = keys.keys() & {"design", "reference"}
        return keys | {key: os.path.relpath((home / keys[key]).resolve(), folder.resolve()) for key in paths}

    config = moved(plan.config)
    if "cases" in config:
        config["cases"] = list(map(moved, config["cases"]))
    _write(folder / "resolved.yaml", to_yaml(config))
    facts = {"seed": plan.seed, "stream": plan.stream, "engine": plan.engine, "versions": plan.versions}
    _write(folder / "run.json", json.dumps(facts, indent=2) + "\n")


def write_records(path: Path, records: Sequence[dict[str, Any]]) -> None:
    if records:
        text = io.StringIO()
        write_csv(text, list(records[0]), (list(record.values()) for record in records))
        _write(path, text.getvalue())


def _write(path: Path, text: str) -> None:
    """Whole or not at all."""
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def _existing(folder: Path, patterns: list[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]
