"""Stata, SPSS and SAS files, with their value labels and missing codes."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from regsel.core.errors import InputError, option
from regsel.core.text import listing
from regsel.data.cells import CellReader, as_text, is_missing, number_text
from regsel.data.frames import read_frame
from regsel.data.limits import check_size
from regsel.data.options import ReadOptions
from regsel.data.raw import RawTable

# How each format starts, by pyreadstat's name for it. Stata up to 12 starts with a version and a byte order.
_SIGNATURES = {
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}

Labels = Mapping[float | str, str]


def labelled_format(start: bytes) -> str | None:
    """The format of a file with these first bytes, if it is one of these."""
    return next((form for form, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def read_labelled(name: str, path: str, form: str, reading: ReadOptions) -> RawTable:
    """A column whose values all have labels holds categories. Declared missing codes are missing."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{form}")
    options: dict[str, Any] = {"encoding": reading.encoding, "output_format": "dict"}
    try:
        about = read(path, metadataonly=True, **options)[1]
        check_size(name, about.number_rows or 0, about.number_columns)
        cells, about = read(path, **options)
        label_sets = about.value_labels
        if form == "sas7bdat" and (catalog := _catalog(Path(name))):
            label_sets = pyreadstat.read_sas7bcat(catalog, **options)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError(
            f"{name} cannot be read as a {form} file ({error}). Save it again, or if its text is the "
            f"trouble, name the encoding, such as {option('encoding', 'cp1252')}."
        ) from None
    kinds = about.readstat_variable_types
    raw = read_frame({title: _typed(cells.pop(title), kinds[title]) for title in list(cells)}, reading)
    for j, title in enumerate(about.column_names):
        if labels := label_sets.get(about.variable_to_label.get(title)):
            _apply_labels(raw, j, labels, reading)
    return raw


def _catalog(path: Path) -> str | None:
    """SAS keeps the labels in a file of their own."""
    places = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
    return next((str(place) for place in places if place.is_file()), None)


def _typed(cells: list[Any], kind: str) -> Any:
    if kind == "string":
        import pyarrow

        return pyarrow.array([cell or None for cell in cells], pyarrow.string())  # no text means missing
    try:
        return np.array(cells, float)
    except TypeError:  # dates and times
        return cells


def _apply_labels(raw: RawTable, j: int, labels: Labels, reading: ReadOptions) -> None:
    name, column = raw.names[j], raw.columns[j]
    counts, reader = Counter(labels.values()), CellReader(reading.na)
    label_of: dict[str, str | None] = {}
    for value, label in labels.items():
        code = value if isinstance(value, str) else number_text(float(value))
        label_of[code] = reader.typed_text(label if counts[label] == 1 else f"{label} ({code})")
    texts = as_text(column)
    codes = as_text(np.unique(column[~is_missing(column)])).tolist()
    labelled = [code for code in codes if code in label_of]
    if not labelled:
        return
    if column.dtype != object and len(labelled) < len(codes) and reading.levels_of(name) is None:
        column[np.isin(texts, [code for code in labelled if label_of[code] is None])] = np.nan
        if shown := [f"{code} is {label_of[code]!r}" for code in labelled if label_of[code]]:
            raw.remarks.append(
                f"{name!r} is read as numbers, since only some have labels: {listing(shown, 4)}. "
                f"{option('na', 'LABEL')} makes a labelled value missing."
            )
        return
    raw.columns[j] = np.array([label_of.get(code, code) for code in texts.tolist()], object)
    raw.levels[name] = [level for code in codes if (level := label_of.get(code, code)) is not None]
    raw.typed_text.add(name)
    if column.dtype != object:
        raw.codes[name] = np.where(is_missing(raw.columns[j]), np.nan, column)
