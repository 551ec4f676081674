"""Tests of whole terms, and the sizes of their effects."""

import math
from dataclasses import replace
from functools import cache, reduce
from itertools import compress

import numpy as np

from regspec.basics.arrays import Floats, squared_spread
from regspec.basics.tree import Expr
from regspec.data.design import Coded
from regspec.fits.analysis import Fit
from regspec.language.formula import Term, label
from regspec.model.regression import Regression
from regspec.numerics.solution import Solution
from regspec.numerics.wald import explained
from regspec.parallel import idle
from regspec.quantities.coefficients import Coefficients, Contrasts
from regspec.results import NAN, QuantityResult, TermTest, Test


def of_terms(fit: Fit, coefficients: dict[str, QuantityResult], type_three: bool) -> dict[str, TermTest]:
    """By Wald's test with the fit's covariance, as in car::Anova. The types differ only inside an interaction."""
    regression, tests = fit.fitted.regression, {}
    design, solution = regression.design, regression.solution
    columns = {term: [one for one in span if solution.basis.kept[one]] for term, span in regression.spans.items()}
    root = cache(fit.inference.root)  # a bootstrap works it out from all its draws
    crossed = [term for term in columns if len(term) > 1]
    copies = fit.plan.method.copies(regression) if regression.traits.linear else []
    for term, own in columns.items():
        around = [other for other in crossed if set(term) < set(other)]
        above = [column for other in around for column in columns[other]]
        averaging = type_three and bool(around)
        # An average over the cells needs every one of them.
        gaps = averaging and any(len(columns[one]) != len(design.every(one)) for one in (term, *around))
        if not own or gaps or fit.fitted.confounded.keys() & set(design.names_of(term)):
            tests[label(term)] = TermTest()
            continue
        averaged = _averaged(term, around, regression) if averaging else None
        if averaged is not None:
            test = fit.inference.joint(Contrasts(averaged))
        elif above:
            test = fit.inference.joint(Contrasts(_apart(own, above, root())))
        elif len(own) > 1 or len(design.spans[term]) > 1:
            test = fit.inference.joint(Coefficients.of(regression, own))
        else:
            test = _squared(coefficients[regression.names[own[0]]])
        tested = (_apart(own, above, one.solution.basis.back) if averaged is None else averaged for one in copies)
        shares = [_partial_eta_squared(contrasts, one.solution) for contrasts, one in zip(tested, copies, strict=True)]
        tests[label(term)] = TermTest(**vars(test), partial_eta_squared=float(np.mean(shares)) if shares else NAN)
    return tests


def inside_interactions(regression: Regression) -> dict[Term, Floats]:
    """What is tested of each term that others contain, which is none of the coefficients."""
    solution, found = regression.solution, {}
    columns = {term: [one for one in span if solution.basis.kept[one]] for term, span in regression.spans.items()}
    for term, own in columns.items():
        if own and (above := [column for other in columns if set(term) < set(other) for column in columns[other]]):
            found[term] = _apart(own, above, solution.root)
    return found


def _averaged(term: Term, around: list[Term], regression: Regression) -> Floats:
    """Type III: a term's effect, with other factors' levels weighed equally and other numbers at their means."""
    design = regression.design
    # Only a factor that stands in for the intercept has a column for each level, and yet is about their differences.
    differing = {name: part.contrasts or len(term) == 1 for name, part in zip(term, design.coded[term], strict=True)}

    def weights(name: Expr, part: Coded) -> Floats:
        if part.present is None:
            values = part.values(design.rows)
            return np.eye(values.shape[1]) if name in term else regression.shares[None] @ values
        codes = replace(part, column=replace(part.column, values=part.present.astype(float))).values(None)
        if name not in term:
            return np.asarray(codes.mean(axis=0, keepdims=True))
        return codes[1:] - codes[0] if differing[name] else codes

    blocks = []
    for one in (term, *around):
        parts = [weights(name, part) for name, part in zip(one, design.coded[one], strict=True)]
        # The first variable varies fastest, and every term has its variables in the same order.
        blocks.append(reduce(np.kron, parts[::-1]))
    contrasts = np.zeros((len(blocks[0]), len(regression.names)))
    contrasts[:, [column for one in (term, *around) for column in regression.spans[one]]] = np.hstack(blocks)
    return contrasts


def _apart(own: list[int], above: list[int], root: Floats) -> Floats:
    """Type II: a term's coefficients, less what goes with those of the terms above it."""
    contrasts = np.zeros((len(own), len(root)))
    contrasts[range(len(own)), own] = 1
    if above:
        sizes = np.fmax(np.linalg.norm(root[above], axis=1), 1e-300)
        contrasts[:, above] = (
            -np.linalg.lstsq(np.nan_to_num(root[above].T / sizes), np.nan_to_num(root[own].T))[0].T / sizes
        )
    return contrasts


def _squared(row: QuantityResult) -> Test:
    """A term of one column has its coefficient's own test."""
    return Test(row.statistic**2, 1, row.df if math.isfinite(row.df) else NAN, row.p) if row.se > 0 else Test()


def _partial_eta_squared(contrasts: Floats, solution: Solution) -> float:
    """From sums of squares, whatever the fit's errors are."""
    squares = explained(contrasts, solution)
    return float(np.divide(squares, squares + solution.deviance))


def standardised(regression: Regression, coefficients: dict[str, QuantityResult]) -> dict[str, QuantityResult]:
    """For least squares, with each slope in SDs of the outcome for one SD of its column. Any weights count."""
    if not regression.traits.linear:
        return coefficients
    basis, y = regression.solution.basis, regression.y
    if basis.intercept:
        spreads = np.linalg.norm(basis.r, axis=0)
    else:
        matrix = regression.design.matrix()[:, basis.kept]
        spreads = np.array([_spread(column, regression) for column in matrix.T])
    if basis.effects:  # its own spreads are those within groups
        design = regression.design
        each = idle.each(lambda term: [_spread(one, regression) for one in design.block(term).T], list(design.spans))
        whole = [0, *(spread for spreads in each for spread in spreads)]
        spreads = np.pad(whole, (0, len(basis.kept) - len(whole)))[basis.kept]
    units = dict(zip(compress(regression.names, basis.kept), spreads / _spread(y, regression), strict=True))
    slopes = list(units)[basis.intercept :]
    return coefficients | {
        name: replace(coefficients[name], standardised=float(coefficients[name].estimate * units[name]))
        for name in slopes
        if name in coefficients
    }


def _spread(values: Floats, regression: Regression) -> float:
    weights = regression.w
    return float(np.sqrt(squared_spread(values, np.average(values, weights=weights), weights)))
