"""R code that runs the steps on the data frame `d`. Its column `.row` numbers the rows as regspec does."""

from collections.abc import Container, Iterator
from itertools import pairwise

import numpy as np

from regspec.basics.tree import Expr
from regspec.data import needs
from regspec.data.column import Column
from regspec.data.factors import as_factor
from regspec.data.frame import Frame
from regspec.data.reshape.keys import compared_as
from regspec.data.reshape.longer import leader
from regspec.data.sample import samples
from regspec.options.data import Append, Collapse, Factor, Join, Keep, Let, Longer, Step
from regspec.options.spec import Spec
from regspec.rscript.expressions import Translator, name, vector
from regspec.rscript.reading import comment, variable_of


def lines(spec: Spec, frame: Frame, met: Container[int]) -> Iterator[str]:
    """It keeps the rows that some steps meet, given by their places in the sample's history."""
    for step, (before, after) in zip(spec.steps, pairwise(samples(spec, frame)), strict=True):
        if step.reason:
            yield comment(step.reason)
        if isinstance(step, Let) and (place := len(before.history)) in met:
            yield f"{rows_before(place)} <- d"
        yield from _step(step, spec, before.frame, after.frame)


def rows_before(place: int) -> str:
    return f"before_{place + 1}"


def _step(step: Step, spec: Spec, before: Frame, after: Frame) -> Iterator[str]:
    translate = Translator(before)
    match step:
        case Keep():
            numeric = translate.column(step.condition).kind != "logical"
            yield f"d <- subset(d, {translate.number(step.condition)}{' == 1' if numeric else ''})"
        case Let():
            yield f"d${name(step.name)} <- with(d, {translate.typed(step.value)})"
        case Factor():
            yield factor(step, before, after)
        case Join():
            yield from _join(step, before, after)
        case Append():
            yield from _append(step, before, after)
        case Longer():
            yield from _longer(step, leader(step, spec) is None, before, after)
        case Collapse():
            yield from _collapse(step, after)


def factor(step: Factor, before: Frame, after: Frame) -> str:
    source, new = Translator(before).column(step.column), after.column(step.column)
    old, target = as_factor(source), f"d${name(step.column.name)}"
    pairs = np.unique(np.column_stack([new.values, old.values])[~np.isnan(new.values)], axis=0).astype(int)
    values: list[str | float] = [
        old.levels[level] if source.kind == "factor" else (old.codes or ())[level] for level in pairs[:, 1]
    ]
    labels = vector(new.levels[level] for level in pairs[:, 0])
    numbers = target + " + 0" * (source.kind == "logical")
    return f"{target} <- factor({numbers}, levels = {vector(values)}, labels = {labels})"


def _join(step: Join, before: Frame, after: Frame) -> Iterator[str]:
    other, variable = before.datasets[step.dataset], variable_of(step.dataset)
    here, there = Translator(before), Translator(other)
    as_text = [compared_as(here.column(own), there.column(others)) == "text" for own, others in step.keys]
    sought, known = (
        ", ".join(_key(translate, pair[side], words) for pair, words in zip(step.keys, as_text, strict=True))
        for side, translate in enumerate((here, there))
    )
    yield f"partner <- match(with(d, row_key({sought})), with({variable}, row_key({known})), incomparables = NA)"
    for label, own in needs.gained(step, other.names).items():
        if label in after.columns and label not in before.names:
            yield f"d${name(label)} <- {variable}${name(own)}[partner]"
    if step.matched:
        yield f"d${name(step.matched.name)} <- !is.na(partner)"


def _key(translate: Translator, key: Expr, as_text: bool) -> str:
    column = translate.column(key)
    if as_text:
        return translate.value(key)
    return f"number({translate.value(key)})" if column.kind == "factor" and not column.codes else translate.number(key)


def _append(step: Append, before: Frame, after: Frame) -> Iterator[str]:
    parts = {"d": before, variable_of(step.dataset): before.datasets[step.dataset]}
    first, second = parts
    yield f"both <- data.frame(.row = c({first}$.row, {before.size} + {second}$.row))"
    for label, column in after.columns.items():
        pieces = [_piece(variable, frame, label, column) for variable, frame in parts.items()]
        if step.source and label == step.source.name:
            pieces[1] = f"rep({vector(column.levels[-1:])}, nrow({second}))"
            pieces[0] = pieces[0] if label in before.columns else f"rep({vector(column.levels[:1])}, nrow(d))"
        yield f"both${name(label)} <- " + _typed(f"c({', '.join(pieces)})", column)
    yield "d <- both"


def _piece(variable: str, frame: Frame, label: str, whole: Column) -> str:
    """A column's values as they go into the `whole`: text for a factor, and otherwise numbers."""
    own, part = f"{variable}${name(label)}", frame.columns.get(label)
    if part is None or part.missing.all():
        return f"rep(NA, nrow({variable}))"
    if part.kind == "factor":
        if whole.kind == "factor":
            return f"as.character({own})"
        return f"{vector(part.codes or ())}[match({own}, {vector(part.levels)})]"
    if whole.kind != "factor":
        return own
    named = whole if whole.codes else as_factor(part)
    return f"{vector(named.levels)}[match({own}, {vector(named.codes or ())})]"


def _typed(values: str, column: Column) -> str:
    return f"factor({values}, {vector(column.levels)})" if column.kind == "factor" else values


def _longer(step: Longer, adds_rows: bool, before: Frame, after: Frame) -> Iterator[str]:
    count, whole = len(step.columns), after.columns[step.values.name]
    if adds_rows:
        yield f"d <- d[rep(seq_len(nrow(d)), each = {count}), , drop = FALSE]"
        if step.case:
            yield f"d${name(step.case.name)} <- d$.row"
        yield "d$.row <- seq_len(nrow(d))"
        yield f"d${name(step.names.name)} <- gl({count}, 1, nrow(d), {vector(step.levels)})"
    pieces = ", ".join(_piece("d", before, column.name, whole) for column in step.columns)
    values = f"cbind({pieces})[cbind(seq_len(nrow(d)), (d$.row - 1) %% {count} + 1)]"
    yield f"d${name(step.values.name)} <- {_typed(values, whole)}"


def _collapse(step: Collapse, after: Frame) -> Iterator[str]:
    key = f"with(d, row_key({', '.join(name(column.name) for column in step.by)}))"
    yield f"d <- d[!is.na({key}), , drop = FALSE]"
    yield f"group <- {key}"
    yield "each <- data.frame(.row = seq_along(unique(group)))"
    yield from (f"each${name(label)} <- one_each(d${name(label)}, group)" for label in after.columns)
    yield "d <- each"
