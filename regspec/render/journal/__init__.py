"""The tables for a paper: those that a spec declares, and the comparison that every run has."""

import re
from collections.abc import Mapping
from dataclasses import replace

from regspec.fits.analysis import Analysis
from regspec.options.publishing import TableOptions
from regspec.render.journal.anova import anova
from regspec.render.journal.first_stage import first_stage_table
from regspec.render.journal.one_fit import one_fit
from regspec.render.journal.sample import sample_table
from regspec.render.journal.sheet import Sheet
from regspec.render.journal.side_by_side import side_by_side
from regspec.render.table import Cell, Table
from regspec.render.words import Names
from regspec.sharing import Veil

COMPARISON = "comparison"


def journal_tables(analysis: Analysis, shared: Mapping[str, Table] | None = None) -> dict[str, Table]:
    """By name, the spec's own first. A table of the sample names nobody, so a `shared` one is not made again."""
    declared = analysis.spec.tables
    every = declared | {COMPARISON: declared.get(COMPARISON, TableOptions())}
    tables = {
        name: shared[name] if shared and options.describe else _table(name, options, analysis)
        for name, options in every.items()
    }
    if first_stage := first_stage_table(analysis.results):
        tables.setdefault("first_stage", first_stage)
    return tables


def _table(name: str, options: TableOptions, analysis: Analysis) -> Table:
    results, names = analysis.results.for_reading(), Names(analysis.results, capital=True)
    wanted = options.shown(results.fits)
    fits = {fit: results.fits[fit] for fit in wanted if not results.fits[fit].error}
    sheet = Sheet(results, options, fits, analysis.tabulated.get(name), with_estimates=name == COMPARISON)
    if not fits:
        table = Table(["Term"], [])
    elif options.describe:
        table = sample_table(options, analysis.fits[wanted[0]].fitted, fits[wanted[0]], Veil(analysis).levels.alias)
    else:
        table = {"columns": side_by_side, "rows": one_fit, "anova": anova}[options.layout](sheet)
        table = _grouped_alike(table)
    failed = [f"The fit {names.fit(fit)} could not be computed." for fit in wanted if fit not in fits]
    return replace(table, title=options.title, note=" ".join(filter(None, [table.note, *failed, options.note])))


def _grouped_alike(table: Table) -> Table:
    """Four digits take no comma by themselves, but look amiss beside a number that has one."""
    if not any(re.search(r"\d,\d{3}", str(cell)) for row in table.rows for cell in row[1:]):
        return table

    def grouped(cell: Cell) -> Cell:
        return re.sub(r"(?<![\d.])\d{4,}", lambda whole: f"{int(whole[0]):,}", cell) if isinstance(cell, str) else cell

    return replace(table, rows=[[row[0], *map(grouped, row[1:])] for row in table.rows])
