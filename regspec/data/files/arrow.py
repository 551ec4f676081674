"""Parquet, Feather and Arrow files."""

import base64
import warnings
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from regspec.basics import bundle
from regspec.data.files.stored import ReadRequest, Stored


def parquet(content: bytes, request: ReadRequest) -> Stored:
    import pyarrow.parquet

    parts = bundle.unpack(content) if bundle.is_packed(content) else {"": memoryview(content)}
    files = {path: pyarrow.parquet.ParquetFile(pa.py_buffer(part)) for path, part in parts.items()}
    header = list(
        dict.fromkeys(name for path, file in files.items() for name in [*file.schema_arrow.names, *_partition(path)])
    )
    names, chosen = request.select(_without_index(header))
    wanted = [header[index] for index in chosen.values()]
    tables = [_part(file, _partition(path), wanted) for path, file in files.items()]
    table = pa.concat_tables(tables, promote_options="permissive")
    categories = _categories(next(iter(files.values())).metadata.metadata or {})
    columns = {
        name: _categorical(table[header[index]]) if header[index] in categories else table[header[index]]
        for name, index in chosen.items()
    }
    return Stored(names, sum(file.metadata.num_rows for file in files.values()), columns, positions=chosen)


def _partition(path: str) -> dict[str, bytes | None]:
    """The columns that a part's folders give, as in year=2024/part-0.parquet."""
    pairs = [unquote(folder).split("=", 1) for folder in PurePosixPath(path).parent.parts if "=" in folder]
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value.encode() for name, value in pairs}


def _part(file: Any, partition: dict[str, bytes | None], wanted: list[str]) -> pa.Table:
    table = file.read([name for name in wanted if name in file.schema_arrow.names])
    for name, value in partition.items():
        if name in wanted and name not in table.column_names:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.binary()), file.metadata.num_rows))
    return table


def _categories(metadata: dict[bytes, bytes]) -> set[str]:
    """pyarrow gives back only categories of text, but the schema that it stored names them all."""
    if b"ARROW:schema" not in metadata:
        return set()
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata[b"ARROW:schema"])))
    return {field.name for field in schema if pa.types.is_dictionary(field.type)}


def _categorical(array: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(array.type):
        return array
    levels = array.drop_null().unique().sort()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(pc.index_in(array, levels).combine_chunks(), levels)])


def feather(content: bytes, request: ReadRequest) -> Stored:
    """Feather of either version, or an Arrow stream. Only version 2 can be asked for some of its columns."""
    if content.startswith(b"ARROW1"):
        whole, header = None, pa.ipc.open_file(content).schema.names
    else:
        old = content.startswith(b"FEA1")
        whole = _feather_v1(content) if old else pa.ipc.open_stream(content).read_all()
        header = whole.column_names
    names, chosen = request.select(_without_index(header))
    options = pa.ipc.IpcReadOptions(included_fields=list(chosen.values()))
    table = pa.ipc.open_file(content, options=options).read_all() if whole is None else whole
    return Stored(names, table.num_rows, {name: table[header[at]] for name, at in chosen.items()}, positions=chosen)


def _feather_v1(content: bytes) -> pa.Table:
    import pyarrow.feather

    with warnings.catch_warnings(action="ignore"):  # that the format is old
        return pyarrow.feather.read_table(pa.BufferReader(content))


def _without_index(header: list[str]) -> list[str]:
    return ["" if name.startswith("__index_level_") else name for name in header]
