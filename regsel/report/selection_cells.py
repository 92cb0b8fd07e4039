"""How the tables of `select` write their cells."""

import math

ROWS_SHOWN = 50  # of a list that may be as long as the data; JSON and CSV have it all


def term_list(names: list[str]) -> str:
    return ", ".join(names) or "none"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def number(value: float, digits: int = 5) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e11 else f"{value + 0.0:#.{digits}g}"


def fixed(value: float, decimals: int) -> str:
    return "–" if math.isnan(value) else f"{value:.{decimals}f}" if abs(value) < 1e8 else f"{value:.3e}"


def p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else fixed(value, 4)


def percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.1%}"
