"""Every trial's results, in SQLite. docs/store.md describes the format."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regsel.core.errors import InputError, RegselError
from regsel.study.plan import Plan
from regsel.study.plan_json import decode_plan, encode_plan
from regsel.study.records import Chunk

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"rgsl")
_COMMIT_SECONDS = 1.0
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE plans (id INTEGER PRIMARY KEY, plan TEXT);
CREATE TABLE matrices (key TEXT PRIMARY KEY, columns INTEGER, data BLOB);
CREATE TABLE series (series TEXT PRIMARY KEY, layout TEXT);
CREATE TABLE chunks (
    series TEXT, start INTEGER, stop INTEGER, engine TEXT, seconds REAL, fits INTEGER, records BLOB,
    PRIMARY KEY (series, start)
);
CREATE TABLE failures (series TEXT PRIMARY KEY, trial INTEGER, traceback TEXT);
CREATE TABLE timings (series TEXT, cores INTEGER, seconds REAL, PRIMARY KEY (series, cores));
COMMIT;
"""


class Cost(NamedTuple):
    seconds: float
    fits: float
    engines: str


class Store:
    def __init__(self, path: Path | None, create: bool = False) -> None:
        """Without a path, the store is in memory."""
        self.path = path
        self._pending: list[Chunk] = []
        self._committed = time.monotonic()
        self._plan_id: int | None = None
        with self._errors():
            self._db = sqlite3.connect(path or ":memory:", timeout=60, check_same_thread=False)
            self._db.execute("PRAGMA cache_size = -500")  # in KB; records are written once and read in order
        if create and not self._query("SELECT 1 FROM sqlite_master"):
            with self._errors():
                self._db.executescript(_SCHEMA)
        if self._query("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise InputError(f"{path} holds no regsel results. Give another folder, or run the study first.")
        if (version := self._query("PRAGMA user_version")[0][0]) > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, from a newer regsel. Upgrade regsel to open it.")

    def close(self) -> None:
        self._db.close()

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self.close()

    def save_plan(self, plan: Plan) -> None:
        """Record this run's plan, or bring it up to date. Earlier runs' plans stay."""
        text, matrices = encode_plan(plan)
        with self._transaction():
            for key, matrix in matrices.items() if self._plan_id is None else ():
                row = key, matrix.shape[1], matrix.astype("<f8").tobytes()
                self._db.execute("INSERT OR IGNORE INTO matrices VALUES (?, ?, ?)", row)
            self._plan_id = self._db.execute(
                "REPLACE INTO plans VALUES (?, ?)", (self._plan_id, text)
            ).lastrowid

    def plan(self) -> Plan | None:
        """The latest run's."""
        found = self._query("SELECT plan FROM plans ORDER BY id DESC LIMIT 1")
        return decode_plan(found[0][0], self._matrix) if found else None

    def _matrix(self, key: str) -> np.ndarray:
        ((columns, data),) = self._query("SELECT columns, data FROM matrices WHERE key = ?", key)
        return np.frombuffer(data, "<f8").reshape(-1, columns)

    def add(self, chunks: Iterable[Chunk]) -> None:
        """Keep finished work, and commit it about once a second."""
        self._pending.extend(chunks)
        if time.monotonic() - self._committed >= _COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        with self._transaction():
            pass

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Also writes the pending work. One that Ctrl-C cuts short is made again, so that may be repeated."""
        with self._errors(), self._db:
            for series, start, records, engine, seconds, fits, failure in self._pending:
                layout = json.dumps(records.dtype.descr)
                self._db.execute("INSERT OR IGNORE INTO series VALUES (?, ?)", (series, layout))
                row = series, start, start + len(records), engine, seconds, fits, records.tobytes()
                self._db.execute("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", row)
                if failure:
                    self._db.execute(
                        "INSERT INTO failures VALUES (?, ?, ?) ON CONFLICT (series) DO UPDATE "
                        "SET trial = excluded.trial, traceback = excluded.traceback "
                        "WHERE excluded.trial < trial",
                        (series, failure[0], failure[1].encode(errors="backslashreplace").decode()),
                    )
            yield
        self._pending.clear()
        self._committed = time.monotonic()

    def add_timing(self, series: str, cores: int, seconds: float) -> None:
        with self._transaction():
            self._db.execute("REPLACE INTO timings VALUES (?, ?, ?)", (series, cores, seconds))

    def timings(self, series: str) -> dict[int, float]:
        return dict(self._query("SELECT cores, seconds FROM timings WHERE series = ?", series))

    def series(self) -> set[str]:
        return {series for (series,) in self._query("SELECT series FROM series")}

    def gaps(self, series: str, start: int, stop: int) -> list[tuple[int, int]]:
        """The ranges of trials, between these two, that are not stored."""
        gaps = []
        for first, last in [*self._chunks("start, stop", series, start, stop), (stop, stop)]:
            if first > start:
                gaps.append((start, first))
            start = last
        return gaps

    def read(self, series: str, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and the records of the stored trials in this range."""
        chunks = self._chunks("start, stop, records", series, start, stop)
        if not chunks:
            return np.empty(0, int), np.empty(0)
        ((layout,),) = self._query("SELECT layout FROM series WHERE series = ?", series)
        trials = np.concatenate([np.arange(first, last) for first, last, _ in chunks])
        records = np.frombuffer(b"".join(chunk[2] for chunk in chunks), list(map(tuple, json.loads(layout))))
        wanted = slice(*np.searchsorted(trials, [start, stop]))
        return trials[wanted], records[wanted]

    def cost(self, series: str, stop: int) -> Cost:
        """Of the trials before `stop`. A chunk that runs past it counts in proportion."""
        share = "(min(stop, ?2) - start) * 1.0 / (stop - start)"
        ((seconds, fits, engines),) = self._query(
            f"SELECT total(seconds * {share}), total(fits * {share}), group_concat(DISTINCT engine) "
            "FROM chunks WHERE series = ?1 AND start < ?2",
            *(series, stop),
        )
        return Cost(seconds, fits, "+".join(sorted((engines or "").split(","))))

    def failure(self, series: str, stop: int) -> tuple[int, str] | None:
        """The first failed trial before `stop`, and its traceback."""
        found = self._query(
            "SELECT trial, traceback FROM failures WHERE series = ? AND trial < ?", series, stop
        )
        return found[0] if found else None

    def _chunks(self, columns: str, series: str, start: int, stop: int) -> Sequence[Any]:
        first = "SELECT coalesce(max(start), 0) FROM chunks WHERE series = ?1 AND start <= ?2"
        where = f"series = ?1 AND start >= ({first}) AND start < ?3 AND stop > ?2"
        return self._query(f"SELECT {columns} FROM chunks WHERE {where} ORDER BY start", series, start, stop)

    def _query(self, sql: str, *values: Any) -> list[Any]:
        with self._errors():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise RegselError(
                f"Cannot use {self.path}: {error}. What it held is intact. "
                "Check the disk's free space and the folder's permissions, then run the same command again."
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path} is damaged: {error}. --fresh sets it aside and starts anew."
            ) from None
