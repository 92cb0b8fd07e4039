"""A user's series as a matrix with one period a row."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, timedelta, timezone
from typing import Any

import numpy as np

from regsel.data.cells import as_text, is_missing, spelling
from regsel.data.design import Names
from regsel.data.table import Table, as_names, read_table
from regsel.data.timeline import Timeline, lay_out
from regsel.data.timestamps import DATE_ORDERS, DAY, HOUR, SECOND, is_date, parse_stamps, split_stamp
from regsel.engines.problem import Floats, Ints
from regsel.errors import InputError

_TIME_NAMES = {"time", "timestamp", "date", "datetime", "ds", "t", "epoch"}
_HOUR_NAMES = {"hour", "hr", "time"}
_SPARSEST = 100  # times for each value


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    source: str
    periods: Floats  # (periods, P): the complete ones, with NaN for gaps
    begun: Floats  # (P,): the period after those, NaN from the last value on
    first: int  # the number of periods[0]; period i starts at slot i × P
    end: int  # the slot after the last value
    timeline: Timeline
    remarks: list[str]


def read_series(
    data: Any,
    period: int,
    y: str | None = None,
    time: Names = (),
    *,
    x: Names = (),
    drop: Names = (),
    na: Names = (),
    dates: str | None = None,
    sparse: bool = False,
) -> Series:
    """`data` is whatever `read_table` takes; a pandas index of times counts as the time column.

    `time` names that column, or one of dates and one of hours. Without any, rows are consecutive.
    `sparse` lets over half of the times lack a value.
    """
    if dates is not None and dates.lower() not in DATE_ORDERS:
        raise InputError(f"The order of dates is one of {', '.join(DATE_ORDERS)}, not {dates!r}.")
    table = read_table(data, as_names(na))
    remarks = list(table.remarks)
    dropped = {table.find(name) for name in as_names(drop)}
    value = None if y is None else table.find(y)
    others = [name for name in table.names if name not in dropped and name != value]
    clock_columns = [table.find(name) for name in as_names(time)]
    index = None if clock_columns else _time_index(data)
    if index is None:
        clock_columns = clock_columns or _find_time(table, others)
    offered = [table.find(name) for name in as_names(x)] or others
    value = value or _find_value(table, [name for name in offered if name not in clock_columns])
    values = table.numbers(value)
    rows = np.flatnonzero(~np.isnan(values))
    _check_values(table, value, values[rows])

    if index is not None:
        timeline, slots = _index_slots(table, index, rows, period)
    elif clock_columns:
        rows = _timed_rows(table, clock_columns, rows, remarks)
        timeline, slots = _column_slots(table, clock_columns, rows, period, dates and dates.lower())
    else:
        _check_blank_lines(table)
        timeline, slots = Timeline("number", 1, 1), rows
    _check_gaps(table, rows, slots, sparse)
    grid, first = _to_grid(table, rows, values[rows], slots, period, timeline, remarks)
    for remark in remarks:
        logging.getLogger("regsel").info(remark)
    return Series(value, table.name, grid[:-1], grid[-1], first, int(slots.max()) + 1, timeline, remarks)


def _time_index(data: Any) -> Any:
    index = getattr(data, "index", None)
    if hasattr(index, "to_timestamp") and hasattr(index, "freq"):  # a PeriodIndex
        return index.to_timestamp()  # type: ignore[union-attr]
    if hasattr(index, "inferred_type") and len(index) and index.dtype.kind in "OT":  # type: ignore[union-attr, arg-type]
        return index if is_date(str(index[0])) else None  # type: ignore[index]
    return index if getattr(getattr(index, "dtype", None), "kind", None) == "M" else None


def _find_time(table: Table, names: list[str]) -> list[str]:
    """The first column of dates, with one of hours if the dates have none; or numbers named as times."""
    texts = {name: _some_cells(table, name) for name in names if not table.is_numeric(name)}
    dated = [name for name, cells in texts.items() if 2 * sum(map(is_date, cells)) > len(cells)]
    if not dated:
        named = [name for name in names if spelling(name) in _TIME_NAMES]
        return named[:1] if len(table.names) > 1 else []
    stamped = [name for name in dated if any(all(split_stamp(cell)) for cell in texts[name])]
    if stamped:
        return stamped[:1]
    hours = [
        name
        for name in names
        if name != dated[0]
        and (spelling(name) in _HOUR_NAMES or any(not split_stamp(cell)[0] for cell in texts.get(name, [])))
    ]
    return [dated[0], *hours[:1]]


def _some_cells(table: Table, name: str) -> list[str]:
    return [cell for cell in table.columns[name][:20] if cell is not None]


def _find_value(table: Table, names: list[str]) -> str:
    numeric = [name for name in names if table.is_numeric(name) and not is_missing(table.columns[name]).all()]
    numeric = [name for name in numeric if name not in table.unnamed] or numeric
    if len(numeric) == 1:
        return numeric[0]
    if not numeric:
        raise InputError(f"There is no column of numbers to forecast in {table.name}.")
    shown = ", ".join(map(repr, numeric[:10]))
    raise InputError(f"Several columns of {table.name} could be the series: {shown}. Choose one with --y.")


def _check_values(table: Table, name: str, values: Floats) -> None:
    if not len(values):
        raise InputError(f"The column {name!r} of {table.name} has no values.")
    if values.min() == values.max():
        raise InputError(f"The series {name!r} is constant, at {values[0]:g}: there is nothing to forecast.")
    if not 1e-100 < np.abs(values).max() < 1e100:
        raise InputError(f"The values of {name!r} are beyond the limits of 1e-100 and 1e100. Rescale them.")


def _timed_rows(table: Table, names: list[str], rows: Ints, remarks: list[str]) -> Ints:
    untimed = np.any([is_missing(table.columns[name][rows]) for name in names], axis=0)
    if untimed.mean() > 0.1:
        raise InputError(
            f"{table.place(rows[untimed.argmax()])}: the time is missing, as in many other rows."
        )
    if untimed.any():
        remarks.append(
            f"Left out {untimed.sum():,} without a time, first {table.place(rows[untimed.argmax()])}."
        )
    return rows[~untimed]


def _check_blank_lines(table: Table) -> None:
    """In a lone column, an empty cell and an empty line look alike."""
    if table.lines is not None and len(table.names) == 1 and np.ptp(steps := np.diff(table.lines)):
        raise InputError(
            f"{table.place(int(steps.argmax()) + 1)}: the blank line before this may be a missing value, "
            "and skipping it would shift the phases. Write NA there, or remove the line."
        )


def _index_slots(table: Table, index: Any, rows: Ints, period: int) -> tuple[Timeline, Ints]:
    if index.hasnans:
        raise InputError(f"{table.place(int(index.isna().argmax()))}: the index has no time.")
    if index.dtype.kind != "M":
        cells = np.array([str(cell) for cell in index], object)
        return _column_slots(replace(table, columns={"time": cells}), ["time"], rows, period, None)
    clock = index.tz_localize(None).to_numpy().astype("M8[us]").astype(np.int64)
    timeline, slots = lay_out(clock[rows], True, period, lambda row: table.place(rows[row]))
    return replace(timeline, zone=index.tz), slots


def _column_slots(
    table: Table, names: list[str], rows: Ints, period: int, order: str | None
) -> tuple[Timeline, Ints]:
    def place(row: int) -> str:
        return table.place(rows[row])

    if len(names) > 2:
        raise InputError("--time names one column of timestamps, or one of dates and one of hours.")
    column, extra = table.columns[names[0]][rows], table.columns[names[-1]][rows]
    if table.is_numeric(names[0]) and len(names) == 1:
        column = table.numbers(names[0])[rows]
        digits = f"{column[0]:.0f}"
        if not (len(digits) in (8, 10, 12, 14) and "1900" < digits < "2100" and is_date(digits[:8])):
            return _number_slots(column, period, place)
    cells = as_text(column).tolist()
    hours = len(names) == 2 and table.is_numeric(names[1])
    if len(names) == 2 and not hours:
        cells = [f"{split_stamp(day)[0] or day} {clock}" for day, clock in zip(cells, extra, strict=True)]
    clock, offset = parse_stamps(cells, order, place)
    if hours:
        extra = table.numbers(names[1])[rows]
        if (wrong := (extra < 0) | (extra > 25)).any():
            raise InputError(f"{place(int(wrong.argmax()))}: {names[1]!r} is not an hour of the day.")
        clock = clock // DAY * DAY + np.rint(
            (extra - (extra.min() == 1 and extra.max() >= 24)) * HOUR
        ).astype(np.int64)
    timeline, slots = lay_out(clock, True, period, place)
    zone = None if offset is None else timezone(timedelta(microseconds=offset))
    return replace(timeline, zone=zone), slots


def _number_slots(times: Floats, period: int, place: Callable[[int], str]) -> tuple[Timeline, Ints]:
    """Numbers are Unix time if that puts them between 1985 and 2096, in seconds or finer."""
    for a_second in (1, 1e3, 1e6, 1e9):
        if 5e8 < np.median(times) / a_second < 4e9 and np.abs(times).max() < 1e11 * a_second:
            timeline, slots = lay_out(
                np.rint(times / a_second * SECOND).astype(np.int64), True, period, place
            )
            return replace(timeline, zone=UTC), slots
    return lay_out(times, False, period, place)


def _check_gaps(table: Table, rows: Ints, slots: Ints, sparse: bool) -> None:
    span = int(np.ptp(slots)) + 1
    if span > len(slots) * (_SPARSEST if sparse else 2):
        order = np.argsort(slots)
        widest = np.diff(slots[order]).argmax()
        raise InputError(
            f"Only {len(slots):,} of the series' {span:,} times have a value. The longest gap lies between "
            f"{table.place(rows[order[widest]])} and {table.place(rows[order[widest + 1]])}. Check the times"
            f"{', or give --complete-cases to go on' * (span <= _SPARSEST * len(slots))}."
        )


def _to_grid(
    table: Table, rows: Ints, values: Floats, slots: Ints, period: int, timeline: Timeline, remarks: list[str]
) -> tuple[Floats, int]:
    """Periods from the first whole one to the one after the last whole one, and the first's number."""
    order = np.argsort(slots, kind="stable")
    rows, values, slots = rows[order], values[order], slots[order]
    steps = np.diff(slots)
    span, distinct = int(slots[-1] - slots[0]) + 1, 1 + np.count_nonzero(steps)
    clashes = np.flatnonzero((steps == 0) & (np.diff(values) != 0))
    # When clocks go back, one hour a year comes twice.
    hour = HOUR // timeline.step if timeline.unit == "clock" else 0
    if len(clashes) > hour * (1 + span // max(hour * 24 * 360, 1)):
        raise InputError(
            f"{table.place(rows[clashes[0] + 1])}: the time {timeline.texts(slots[clashes[:1]])[0]} comes "
            "again with another value. Keep one series in the file, and one value for each time."
        )
    if period > span:
        raise InputError(
            f"There are too few periods: {table.name} has {span:,} values, and a period is {period:,}."
        )
    if distinct < len(slots):
        remarks.append(f"Averaged the values of repeated times: {len(slots) - distinct:,} in all.")
    if distinct < span:
        gap = timeline.texts(slots[[(steps > 1).argmax()]] + 1)[0]
        remarks.append(f"No value at {span - distinct:,} of {span:,} times, first at {gap}.")
    first = -(-int(slots[0]) // period)
    size, whole = ((int(slots[-1]) + 1) // period + 1 - first) * period, slots >= first * period
    places = slots[whole] - first * period
    with np.errstate(invalid="ignore"):
        grid = np.bincount(places, values[whole], size) / np.bincount(places, minlength=size)
    return grid.reshape(-1, period), first
