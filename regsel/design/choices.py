"""The user's choice of columns and terms, matched with the table's."""

from dataclasses import dataclass

from regsel.core.errors import InputError, did_you_mean
from regsel.data.cells import name_key
from regsel.data.options import Names, as_names
from regsel.data.table import Table
from regsel.design.expansion import Term, ancestors


@dataclass(frozen=True)
class Choices:
    """The options `x`, `drop`, `keep`, `factor` and `missing_level`, in the table's own spelling."""

    offered: list[str]  # the columns that may become candidates, in the table's order
    named: set[str]  # those that the user asked for, which are not taken for labels
    factors: set[str]
    gap_levels: set[str]  # the columns whose gaps are a level
    all_gap_levels: bool  # whether every factor's are
    kept: set[str]
    dropped: set[str]
    kept_terms: list[str]  # generated ones, such as a:b
    dropped_terms: list[str]

    def apply(self, terms: list[Term]) -> tuple[list[Term], set[str]]:
        """The terms that are not dropped, and the names of those in every model."""
        if not (self.kept or self.kept_terms or self.dropped_terms):
            return terms, set()
        unwanted = _find_terms(terms, self.dropped_terms)
        needs = ancestors(terms)
        terms = [term for term in terms if unwanted.isdisjoint([term.name, *needs[term.name]])]
        forced = _find_terms(terms, self.kept_terms)
        forced |= {ancestor for name in forced for ancestor in needs[name]}
        forced |= {term.name for term in terms if not term.parents and self.kept.intersection(term.variables)}
        return terms, forced


def match_choices(
    table: Table,
    x: Names,
    drop: Names,
    keep: Names,
    factor: Names,
    missing_level: Names,
    labels: list[str | None],
    taken: set[str],
    generating: bool,
) -> Choices:
    """`taken` holds the response and the weights. If `generating`, `keep` and `drop` may name terms too.

    `labels` name the rows or their groups, and are candidates only if the user says so.
    """
    kept, kept_terms = _find_columns(table, keep, generating)
    dropped, dropped_terms = _find_columns(table, drop, generating)
    factors, chosen = _find_columns(table, factor)[0], _find_columns(table, x)[0]
    gap_levels = {table.find(name) for name in as_names(missing_level) if name != "all"}
    named = chosen | kept | factors | gap_levels
    if clash := named & taken:
        raise InputError(f"{min(clash)!r} is the response or the weight, so it cannot be a candidate.")
    if clash := kept & dropped:
        raise InputError(f"{min(clash)!r} is both kept and dropped. Choose one.")
    offered = (chosen | kept if chosen else set(table.columns)) - dropped - taken
    for label in filter(None, labels):
        offered -= {name for name in offered - named if name_key(name) == name_key(label)}
    return Choices(
        offered=[name for name in table.columns if name in offered],
        named=named,
        factors=factors,
        gap_levels=gap_levels,
        all_gap_levels="all" in as_names(missing_level),
        kept=kept,
        dropped=dropped,
        kept_terms=kept_terms,
        dropped_terms=dropped_terms,
    )


def _find_columns(table: Table, names: Names, terms_too: bool = False) -> tuple[set[str], list[str]]:
    """The columns among `names`, and the rest, which can only be generated terms."""
    columns, others = set(), []
    for name in as_names(names):
        if terms_too and name not in table.columns and any(sign in name for sign in "=^:"):
            others.append(name)
        else:
            columns.add(table.find(name))
    return columns, others


def _find_terms(terms: list[Term], names: list[str]) -> set[str]:
    known = {":".join(term.parents[::-1]): term.name for term in terms if len(term.parents) == 2}
    known |= {term.name: term.name for term in terms}
    for name in names:
        if name not in known:
            raise InputError(f"There is no term {name!r}. {did_you_mean(name, known.values())}")
    return {known[name] for name in names}
