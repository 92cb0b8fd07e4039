"""How data are to be read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from regsel.core.errors import InputError
from regsel.core.numbers import check_whole
from regsel.data.cells import name_key

Names = str | Iterable[str] | None  # an option that takes one name or several

_DECIMAL_MARKS = {None: None, ".": ".", ",": ",", "point": ".", "comma": ","}


@dataclass(frozen=True)
class ReadOptions:
    """What is known of a file before it is read. `read_table` describes the first five fields."""

    na: tuple[str, ...] = ()
    decimal: str | None = None  # "." or ","
    header: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    # The decimal mark that each column had in an earlier file. It settles what this one leaves unclear.
    earlier_decimals: Mapping[str, str] = field(default_factory=dict)
    # The columns that were text in that file, with their levels. So 01 and NA stay what they were there.
    text_levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    every_row: bool = False  # whether empty rows stay, as they must among rows to predict
    id: str | None = None  # the column that names those rows

    def levels_of(self, name: str) -> tuple[str, ...] | None:
        """The column's `text_levels`, in whatever letter case this file names it."""
        if not self.text_levels or name in self.text_levels:
            return self.text_levels.get(name)
        return self._levels_by_key.get(name_key(name))

    def is_id(self, name: str) -> bool:
        return self.id is not None and name_key(name) == name_key(self.id)

    @cached_property
    def _levels_by_key(self) -> dict[str, tuple[str, ...]]:
        return {name_key(name): levels for name, levels in self.text_levels.items()}


def checked_options(
    na: Names, decimal: str | None, header: int | None, encoding: str | None, sheet: str | None
) -> ReadOptions:
    """The options as a user gives them, checked and in their one spelling."""
    check_whole("header", header, 0)
    if decimal not in list(_DECIMAL_MARKS):
        raise InputError(f"The decimal mark is point or comma, not {decimal!r}.")
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{encoding!r} is not the name of an encoding. Try utf-8 or cp1252.") from None
    return ReadOptions(as_names(na), _DECIMAL_MARKS[decimal], header, encoding, sheet)


def as_names(value: Names | float) -> tuple[str, ...]:
    """One name or several, as a tuple. A number stands for its text."""
    if value is None:
        return ()
    return (
        (str(value),) if isinstance(value, str) or not isinstance(value, Iterable) else tuple(map(str, value))
    )
