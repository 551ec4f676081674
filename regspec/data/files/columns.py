"""Stored arrays to columns, with the spec's missing codes applied."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regspec.basics.arrays import Floats
from regspec.basics.errors import RegspecError
from regspec.basics.phrases import exact, named
from regspec.basics.tree import Name
from regspec.data import spellings
from regspec.data.column import Column, derived
from regspec.data.files.cells import Cells, case_ambiguity, to_column
from regspec.data.files.delimited import ENCODING_HINT
from regspec.data.files.stored import Stored
from regspec.data.spellings import folded
from regspec.options.data import Data
from regspec.options.record import Codes


def convert(arrays: Iterable[tuple[str, pa.ChunkedArray]], stored: Stored, options: Data) -> dict[str, Column]:
    """`arrays` are some of the stored columns, by name."""
    import_module("pandas")  # pyarrow would import it anyway, and swallow a Ctrl-C while it did
    columns, texts = {}, {}
    for name, array in arrays:
        missing = codes_for(options.missing, name)
        if column := _typed(name, array):
            columns[name] = column
        else:
            texts[name] = Cells.of(Name(name), as_text(name, array), missing, codes_for(options.not_missing, name))
    pa.default_memory_pool().release_unused()
    marks = {cells.mark for cells in texts.values() if cells.numeric}
    usual = "," if "," in marks else None if stored.continental and "." not in marks else "."
    columns |= {name: to_column(cells, options.decimal, usual) for name, cells in texts.items()}
    for name, column in columns.items():
        column = _labelled(_without(column, codes_for(options.missing, name)), stored.labels.get(name, {}))
        columns[name] = _without(column, codes_for(options.missing, name)) if name in stored.labels else column
        if np.isinf(columns[name].values).any():
            columns[name] = derived(columns[name].values, Name(name), [columns[name]])
    return columns


def as_text(name: str, array: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(array.type):
        return pa.chunked_array([[None if value is None else exact(value) for value in array.to_pylist()]], pa.string())
    try:
        return array.cast(pa.string())
    except pa.ArrowNotImplementedError:
        raise RegspecError(f"{Name(name)} holds values of the type {array.type}, which cannot be modelled") from None
    except pa.ArrowInvalid:
        rows = [
            row
            for row, cell in enumerate(array.to_pylist(), 1)
            if cell and cell.decode(errors="ignore").encode() != cell
        ]
        raise RegspecError(f"{Name(name)} is not UTF-8 text in {named('row', rows)}", hint=ENCODING_HINT) from None


def codes_for(codes: Codes, name: str) -> tuple[str, ...]:
    if isinstance(codes, tuple):
        return codes
    return tuple(code for column, found in codes.items() if folded(column) == folded(name) for code in found)


def _typed(name: str, array: pa.ChunkedArray) -> Column | None:
    kind = array.type
    if pa.types.is_dictionary(kind):
        merged = array.unify_dictionaries().combine_chunks()
        levels = tuple(as_text(name, pa.chunked_array([merged.dictionary])).to_pylist())
        column = Column(_floats(merged.indices), "factor", levels)
        return replace(column, ambiguity=case_ambiguity(Name(name), column))
    if pa.types.is_boolean(kind):
        return Column(_floats(array), "logical")
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        moments = array.cast(pa.timestamp("ms")) if pa.types.is_date(kind) else array
        moments = pc.local_timestamp(moments) if getattr(kind, "tz", None) else moments  # the clock on its own wall
        per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[moments.type.unit]
        days = _floats(moments.cast(pa.int64())) / per_second / spellings.DAY
        return Column(days, "number" if pa.types.is_duration(kind) else "date")
    if pa.types.is_integer(kind) and (pc.max(array).as_py() or 0) > 2**53:
        return None
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return Column(_floats(array), single=pa.types.is_float32(kind))
    return None


def _floats(array: pa.ChunkedArray) -> Floats:
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _without(column: Column, codes: tuple[str, ...]) -> Column:
    """Missing codes match by value too, so that -99 covers -99.0."""
    if not codes:
        return column
    if column.kind == "factor":
        names = [None if level in codes else level for level in column.levels]
        return column.relevel(names, (name for name in names if name is not None)) if None in names else column
    values = spellings.dates(codes) if column.kind == "date" else spellings.numbers(pa.array(codes), ".")
    return replace(column, values=np.where(np.isin(column.values, column.as_stored(values)), np.nan, column.values))


def _labelled(column: Column, labels: dict[float | str, str]) -> Column:
    """A column whose every value has a label is a factor in code order."""
    if not labels or column.kind != "number":
        return column
    codes = sorted(code for code in labels if not isinstance(code, str) and np.isfinite(code))
    if not codes or not np.isin(column.values[~column.missing], codes).all():
        return column
    names = [labels[code] for code in codes]
    levels = [
        name if names.count(name) == 1 else f"{name} ({exact(code)})" for name, code in zip(names, codes, strict=True)
    ]
    values = np.where(column.missing, np.nan, np.searchsorted(codes, column.values))
    return Column(values, "factor", tuple(levels), tuple(map(float, codes)))
