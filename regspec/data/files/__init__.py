"""The bytes of a data file, in any format, to a Frame."""

import gzip
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regspec.data.column import Column
from regspec.data.files import delimited, typed, workbook
from regspec.data.files.cells import Cells
from regspec.data.files.columns import as_text, convert
from regspec.data.files.stored import Request, Stored
from regspec.data.frame import Frame
from regspec.errors import RegspecError
from regspec.options.data import Data
from regspec.phrases import named
from regspec.tree import Name

_READERS: dict[str, Callable[[bytes, Request], Stored]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), workbook.read),
    **dict.fromkeys((".parquet", ".pq"), typed.parquet),
    **dict.fromkeys((".feather", ".arrow"), typed.feather),
    **dict.fromkeys((".sav", ".zsav"), partial(typed.labelled, reader="read_sav")),
    ".dta": partial(typed.labelled, reader="read_dta"),
    ".sas7bdat": partial(typed.labelled, reader="read_sas7bdat"),
    ".xpt": partial(typed.labelled, reader="read_xport"),
    ".rds": typed.rds,
}


def read(content: bytes, request: Request) -> Stored:
    options = request.options
    name = PurePath(options.path).name.lower()
    suffix = PurePath(name.removesuffix(".gz")).suffix
    reader = _READERS.get(suffix, delimited.read)
    if options.sheet and reader is not workbook.read:
        raise options.refuse("sheet", f"{options.path} is not a workbook, so it has no sheets")
    if suffix in (".rdata", ".rda", ".zip", ".json", ".numbers"):
        raise RegspecError(f"{suffix} files cannot be read", hint="Save the table as CSV, Excel, Parquet or .rds.")
    try:
        return reader(gzip.decompress(content) if name.endswith(".gz") else content, request)
    except (RegspecError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        hint = "It may be damaged, or of another format than its name says."
        raise RegspecError(f"cannot read {options.path}: {str(error).rstrip('.')[:200]}", hint=hint) from None


def to_frame(stored: Stored, options: Data, used: set[str]) -> Frame:
    """`used` are the columns to evaluate. The id is read too, but only as text."""
    if not stored.size:
        raise RegspecError(f"{options.path} has a header but no rows")
    size = stored.size - bool(options.totals)
    ids = pc.utf8_trim_whitespace(as_text(options.id.name, stored.columns[options.id.name])) if options.id else None
    for name, array in stored.columns.items():
        stored.columns[name] = array[:size]
    columns, texts = convert(stored, options, [name for name in stored.columns if name in used])
    if options.totals is None and ends_in_totals(columns, texts):
        hint = "Add totals = true to the data options to leave it out, or totals = false if it is a case."
        raise RegspecError(f"the last row ({size}) looks like a row of totals: it is the sum of the others", hint=hint)
    if options.id and ids is not None:
        ids = ids.fill_null("").combine_chunks()
        _check_ids(options.id, ids[:size])
    return Frame(
        columns, stored.names, size, np.arange(size), options.id.name if options.id else None, ids, options.decimal
    )


def ends_in_totals(columns: dict[str, Column], texts: dict[str, Cells]) -> bool:
    """Two columns must agree, unless there is only one or the row is labelled, as a sum can match by chance."""
    sums = []
    for column in columns.values():
        if column.kind == "number" and np.isfinite(last := column.values[-1]):
            rest = column.usable[:-1]
            total = np.nansum(rest)
            near = abs(last - total) <= 1e-4 * abs(total) or any(
                last == round(total, places) != 0 for places in range(4)
            )
            sums.append(
                bool(
                    near and last and np.count_nonzero(np.nan_to_num(rest)) > 2 and abs(last) > np.nanmedian(abs(rest))
                )
            )
    words = [cells.words[int(cells.index[-1])].as_py().casefold() for cells in texts.values()]
    labelled = any("total" in word or word == "sum" for word in words)
    return any(sums) and (sum(sums) > 1 or all(sums) or labelled)


def _check_ids(name: Name, ids: pa.Array) -> None:
    hint = "Name a column that differs on every row, or remove id to number the cases by row."
    if len(empty := pc.indices_nonzero(pc.equal(ids, ""))):
        raise RegspecError(f"the id {name} is empty in {named('row', (empty.to_numpy() + 1).tolist())}", name.at, hint)
    with suppress(pa.ArrowInvalid):  # whole numbers that only rise, as most ids do, need no hashing
        if (np.diff(ids.cast(pa.int64()).to_numpy()) > 0).all():
            return
    if pc.count_distinct(ids).as_py() < len(ids):
        counts = pc.value_counts(ids)
        repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0]
        rows = (pc.indices_nonzero(pc.equal(ids, repeated)).to_numpy() + 1).tolist()
        raise RegspecError(f"the id {name} is not unique: {repeated} is in {named('row', rows)}", name.at, hint)
