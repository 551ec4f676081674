"""The design matrix, with R's column order and coding."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
import psutil

from regspec.basics import limits
from regspec.basics.arrays import Floats, Indices, blocks, is_binary
from regspec.basics.errors import FitError, RegspecError
from regspec.basics.lazy import cached
from regspec.basics.phrases import counted
from regspec.basics.records import dataclass
from regspec.basics.tree import Call, Expr
from regspec.data.column import Column
from regspec.data.evaluate import Scope
from regspec.data.factors import as_factor
from regspec.language.formula import Term, Terms, label
from regspec.results import INTERCEPT

_MANY_DUMMIES = 6
# A factor with so many is better absorbed.
MANY_LEVELS = 100
_MEMORY = psutil.virtual_memory().total


@dataclass(frozen=True)
class Coded:
    """One variable's columns within one term."""

    column: Column
    names: list[str]
    # For a factor: the levels that occur, and whether they are coded by contrasts or each has a column.
    present: Indices | None = None
    contrasts: bool = False

    @property
    def levels(self) -> list[str]:
        """What tells its columns apart: a factor's levels, or the places in a basis."""
        if self.present is None:
            return [str(place + 1) for place in range(len(self.names))] if self.column.kind == "basis" else [""]
        return [self.column.levels[index] for index in _shown(self.column, self.present, self.contrasts)]

    @property
    def meaning(self) -> str:
        """What must stay the same for a coefficient to keep its meaning. Stored runs hash this text."""
        if self.present is None or not self.contrasts:
            return ""
        levels = tuple(self.column.levels[index] for index in self.present)
        return repr(levels[0] if self.column.coding == "treatment" else (self.column.coding, levels))

    def at(self, column: Column) -> "Coded":
        """The same coding of other values."""
        if self.present is None:
            return replace(self, column=column)
        return replace(self, column=replace(self.column, values=as_factor(column).coded_as(self.column)))

    def values(self, rows: Indices | None, beta: Floats | None = None) -> Floats:
        """A factor's are multiplied by any `beta`, which spares making them."""
        values = self.column.values if rows is None else self.column.values[rows]
        if self.present is None:
            return values.reshape(len(values), -1)
        coding = self.column.coding if self.contrasts else None
        by_level = _codes(coding, tuple(self.present.tolist()), len(self.column.levels))
        return (by_level if beta is None else by_level @ beta)[np.nan_to_num(values, nan=-1).astype(np.intp)]


@lru_cache(4)
def _codes(coding: str | None, present: tuple[int, ...], levels: int) -> Floats:
    """A row for each level, and a last one for a gap. A level that the fit's rows lack has no code."""
    codes = np.eye(len(present))
    if coding == "sum":
        codes = codes[:, :-1] - codes[:, -1:]
    elif coding == "helmert":
        codes = (np.diag(np.arange(len(codes))) - np.triu(np.ones_like(codes), 1))[:, 1:]
    elif coding:
        codes = codes[:, 1:]
    by_level = np.full((levels + 1, codes.shape[1]), np.nan)
    by_level[list(present)] = codes
    return by_level


@dataclass(frozen=True)
class Design:
    """Knows its columns, and builds them when asked, so that a fit holds one large matrix and not two."""

    terms: Terms
    coded: dict[Term, list[Coded]]
    # The rows of the variables to use, or None for all.
    rows: Indices | None
    size: int
    # The columns that it lacks, by their parts: those of reference levels that an exact dependency has cost, and
    # the `unused` ones of an event study, which only its controls have.
    omitted: frozenset[tuple[str, ...]] = frozenset()
    unused: frozenset[tuple[str, ...]] = frozenset()

    @cached
    def names(self) -> list[str]:
        return [":".join(parts) for parts in self.parts]

    @cached
    def parts(self) -> list[tuple[str, ...]]:
        """For each column, the columns that it is the product of. The first of an interaction varies fastest."""
        intercept = [(INTERCEPT,)] if self.terms.intercept else []
        return [*intercept, *(name for term in self.coded for name in self.every(term) if name not in self.omitted)]

    def every(self, term: Term) -> list[tuple[str, ...]]:
        """The parts of each of a term's columns, omitted or not."""
        return [name[::-1] for name in product(*(part.names for part in reversed(self.coded[term])))]

    @cached
    def spans(self) -> dict[Term, range]:
        """Each term's columns."""
        found, start = {}, int(self.terms.intercept)
        for term in self.coded:
            found[term] = range(start, start := start + sum(name not in self.omitted for name in self.every(term)))
        return found

    @cached
    def references(self) -> list[int]:
        """The columns of declared reference levels, which have them only where every level has one."""
        parts = [part for parts in self.coded.values() for part in parts if part.column.has_reference]
        names = {part.names[0] for part in parts if not (part.contrasts or part.present is None or part.present[0])}
        return [column for column, own in enumerate(self.parts) if names.intersection(own)] if names else []

    @cached
    def has_constant(self) -> bool:
        """As its intercept, or as the sum of the dummies of every level."""
        alone = (parts[0] for parts in self.coded.values() if len(parts) == 1)
        return self.terms.intercept or any(part.present is not None and not part.contrasts for part in alone)

    def names_of(self, term: Term) -> list[str]:
        return self.names[self.spans[term].start : self.spans[term].stop]

    @cached
    def nuisance(self) -> list[Term]:
        """The factors with so many levels that they are there to be adjusted for, such as units and periods."""
        return [
            term
            for term, parts in self.coded.items()
            if len(self.spans[term]) >= _MANY_DUMMIES and any(part.present is not None for part in parts)
            if term not in self.timelines
        ]

    @cached
    def nuisance_columns(self) -> dict[str, Term]:
        """Each of their columns, with its term."""
        return {name: term for term in self.nuisance for name in self.names_of(term)}

    @cached
    def timelines(self) -> dict[Term, Coded]:
        """The terms that look like an event study's, each with its factor of times. Their levels are the answer."""
        return {term: part for term, parts in self.coded.items() if (part := self._times_in(parts))}

    def _times_in(self, parts: list[Coded]) -> Coded | None:
        """Times since an event run through zero, unless a reference is declared beside a treatment or two effects."""
        *others, part = sorted(parts, key=lambda part: len(part.names))
        column = part.column
        if part.present is None or len(part.names) < 2 or not column.codes or column.coding != "treatment":
            return None
        around_zero = min(column.codes) < 0 <= max(column.codes)
        if not (around_zero or (column.has_reference and (others or len(self.terms.absorbed) > 1))):
            return None
        return part if all(len(one.names) == 1 and is_binary(one.values(self.rows)) for one in others) else None

    @cached
    def codings(self) -> dict[str, tuple[str, ...]]:
        """For each column, the factor codings that its coefficient depends on.

        They are those of its own factors and of any that it is crossed with: with x * g, x is the slope at g's
        reference level. The intercept depends on all of them.
        """

        def of(term: Term) -> tuple[str, ...]:
            containing = (self.coded[other] for other in with_factors if set(term) <= set(other))
            omitted = (self.omitted - self.unused).intersection(self.every(term)) if term and self.omitted else ()
            meanings = {part.meaning for parts in containing for part in parts} | set(map(":".join, omitted))
            return tuple(sorted(meanings - {""}))

        with_factors = [term for term, parts in self.coded.items() if any(part.contrasts for part in parts)]
        found = {INTERCEPT: of(())} if self.terms.intercept else {}
        for term in self.spans:
            found |= dict.fromkeys(self.names_of(term), of(term))
        return found

    def at(self, scope: Scope) -> Floats:
        """The matrix for the scope's rows, with this design's levels and contrasts."""
        columns = {name: scope.evaluate(name) for name in self.terms.variables}
        coded = {
            term: [part.at(columns[name]) for name, part in zip(term, parts, strict=True)]
            for term, parts in self.coded.items()
        }
        return Design(self.terms, coded, None, len(scope.frame), self.omitted).matrix()

    def block(self, term: Term) -> Floats:
        first, *others = (part.values(self.rows) for part in self.coded[term])
        for values in others:
            first = (values[:, :, None] * first[:, None, :]).reshape(self.size, -1)
        return first[:, [name not in self.omitted for name in self.every(term)]] if self.omitted else first

    def times(self, beta: Floats, terms: Iterable[Term] | None = None) -> Floats:
        """The matrix times some coefficients, without making it. With `terms`, only their columns count."""
        total = np.full(self.size, beta[0] * (self.terms.intercept and terms is None))
        for term in self.spans if terms is None else terms:
            span, (first, *others) = self.spans[term], self.coded[term]
            if first.present is not None and not (others or self.omitted):
                total += first.values(self.rows, beta[span.start : span.stop])
                continue
            block = self.block(term)
            for rows in blocks(self.size, len(span)):
                total[rows] += block[rows] @ beta[span.start : span.stop]
        return total

    def matrix(self) -> Floats:
        matrix = np.empty((self.size, len(self.names)), order="F")
        matrix[:, : self.terms.intercept] = 1
        for term, span in self.spans.items():
            matrix[:, span.start : span.stop] = self.block(term)
        return matrix


def code(terms: Terms, variables: Mapping[Expr, Column], rows: Indices | None, size: int) -> Design:
    """A factor is coded by contrasts if its term without it is part of an earlier term, as in R's TermCode."""
    factors = {name: as_factor(column) for name in terms.variables if (column := variables[name]).categorical}
    present = {name: _present(column, rows) for name, column in factors.items()}
    coded: dict[Term, list[Coded]] = {}
    spanned = terms.intercept
    for term in terms.terms:
        parts = []
        for name in term:
            if name not in factors:
                parts.append(_numeric(name, variables[name]))
                continue
            rest = set(term) - {name}
            # With no intercept, the first factor takes its place.
            contrasts = spanned and (not rest or any(rest <= set(earlier) for earlier in coded))
            parts.append(_categorical(name, factors[name], present[name], contrasts))
            spanned = True
        coded[term] = parts
    return _checked(Design(terms, coded, rows, size))


def _present(factor: Column, rows: Indices | None) -> Indices:
    return np.flatnonzero(np.bincount((factor.values if rows is None else factor.values[rows]).astype(np.intp)))


def _numeric(name: Expr, column: Column) -> Coded:
    if column.kind != "basis":
        return Coded(column, [name.label])
    return Coded(column, [f"{name}[{index + 1}]" for index in range(column.values.shape[1])])


def _categorical(name: Expr, factor: Column, present: Indices, contrasts: bool) -> Coded:
    contrasts &= len(present) > 1  # a lone level is a constant column, and is reported as one
    shown = _shown(factor, present, contrasts)
    return Coded(factor, [f"{name.label}[{factor.levels[index]}]" for index in shown], present, contrasts)


def _shown(factor: Column, present: Indices, contrasts: bool) -> Indices:
    """The levels that have a column."""
    return present if not contrasts else present[:-1] if factor.coding == "sum" else present[1:]


def _checked(design: Design) -> Design:
    widths = {term: math.prod(len(part.names) for part in parts) for term, parts in design.coded.items()}
    width = sum(widths.values()) + design.terms.intercept
    widest = max(widths, key=widths.__getitem__, default=())
    at = widest[0].at if widest else None
    hint = f"{label(widest)} alone makes {widths[widest]:,}." if widths.get(widest, 0) > 10 else ""
    if widths.get(widest, 0) >= MANY_LEVELS and (absorbing := absorbable(widest, design)):
        hint += f" {absorbing}"
    if width > design.size:
        message = f"the model has {counted(width, 'column')} and needs at least as many rows, but has {design.size:,}"
        raise FitError(message, at, hint)
    if width > limits.DESIGN_COLUMNS:
        raise RegspecError(f"the model's {width:,} columns are past the limit of {limits.DESIGN_COLUMNS:,}", at, hint)
    require_memory(design.size, width, hint)
    if len(set(design.names)) < width:
        twice = next(name for name in design.names if design.names.count(name) > 1)
        raise RegspecError(f"two columns of the model are both named {twice}", at, "Rename one with let.")
    return design


def absorbable(term: Term, design: Design) -> str | None:
    """How to absorb a term, if it is made of factors alone."""
    if any(part.present is None for part in design.coded[term]):
        return None
    plain = (one.children[0] if isinstance(one, Call) and one.function == "factor" else one for one in term)
    written = ":".join(map(str, plain))
    place = f"add {written} after the bar" if design.terms.absorbed else f"end the formula with | {written}"
    return f"To adjust for its levels without estimating each, leave it out and {place}."


def require_memory(rows: float, width: int, hint: str) -> None:
    needed, allowed = 8 * rows * width, _MEMORY * limits.DESIGN_SHARE_OF_MEMORY
    if needed > allowed:
        size = f"{rows:,.0f} rows by {width:,} columns take {needed / 2**30:,.1f} GB"
        raise RegspecError(f"{size}, past the limit of {allowed / 2**30:.1f} GB on this machine", hint=hint)
