"""Lays a study's rows out by their settings: along an axis, in panels, or in a table's rows and columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from regsel.core.errors import InputError, did_you_mean, option
from regsel.report.document import TextTable
from regsel.report.study_layout import DASH, LABELS, describe, heading, varied_axes
from regsel.study.generator import Settings
from regsel.study.plan import Plan
from regsel.study.reference import plain
from regsel.study.results import Results
from regsel.study.rows import SummaryRow

Row = TypeVar("Row", bound=Mapping[str, Any])
Names = str | Sequence[str]  # one name, several with commas between, or a list of either
Where = Mapping[str, object]  # for each setting, a value or a list of them
Entry = tuple[Settings, str]  # where a text belongs in a table, and the text


def first_pass(results: Results) -> list[SummaryRow]:
    """The selections are the same on any number of cores."""
    return [record for record in results.records if record["cores"] == results.plan.cores[0]]


def names_in(given: Names | None) -> list[str]:
    texts = [given] if isinstance(given, str) else given or []
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def check_keys(plan: Plan, chosen: Mapping[str, Sequence[str]], also: Sequence[str] = ()) -> None:
    """Refuse a key that the study lacks, or one that is used twice. `chosen` has each option's keys."""
    known = list(dict.fromkeys([*varied_axes(plan), "method", *also, *plan.settings()[0], "cores"]))
    seen = set()
    for name, keys in chosen.items():
        for key in keys:
            if key not in known:
                raise InputError(
                    f"{option(name)}: the study has no setting {key!r}. {did_you_mean(key, known)}"
                )
            if key in seen:
                raise InputError(f"{option(name)}: {key} is given twice, and can have only one place.")
            seen.add(key)


def narrowed(plan: Plan, records: Sequence[SummaryRow], where: Where | None) -> list[SummaryRow]:
    """The records that have one of the wanted values of each setting."""
    check_keys(plan, {"where": list(where or {})})
    kept = list(records)
    for key, wanted in (where or {}).items():
        present = {plain(record[key]): str(record[key]) for record in records}
        values = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        for value in values:
            if plain(value) not in present:
                hint = did_you_mean(str(value), present.values())
                raise InputError(f"{option('where')}: {key} is never {value}. {hint}")
        accepted = set(map(plain, values))
        kept = [record for record in kept if plain(record[key]) in accepted]
    if not kept:
        raise InputError(f"{option('where')}: no cell has all of those settings at once. Give fewer.")
    return kept


def still_needed(plan: Plan, rows: Sequence[Mapping[str, Any]], placed: Sequence[str]) -> list[str]:
    """The further keys that it takes to tell the rows apart, so that none lands on another."""

    def places(keys: Sequence[str]) -> int:
        return len({tuple(row.get(key) for key in keys) for row in rows})

    needed: list[str] = []
    for key in ["measure", *varied_axes(plan), "method", "cores", "cell"]:
        if places([*placed, *needed, key]) > places([*placed, *needed]):
            needed.append(key)
    return needed


def grouped(rows: Sequence[Row], keys: Sequence[str]) -> list[list[Row]]:
    """The rows that share their values of `keys`. Numbers rise, and words keep the config's order."""
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    ranks = []
    for key in keys:
        values = list(dict.fromkeys(row[key] for row in rows))
        ranks.append({value: i for i, value in enumerate(sorted(values) if are_numbers(values) else values)})
    return [groups[place] for place in sorted(groups, key=lambda place: list(map(dict.get, ranks, place)))]


def are_numbers(values: Iterable[object]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def arrange(
    title: str,
    entries: Sequence[Entry],
    rows: Sequence[str],
    columns: Sequence[str],
    split: Sequence[str] = (),
    notes: Sequence[str] = (),
    label: str = "",
) -> list[TextTable]:
    """A table for each value of the keys in `split`, with the notes under the last."""
    tables = []
    for part in grouped([place | {"=": text} for place, text in entries], split):
        texts = {tuple(entry[key] for key in [*rows, *columns]): entry["="] for entry in part}
        across = [group[0] for group in grouped(part, columns)]
        body = [
            [heading(left, key, named=False) for key in rows]
            + [
                texts.get((*(left[key] for key in rows), *(top[key] for key in columns)), DASH)
                for top in across
            ]
            for left, *_ in grouped(part, rows)
        ]
        header = [*rows, *(heading(top, columns[-1], named=False) if columns else "" for top in across)]
        upper = [_upper_heading(top, columns) for top in across]
        above = [*("" for _ in rows), *upper] if any(upper) else []
        name = f"{title} ({describe(part[0], split)})" if split else title
        tables.append(TextTable(name, header, body, keys=len(rows), above=above, label=label))
    return [*tables[:-1], *(replace(table, notes=notes) for table in tables[-1:])]


def _upper_heading(place: Settings, columns: Sequence[str]) -> str:
    """The values of the outer keys, and the name of the innermost, whose values stand below it."""
    inner = [key for key in columns[-1:] if key not in LABELS]
    return ", ".join([*(heading(place, key) for key in columns[:-1]), *inner])
