"""The rows of a result: typed and frozen, yet as easy to tabulate or save as a dict."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, dataclass_transform


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Record(dict[str, Any]):
    """Named values that read both as attributes and as keys: `row.p` is `row["p"]`.

    A subclass declares its fields as a dataclass would, with no decorator, and is built with keywords.
    The keys are the fields that were given, in that order. A field that was not given has no key, and its
    attribute is the default. `pandas.DataFrame` and `json.dumps` take records as they take dicts, and
    `dict(row)` is a copy that can be changed.

    Example:
        >>> class Point(Record):
        ...     x: float
        ...     label: str | None = None
        >>> point = Point(x=1.5)
        >>> point.x, point["x"], point.label, list(point)
        (1.5, 1.5, None, ['x'])
    """

    def __init__(self, pairs: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), /, **fields: Any) -> None:
        super().__init__(pairs, **fields)
        vars(self).update(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.items())})"

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return type(self), (dict(self),)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} cannot be changed. Change a copy, such as dict(record).")

    __setattr__ = __delattr__ = __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse
