"""Formats that store each column's type: Parquet, Feather, Stata, SPSS, SAS and a DataFrame in memory."""

import io
import re
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from regspec.data.files.stored import ReadRequest, Stored

if TYPE_CHECKING:
    import pandas as pd


def parquet(content: bytes, request: ReadRequest) -> Stored:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.py_buffer(content))
    header = file.schema_arrow.names
    names, chosen = request.select(_without_index(header))
    table = file.read([header[index] for index in chosen.values()])
    return _of_table(table, header, names, chosen)


def feather(content: bytes, request: ReadRequest) -> Stored:
    import pyarrow.ipc

    header = pyarrow.ipc.open_file(content).schema.names
    names, chosen = request.select(_without_index(header))
    options = pyarrow.ipc.IpcReadOptions(included_fields=list(chosen.values()))
    table = pyarrow.ipc.open_file(content, options=options).read_all()
    return _of_table(table, header, names, chosen)


def _of_table(table: pa.Table, header: list[str], names: tuple[str, ...], chosen: dict[str, int]) -> Stored:
    columns = {name: table[header[index]] for name, index in chosen.items()}
    return Stored(names, table.num_rows, columns, positions=chosen)


def _without_index(header: list[str]) -> list[str]:
    return ["" if name.startswith("__index_level_") else name for name in header]


def labelled(content: bytes, request: ReadRequest, reader: str) -> Stored:
    """pyreadstat turns the missing codes that a file declares into missing values."""
    import pyreadstat

    read = getattr(pyreadstat, reader)
    settings = {"encoding": request.options.encoding} if request.options.encoding else {}
    about = read(io.BytesIO(content), metadataonly=True, output_format="dict", **settings)[1]
    header = about.column_names
    names, chosen = request.select(header)
    wanted = [header[index] for index in chosen.values()]
    values = _stata_numbers(content, wanted, about) if reader == "read_dta" else {}
    if rest := [name for name in wanted if name not in values]:
        values |= read(io.BytesIO(content), usecols=rest, output_format="dict", **settings)[0]
    columns = {name: _arrow(values[header[index]]) for name, index in chosen.items()}
    labels = {name: about.variable_value_labels.get(header[index]) for name, index in chosen.items()}
    size = len(values[wanted[0]]) if wanted else 0
    return Stored(names, size, columns, {name: found for name, found in labels.items() if found}, positions=chosen)


def _stata_numbers(content: bytes, wanted: list[str], about: Any) -> dict[str, Any]:
    """pandas reads plain numbers fifteen times faster than pyreadstat, which is better at text and dates."""
    import pandas as pd

    formats, types = about.original_variable_types, about.readstat_variable_types
    plain = [name for name in wanted if types[name] != "string" and not re.match("%-?[td]", formats[name] or "")]
    if not plain:
        return {}
    with warnings.catch_warnings(action="ignore"):  # about the encoding of text that is not wanted
        table = pd.read_stata(io.BytesIO(content), columns=plain, convert_dates=False, convert_categoricals=False)
    return {name: table[name] for name in plain}


def from_columns(table: "pd.DataFrame | dict[Any, Any]", request: ReadRequest) -> Stored:
    header = list(table)
    names, chosen = request.select([str(name) for name in header])
    columns = {name: _arrow(table[header[index]]) for name, index in chosen.items()}
    return Stored(names, len(table[header[0]]), columns, positions=chosen)


def _arrow(values: Any) -> pa.ChunkedArray:
    import pandas as pd

    if getattr(values, "ndim", 1) > 1:  # R's scale() makes a matrix of one column; a wider one is refused later
        values = np.asarray(values)
        values = values.ravel() if values.size == len(values) else values.tolist()
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        values = pd.Categorical(values)
        values = values.rename_categories(str) if isinstance(values.categories, pd.IntervalIndex) else values
    try:
        array = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        array = pa.array([None if pd.isna(value) is True else str(value) for value in values])
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
