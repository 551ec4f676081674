"""What goes under the estimates: what else each fit holds, what kind of fit it is, and its statistics."""

import math
from collections.abc import Callable, Iterator
from typing import get_args

from regspec.basics.phrases import counted, fixed, listed, rounded
from regspec.options.publishing import Statistic
from regspec.render import words
from regspec.render.journal.lines import Line
from regspec.render.journal.sheet import Sheet
from regspec.render.words.random_effects import in_print, shares_in_print
from regspec.results import FitResult, Results

# Each row's name, and its cell in each fit that has one.
Rows = dict[str, dict[str, str]]

_ONLY_IF_ASKED = ("sigma", "f", "log_likelihood", "aic")
_PARAMETERS = {
    "shape": "Weibull shape",
    "theta": "Negative binomial θ",
    "dispersion": "Dispersion",
}
_MOST_IN_A_ROW = 3


def statistics(sheet: Sheet) -> Rows:
    rows: Rows = {}
    usual = [
        one for one in get_args(Statistic) if one not in _ONLY_IF_ASKED and not (sheet.is_apa and one == "outcome_mean")
    ]
    for statistic in usual if sheet.options.statistics is None else sheet.options.statistics:
        for name, fit in sheet.fits.items():
            for row, cell in _STATISTICS[statistic](fit, sheet).items():
                if cell:
                    rows.setdefault(row, {})[name] = cell
    return rows


def _fixed(value: float, places: int) -> str:
    return fixed(value, places) if math.isfinite(value) else ""


def _count(value: float | None) -> str:
    return "" if value is None else f"{round(value):,}"


def _events(fit: FitResult, sheet: Sheet) -> dict[str, str]:
    total = fit.outcome_parts.time_at_risk if fit.outcome_parts else math.nan
    at_risk = _count(total) if total >= 1000 else rounded(total) * math.isfinite(total)
    return {"Events": _count(fit.parameters.get("events")), "Time at risk": at_risk}


def _concordance(fit: FitResult) -> dict[str, float]:
    parts = fit.outcome_parts
    return {"concordance": parts.concordance} if parts and math.isfinite(parts.concordance) else {}


def _clusters(fit: FitResult, sheet: Sheet) -> dict[str, str]:
    return {
        f"Clusters ({words.Names(sheet.results).of(by)})": _count(count) for by, count in fit.cluster_counts.items()
    }


def _groups(fit: FitResult, sheet: Sheet) -> dict[str, str]:
    names = words.Names(sheet.results)
    return {f"Groups ({names.of(by)})": _count(one.groups) for by, one in fit.random_effects.items()}


def _shares(values: dict[str, float], sheet: Sheet) -> dict[str, str]:
    return {words.capitalised(name): sheet.share(value) for name, value in values.items()}


def _first_stage(fit: FitResult, sheet: Sheet) -> dict[str, str]:
    names, several = words.Names(sheet.results), len(fit.first_stages) > 1
    checked = fit.checks.get("instruments")
    agreement = checked.tests.get("overidentification") if checked else None
    rows = {
        "First-stage F" + (f" ({names.coefficient(column, fit)})" if several else ""): _fixed(one.f_test.statistic, 1)
        for column, one in fit.first_stages.items()
    }
    return rows | {"Overidentification p": words.p_cell(agreement.p) if agreement else ""}


def _parameters(fit: FitResult, sheet: Sheet) -> dict[str, str]:
    return {
        row: rounded(value)
        for name, row in _PARAMETERS.items()
        if math.isfinite(value := fit.parameters.get(name, math.nan))
    }


def _change(fit: FitResult, sheet: Sheet) -> dict[str, str]:
    """Only where the base stands in the table, on the same rows, so that the columns show what it is a change from."""
    test, base = fit.against_base, sheet.fits.get(fit.extends or "")
    if not (test and base and test.n == fit.n == base.n and test.r_squared_change > 0):
        return {}
    fits = list(sheet.fits.values())
    follows = fits.index(fit) == fits.index(base) + 1
    row = "ΔR²" if follows else f"ΔR² from {sheet.names.fit(str(fit.extends))}"
    return {row: sheet.share(test.r_squared_change) + "*" * sum(test.p < level for level in sheet.star_levels)}


def _f(fit: FitResult, sheet: Sheet) -> dict[str, str]:
    test = fit.f_test
    return {} if math.isnan(test.p) else {"Wald χ²" if math.isnan(test.df2) else "F": fixed(test.statistic, 2)}


_STATISTICS: dict[Statistic, Callable[[FitResult, Sheet], dict[str, str]]] = {
    "n": lambda fit, _: {"N": _count(fit.n)},
    "events": _events,
    "clusters": _clusters,
    "groups": _groups,
    "random_effects": lambda fit, sheet: in_print(fit, words.Names(sheet.results)),
    "icc": lambda fit, sheet: shares_in_print(fit, words.Names(sheet.results)),
    "outcome_mean": lambda fit, _: {"Mean of outcome": rounded(fit.outcome_mean) * math.isfinite(fit.outcome_mean)},
    "r_squared": lambda fit, sheet: _shares(words.r_squareds(fit) | _concordance(fit), sheet),
    "adj_r_squared": lambda fit, sheet: _shares(words.adjusted_r_squared(fit), sheet),
    "r_squared_change": _change,
    "first_stage": _first_stage,
    "parameters": _parameters,
    "sigma": lambda fit, _: {"Residual SD": rounded(fit.sigma) * math.isfinite(fit.sigma)},
    "f": _f,
    "log_likelihood": lambda fit, _: {"Log-likelihood": _fixed(fit.log_likelihood, 1)},
    "aic": lambda fit, _: {"AIC": _fixed(fit.aic, 1)},
}


def _effects(sheet: Sheet, lines: list[Line]) -> dict[str, set[str]]:
    """The fits that have each set of effects that some fit does not show, whether they absorb it or have dummies."""
    rows: dict[str, str] = {}
    holders: dict[str, set[str]] = {}
    for name, fit in sheet.fits.items():
        shown = {line.columns.get(name) for line in lines}
        unseen = {sheet.names.of(term): True for term in fit.absorbed}
        for term, parts in fit.term_parts.items():
            codings = (fit.codings.get(variable) for variable in parts.variables)
            if parts.nuisance or all(one and one.kind not in ("curve", "indicator") for one in codings):
                unseen.setdefault(sheet.names.term(term, fit), parts.nuisance and shown.isdisjoint(parts.columns))
        for called, needs_row in unseen.items():
            # In print, factor(year) has a capital that year lacks.
            holders.setdefault(key := words.capitalised(called), set()).add(name)
            if needs_row:
                rows.setdefault(key, f"{called} effects")
    return {row: holders[key] for key, row in rows.items()}


def not_shown(sheet: Sheet, lines: list[Line]) -> tuple[Rows, list[str]]:
    """Rows that say which fits hold the terms that the table leaves out, and sentences for those that need them."""
    effects = _effects(sheet, lines)
    holding: dict[str, set[str]] = {}
    names, capitals = words.Names(sheet.results), dict[str, str]()
    for name, fit in sheet.fits.items():
        shown = {line.columns.get(name) for line in lines}
        for term, parts in fit.term_parts.items():
            if not (shown.issuperset(parts.columns) or (parts.nuisance and shown.isdisjoint(parts.columns))):
                rest = "" if shown.isdisjoint(parts.columns) else "the rest of "
                holding.setdefault(called := rest + names.term(term, fit), set()).add(name)
                capitals[called] = words.capitalised(called) if rest else sheet.names.term(term, fit)
    alike: dict[frozenset[str], list[str]] = {}
    for term, fits in holding.items():
        alike.setdefault(frozenset(fits), []).append(term)
    everywhere = alike.pop(frozenset(sheet.fits), [])
    subject = "Every fit" if len(sheet.fits) > 1 else "The fit"
    notes = [f"{subject} also includes {listed(everywhere, most=40)}."] if everywhere else []
    long = [terms for terms in alike.values() if len(terms) > _MOST_IN_A_ROW]
    for holders, terms in alike.items():
        row = listed([capitals[terms[0]], *terms[1:]])
        if terms in long:
            row = "Controls" if len(long) == 1 else f"Controls {long.index(terms) + 1}"
            notes.append(f"{row}: {listed(terms, most=40)}.")
        effects[row] = set(holders)
    return {row: {name: "Yes" if name in fits else "No" for name in sheet.fits} for row, fits in effects.items()}, notes


def kinds(sheet: Sheet) -> tuple[Rows, list[str]]:
    """What kind of fit each is: a row for whatever differs between them, and a sentence for what they share."""
    results, names = sheet.results, words.Names(sheet.results)
    facts: list[tuple[str, str, Callable[[str, FitResult], str]]] = [
        ("Outcome", "The outcome is {}.", lambda _, fit: words.outcome_text(fit, names)),
        ("Sample", "Sample: {}.", lambda name, _: " ".join(_sample(name, results))),
        ("Method", "Fitted by {}.", lambda _, fit: _method(fit)),
        (
            "Event",
            "Times are censored unless {}.",
            lambda _, fit: (fit.outcome_parts and fit.outcome_parts.observed) or "",
        ),
        (
            "Entry",
            "A case is at risk after its {}.",
            lambda _, fit: names.of((fit.outcome_parts and fit.outcome_parts.entry) or ""),
        ),
        (
            "Baseline hazards",
            "The baseline hazard differs by {}.",
            lambda _, fit: listed(map(names.of, fit.outcome_parts.strata if fit.outcome_parts else [])),
        ),
        ("Instruments", "Instruments: {}.", lambda _, fit: words.instruments_text(fit, names)),
        ("Weights", "The weights are {} weights.", lambda _, fit: fit.weight_type or ""),
        (
            "Imputations",
            "Pooled over {} imputations.",
            lambda _, fit: str(fit.imputation.copies) if fit.imputation else "",
        ),
        ("Errors", "Errors: {}.", lambda _, fit: words.errors_in_print(fit, names)),
    ]
    rows, notes = Rows(), []
    for row, sentence, fact in facts:
        cells = {name: fact(name, fit) for name, fit in sheet.fits.items()}
        if len(set(cells.values())) > 1:
            rows[row] = {name: cell or ("all" if row == "Sample" else "none") for name, cell in cells.items()}
        elif shared := next(iter(cells.values())):
            notes.append(sentence.format(shared))
    return rows, notes


def _method(fit: FitResult) -> str:
    """The weights have a row of their own."""
    return words.usual_name(fit) or ("least squares" if fit.estimated_by == "linear" else fit.estimator)


def _sample(name: str, results: Results) -> Iterator[str]:
    fit = results.fits[name]
    if fit.where:
        yield fit.where_labelled or fit.where
    excluded = 0
    while fit.base:
        excluded += sum(entry.count for entry in fit.dropped if entry.kind == "excluded")
        fit = results.fits[fit.base]
    if excluded:
        yield f"without {counted(excluded, 'case')}"
