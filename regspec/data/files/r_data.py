"""R's .rds files."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import rdata

from regspec.basics.errors import RegspecError
from regspec.data.files.stored import ReadRequest, Stored
from regspec.data.files.typed import from_columns


def read(content: bytes, request: ReadRequest) -> Stored:
    labels: dict[int, dict[float | str, str]] = {}

    def labelled(values: Any, attributes: Any) -> Any:
        if np.asarray(values).dtype.kind not in "if":
            return values
        values, (low, high) = _floats(values), attributes.get("na_range", (np.inf, np.inf))
        values[np.isin(values, attributes.get("na_values", [])) | ((low <= values) & (values <= high))] = np.nan
        if (codes := attributes.get("labels")) is not None:
            labels[id(values)] = dict(zip(codes.values.tolist(), codes[codes.dims[0]].values.tolist(), strict=True))
        return values

    def table(columns: Any, _: Any) -> Stored:
        found = {str(name): labels[id(column)] for name, column in columns.items() if id(column) in labels}
        return replace(from_columns(dict(columns), request), labels=found)

    own = {
        "data.frame": table,
        "haven_labelled": labelled,
        "factor": _factor,
        "ordered": _factor,
        "integer64": _integer64,
        "Date": lambda values, _: pd.to_datetime(_floats(values) * 86_400, unit="s"),
        "POSIXct": _moments,
    }
    with warnings.catch_warnings(action="ignore"):  # about classes such as tibble, which it reads as their parent
        parsed = rdata.parser.parse_data(content, extension=".rds")
        found = rdata.conversion.convert(parsed, own, default_encoding=request.options.encoding or "utf-8")
    if not isinstance(found, Stored):
        raise RegspecError(f"{request.options.path} does not hold a data frame", hint="Save one with saveRDS().")
    return found


def _floats(values: Any) -> Any:
    """R's integer NA arrives as a mask over a huge negative number."""
    return np.ma.filled(np.ma.array(values, dtype=float, copy=True), np.nan)


def _factor(values: Any, attributes: Any) -> pa.Array:
    levels = ["<NA>" if level is None else str(level) for level in attributes["levels"]]
    return pa.DictionaryArray.from_arrays(
        pa.array(_floats(values) - 1, pa.int32(), from_pandas=True), pa.array(levels, pa.string())
    )


def _integer64(values: Any, _: Any) -> pa.Array:
    whole = np.asarray(values).view(np.int64)
    return pa.array(whole, mask=whole == np.iinfo(np.int64).min)


def _moments(values: Any, attributes: Any) -> Any:
    zone = next(iter(attributes.get("tzone", ())), None)
    return pd.to_datetime(_floats(values), unit="s", utc=True).tz_convert(str(zone or "UTC"))
