"""R code that reads the data and runs the steps, into the data frame `d`."""

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np

from regspec.basics.phrases import printable
from regspec.data.column import Column
from regspec.data.factors import as_factor
from regspec.data.files.columns import codes_for
from regspec.data.sample import Sample, apply
from regspec.options.data import Data, Factor, Keep, Let, Step
from regspec.options.spec import Spec
from regspec.rscript.expressions import Translator, name, text, vector

_READERS = {
    **dict.fromkeys((".parquet", ".pq"), "arrow::read_parquet"),
    **dict.fromkeys((".feather", ".arrow"), "arrow::read_feather"),
    **dict.fromkeys((".sav", ".zsav"), "haven::read_sav"),
    ".dta": "haven::read_dta",
    ".sas7bdat": "haven::read_sas",
    ".xpt": "haven::read_xpt",
    ".rds": "readRDS",
}


def comment(words: object) -> str:
    return f"# {printable(str(words))}"


def read(options: Data, sample: Sample) -> Iterator[str]:
    """`sample` is the data before any step."""
    layout = sample.frame.layout
    assert layout
    path, suffix = text(options.path.replace("\\", "/")), PurePath(options.path.lower().removesuffix(".gz")).suffix
    if layout.separator:
        separator = text("" if layout.separator == " " else layout.separator).replace("\\U{9}", "\\t")
        encoding = (
            f", fileEncoding = {text(options.encoding.replace('mac_roman', 'macintosh'))}"
            if options.encoding
            else ', encoding = "UTF-8"'
        )
        yield f"raw <- read.csv({path}, header = FALSE, skip = {layout.lines_above}, sep = {separator},"
        yield f'                colClasses = "character", na.strings = NULL, strip.white = TRUE{encoding})'
    elif layout.sheet and suffix == ".ods":
        yield f"raw <- readODS::read_ods({path}, {text(layout.sheet)}, col_names = FALSE, skip = {layout.lines_above})"
    elif layout.sheet:
        cells = f"readxl::cell_limits(c({layout.lines_above + 1}, 1), c(NA, NA))"
        yield f"raw <- as.data.frame(readxl::read_excel({path}, {text(layout.sheet)}, {cells},"
        yield "                                        col_names = FALSE, guess_max = 1e6))"
    else:
        yield f"raw <- as.data.frame({_READERS[suffix]}({path}))"
    if layout.separator or layout.sheet:
        yield 'raw <- raw[Reduce(`|`, lapply(raw, function(x) !is.na(x) & trimws(x) != "")), , drop = FALSE]'
    if options.totals:
        yield f"raw <- raw[{sample.frame.rows[0] + 1}:{sample.frame.rows[-1] + 1}, ]  # without the totals"
    if layout.separator:  # a stray quote in a cell makes read.csv merge rows without a word
        size = len(sample.frame)
        yield f'if (nrow(raw) != {size}) stop("R read ", nrow(raw), " rows, and regspec read {size}")'
    ids = f", row.names = trimws(raw[[{layout.positions[options.id.name] + 1}]])" if options.id else ""
    yield f"d <- data.frame(.row = seq_len(nrow(raw)){' + 1' * bool(sample.frame.rows[0])}{ids})"
    for label, column in sample.frame.columns.items():
        raw = f"raw[[{layout.positions[label] + 1}]]"
        yield f"d${name(label)} <- {_column(raw, column, codes_for(options.missing, label))}"


def _column(raw: str, column: Column, missing: tuple[str, ...]) -> str:
    if column.codes:
        return f"factor(as.numeric({raw}), {vector(column.codes)}, {vector(column.levels)})"
    if column.kind == "factor":
        return f"factor(trimws({raw}), {vector(column.levels)})"
    if column.kind != "number":
        return f"days({raw})" if column.kind == "date" else f"as.logical({raw})"
    return (
        f"number({raw}"
        + f", {text(column.decimal)}" * (column.decimal != ".")
        + f", missing = {vector(missing)}" * bool(missing)
        + ")"
    )


def steps(spec: Spec, sample: Sample) -> Iterator[str]:
    for step in spec.steps:
        after = apply(step, sample)
        yield from [comment(step.reason)] * bool(step.reason)
        yield _step(step, sample, after)
        sample = after


def _step(step: Step, before: Sample, after: Sample) -> str:
    translate = Translator(before.frame)
    if isinstance(step, Keep):
        numeric = translate.column(step.condition).kind != "logical"
        return f"d <- subset(d, {translate.number(step.condition)}{' == 1' * numeric})"
    if isinstance(step, Let):
        return f"d${name(step.name)} <- with(d, {translate.typed(step.value)})"
    assert isinstance(step, Factor)
    source, new = translate.column(step.column), after.frame.column(step.column)
    old, target = as_factor(source), f"d${name(step.column.name)}"
    pairs = np.unique(np.column_stack([new.values, old.values])[~np.isnan(new.values)], axis=0).astype(int)
    values: list[str | float] = [
        old.levels[level] if source.kind == "factor" else (old.codes or ())[level] for level in pairs[:, 1]
    ]
    labels = vector(new.levels[level] for level in pairs[:, 0])
    numbers = target + " + 0" * (source.kind == "logical")
    return f"{target} <- factor({numbers}, levels = {vector(values)}, labels = {labels})"
