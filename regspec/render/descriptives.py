"""Summaries of the model's variables, in the model's rows."""

import numpy as np

from regspec.basics.arrays import Floats, blocks
from regspec.data.column import Column
from regspec.data.evaluate import evaluate
from regspec.data.factors import as_factor
from regspec.fits.build import underlying
from regspec.fits.fitted import Fitted
from regspec.render.table import Cell, Table


def variables(fit: Fitted) -> dict[str, Column]:
    regression = fit.regression
    names = dict.fromkeys(map(underlying, regression.terms.variables))
    known = {
        name.label: fit.variable(name) if name in regression.variables else evaluate(name, fit.frame) for name in names
    }
    return {regression.outcome.label: Column(regression.y)} | known


def describe(columns: dict[str, Column]) -> Table:
    rows: list[list[Cell]] = []
    for name, column in columns.items():
        if column.categorical:
            factor = as_factor(column)
            counts = enumerate(np.bincount(factor.values.astype(int)))
            rows += [
                [name, factor.levels[level], int(n), n / len(factor.values), *[None] * 7] for level, n in counts if n
            ]
            continue
        ordered = np.sort(column.values)
        at = np.linspace(0, len(ordered) - 1, 5)
        quartiles = ordered[at.astype(int)] + at % 1 * (ordered[np.ceil(at).astype(int)] - ordered[at.astype(int)])
        sd = float(ordered.std(ddof=1)) if len(ordered) > 1 else None
        rows.append([name, None, len(ordered), None, float(ordered.mean()), sd, *quartiles.tolist()])
    return Table(["variable", "level", "n", "share", "mean", "sd", "min", "q1", "median", "q3", "max"], rows)


def correlations(columns: list[Floats]) -> Floats:
    means, products = np.array([column.mean() for column in columns]), np.zeros((len(columns), len(columns)))
    for rows in blocks(len(columns[0]), min(len(columns), 32)):
        block = np.array([column[rows] for column in columns]) - means[:, None]
        products += block @ block.T
    sizes = np.sqrt(np.where([np.ptp(column) > 0 for column in columns], np.diag(products), np.nan))
    found: Floats = np.clip(products / np.outer(sizes, sizes), -1, 1)
    return found


def correlation_table(columns: dict[str, Column]) -> Table:
    numeric = {name: column.values for name, column in columns.items() if column.kind != "factor"}
    matrix = correlations(list(numeric.values()))
    return Table(
        ["variable", *numeric], [[name, *row] for name, row in zip(numeric, matrix.round(12).tolist(), strict=True)]
    )
