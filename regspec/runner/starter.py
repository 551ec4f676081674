"""A commented first spec for a data file."""

import textwrap
from contextlib import suppress
from pathlib import Path

import numpy as np

from regspec import interpreter, language
from regspec.basics.errors import RegspecError, placed
from regspec.basics.phrases import counted, listed, printable
from regspec.basics.tree import Name, Text
from regspec.data import files, needs
from regspec.data.column import Column
from regspec.data.files.columns import convert
from regspec.data.files.stored import ReadRequest, Stored
from regspec.data.files.totals import summary_rows
from regspec.language.printer import spelled_name
from regspec.options.data import Data
from regspec.results import ORIGINAL
from regspec.runner.job import Job, read_data

_NAME, _MOST_LISTED, _MOST_TERMS = "the new spec.regspec", 40, 5


def starter(path: Path, formula: str | None, encoding: str | None) -> str:
    """The spec is for the current folder. Without a formula, it guesses one from columns that need no attention."""
    data = Data(path=path.as_posix(), encoding=encoding)
    data.validate()
    bare = language.parse(f"model {formula or 'y ~ 1'}", "--model.regspec", data)
    request = ReadRequest(data, needs.mentioned(bare) if formula else (), set)
    stored = files.read(read_data(bare, Path(_NAME)), request)
    columns = _columns(stored, data)
    totals = summary_rows(one for one in columns.values() if one)
    columns = {name: one and one.take(np.delete(np.arange(stored.size), totals)) for name, one in columns.items()}
    usable = {
        name: one
        for name, one in columns.items()
        if one and not one.ambiguity and one.faults is None and "`" not in name and name.isprintable()
    }
    case_id = next((name for name, one in usable.items() if _names_cases(name, one)), None)
    model = (
        bare.models[ORIGINAL].formula
        if formula
        else _guess({name: one for name, one in usable.items() if name != case_id})
    )
    options = [f"id = {spelled_name(case_id)}"] if case_id else []
    options += [f"encoding = {Text(encoding)}"] if encoding else []
    options += ["totals = true"] * bool(len(totals))
    listing = [f"{Name(name)}: {_describe(one)}" for name, one in list(columns.items())[:_MOST_LISTED]]
    listing += [f"and {len(columns) - _MOST_LISTED:,} more"] * (len(columns) > _MOST_LISTED)
    lines = [
        f"title {Text(path.name.partition('.')[0])}",
        "",
        f"# {counted(stored.size, 'row')}{', with totals among them,' * bool(len(totals))} with these columns:",
        *(
            line
            for item in listing
            for line in textwrap.wrap(printable(item), 79, initial_indent="#   ", subsequent_indent="#     ")
        ),
        f"data {Text(data.path)}"
        + (f" {{ {options[0]} }}" if len(options) == 1 else " {\n  " + "\n  ".join(options) + "\n}" if options else ""),
        "",
        "# Before the model, let makes a column, keep chooses rows, and factor turns",
        "# numbers into categories. After it, { focus = x } names the term that your",
        "# question is about." + ("" if formula else " This formula is only a guess: write your own."),
        f"model {model}",
        "",
        "# Every check runs, and the summary suggests a remedy for each problem.",
        "# Add remedies and claims here, such as:",
        "#   remedy hc3 = robust_se",
        "#   claim x > 0",
    ]
    return "\n".join(lines) + "\n"


def check(text: str) -> None:
    spec = language.parse(text, _NAME)
    with placed(spec.data.place("path")):
        interpreter.validate(spec, Job.of(spec, read_data(spec, Path(_NAME))).frame())


def _columns(stored: Stored, data: Data) -> dict[str, Column | None]:
    """None for a column that cannot be read at all."""
    with suppress(RegspecError):
        found = convert(stored.columns.items(), stored, data)
        return {name: found[name] for name in stored.columns}
    each: dict[str, Column | None] = dict.fromkeys(stored.columns)
    for name in each:
        with suppress(RegspecError):
            each[name] = convert([(name, stored.columns[name])], stored, data)[name]
    return each


def _distinct(column: Column) -> int:
    return len(np.unique(column.values[~column.missing]))


def _names_cases(name: str, column: Column) -> bool:
    named_so = name.casefold() == "id" or name.casefold().endswith("_id")
    return (column.kind == "factor" or named_so) and _distinct(column) == len(column.values)


def _describe(column: Column | None) -> str:
    if column is None:
        return "cannot be read; it may need an encoding"
    if column.ambiguity:
        return f"needs attention. {column.ambiguity.message}. {column.ambiguity.hint}"
    values, gaps = column.values[~column.missing], f"; {column.missing.sum():,} missing" * bool(column.missing.any())
    if column.kind == "factor":
        return (
            f"{counted(len(column.levels), 'level')} ({listed((level[:20] for level in column.levels), most=4)}){gaps}"
        )
    kind = {"logical": "true or false", "date": "dates"}.get(column.kind)
    return (kind or f"numbers from {values.min():.6g} to {values.max():.6g}") + gaps if len(values) else "empty"


def _guess(columns: dict[str, Column]) -> str:
    """The last column of measurements, on a few of the others that keep most rows."""
    varied = {name: one for name, one in columns.items() if _distinct(one) > 1}
    numeric = [name for name, one in varied.items() if one.kind in ("number", "logical")]
    if not numeric:
        hint = 'Name the outcome with --model "y ~ x" to see what its column needs.'
        raise RegspecError("the file has no column of plain numbers to use as an outcome", hint=hint)
    outcome = max(reversed(numeric), key=lambda name: (varied[name].missing.mean() < 0.5, _distinct(varied[name]) > 5))
    rows, terms, width = ~varied[outcome].missing, list[str](), 1
    for name, one in varied.items():
        own, left = _distinct(one) - 1 if one.categorical else 1, rows & ~one.missing
        if (
            name != outcome
            and len(terms) < _MOST_TERMS
            and own < 12
            and left.sum() >= max(0.8 * rows.sum(), 3 * (width + own))
        ):
            rows, terms, width = left, [*terms, str(Name(name))], width + own
    return f"{Name(outcome)} ~ {' + '.join(terms) or 1}"
