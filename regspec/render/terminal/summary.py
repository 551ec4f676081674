"""What was fitted to which rows, what is wrong, whether it changes the answer, and what to do."""

import math
from dataclasses import replace

from regspec.basics.phrases import counted, listed
from regspec.render import reshaping, words
from regspec.render.pasting import pasteable
from regspec.render.terminal.estimates import add_estimates
from regspec.render.terminal.forks import add_forks
from regspec.render.terminal.page import MARKS, Page, Piece, spread, text
from regspec.render.terminal.random_effects import add_random_effects
from regspec.render.words.confounding import confounding_texts
from regspec.results import ORIGINAL, CheckResult, FitResult, Reshaping, Results

_IN_EVERY_FIT = {"instruments": "Instruments", "trends": "Trends"}
_LONGEST_FORMULA = 300


def add_summary(page: Page, results: Results, name: str, yaml: bool) -> None:
    results = results.for_reading()
    _heading(page, results, name)
    models = [name for name, fit in results.fits.items() if fit.base is None and not fit.error]
    for model in models:
        _checks(page, model, results)
    _fits(page, results)
    for check, heading in _IN_EVERY_FIT.items():
        _in_every_fit(page, check, heading, results)
    add_estimates(page, results)
    add_random_effects(page, results)
    _answers(page, models, results)
    if results.forks:
        add_forks(page, results.forks)
    _notes(page, results)
    _advice(page, results, yaml)
    page.gap()
    for claim in results.claims:
        page.paragraph(text(MARKS[words.claim_mark(claim)], " "), (words.claim_text(claim, results), "bold"))
        for detail in words.claim_details(claim):
            page.paragraph("  ", detail)


def _formula(fit: FitResult, full: str) -> str:
    return (
        full if len(full) <= _LONGEST_FORMULA else f"{full[:160].rpartition(' + ')[0]} + ... ({len(fit.terms):,} terms)"
    )


def _heading(page: Page, results: Results, name: str) -> None:
    fit, rows, title = results.fits[ORIGINAL], results.rows, results.title or name
    size = f"{rows.used:,} of {counted(rows.available, 'row')}" + (
        "" if math.isnan(fit.r_squared) else f" · {words.r_squared_name(fit)} {fit.r_squared:.3f}"
    )
    if "within_r_squared" in fit.parameters:
        size += f", within {fit.parameters['within_r_squared']:.3f}" * (not fit.first_stages)
    if len(spread(title, size, page.width)) > 1 and title.isprintable():
        page.line((title, "bold"), spread(title, size, page.width), size)
    else:
        page.paragraph("", (title, "bold"))
        page.paragraph("", size)
    extras = [f"where {fit.where}"] if fit.where else []
    if fit.method == "wls":
        extras.append(fit.estimator)
    if not words.has_own_errors(fit):
        extras.append(words.errors_text(fit))
    if events := words.events_text(fit):
        extras.append(events)
    if fit.n != rows.used:
        extras.append(f"n = {fit.n:,} by frequency weights")
    page.paragraph("", "; ".join([_formula(fit, fit.formula), *extras]))
    for entry in rows.in_order():
        if isinstance(entry, Reshaping):
            page.paragraph("  ", (f"{entry.step}: {reshaping.effect(entry)}", "dim"))
            continue
        step = "" if entry.is_gap else f" by {entry.step}"
        reason = "" if entry.kind == "false" and not entry.stated else f": {entry.reason}"
        page.paragraph("  ", (f"{counted(entry.count, 'row')} left out{step}{reason}", "dim"))
    for changed in rows.changed:
        page.paragraph("  ", (f"{counted(changed.count, 'value')} changed by {changed.step}", "dim"))


def _checks(page: Page, model: str, results: Results) -> None:
    checks = {check: found for check, found in results.fits[model].checks.items() if not found.is_moot}
    if model != ORIGINAL:
        checks = {
            check: found for check, found in checks.items() if found.verdict == "problem" and check not in _IN_EVERY_FIT
        }
    if checks:
        page.heading("Checks" if model == ORIGINAL else f"Problems in {model}")
    page.entries(
        (
            text("  ", MARKS[found.verdict], f" {check}"),
            [_reason(check, found, results.fits[model])],
        )
        for check, found in sorted(checks.items(), key=lambda pair: pair[1].verdict == "not_assessed")
    )


def _reason(check: str, found: CheckResult, fit: FitResult) -> Piece:
    if check == "validity" and found.terms:
        said = [f"The author says: {found.statement.rstrip('.')}."] if found.statement else []
        return " ".join(["no test exists.", *confounding_texts(fit), *said])
    if found.verdict == "not_assessed":
        return f"not assessed: {found.reason}", "dim"
    return "minor: " * (found.verdict == "minor") + found.reason


def _fits(page: Page, results: Results) -> None:
    others = {name: fit for name, fit in results.fits.items() if name != ORIGINAL}
    if others:
        page.heading("Other fits")
    page.entries(
        (
            text(f"  {name}"),
            [
                (
                    words.what_fit_does(name, results).replace(fit.formula, _formula(fit, fit.formula)),
                    "red" if fit.error else "",
                )
            ],
        )
        for name, fit in others.items()
    )


def _in_every_fit(page: Page, check: str, heading: str, results: Results) -> None:
    """No instruments are shown without their first stage, nor events without their leads. The original's are above."""
    checked = {name: fit.checks[check] for name, fit in results.fits.items() if check in fit.checks}
    if others := {name: found for name, found in checked.items() if name != ORIGINAL}:
        page.heading(heading)
    for name, found in others.items():
        allowed = results.fits[name].answers.get(check) == "accommodated"
        others[name] = replace(found, reason=f"{found.reason}; its interval allows for that") if allowed else found
    page.entries((text("  ", MARKS[found.verdict], f" {name}"), [found.reason]) for name, found in others.items())


def _answers(page: Page, models: list[str], results: Results) -> None:
    rows = []
    for model in models:
        family = [name for name in results.fits if results.model_of(name) == model]
        for check, found in results.fits[model].checks.items():
            answer = words.what_answers(check, model, results)
            if found.verdict == "problem" and (len(family) > 1 or answer != "unresolved"):
                lead = check if model == ORIGINAL else f"{check} in {model}"
                rows.append((text(f"  {lead}"), [(answer, "red" if answer == "unresolved" else "")]))
        rows += [
            (text(f"  in {name}"), [(said, "")]) for name in family for said in words.shortfall_texts(name, results)
        ]
    if rows:
        page.heading("What the remedies do" if len(results.fits) > len(models) else "What the model allows for")
        page.entries(rows)
    if clear := words.clear_fits(results):
        page.gap()
        said = f"{listed(clear, most=12)} {'is' if len(clear) == 1 else 'are'} clear: no problem is left unresolved."
        page.paragraph(text(MARKS["ok"], " "), said)


def _notes(page: Page, results: Results) -> None:
    fits_with: dict[str, list[str]] = {}
    for name, fit in results.fits.items():
        for note in fit.notes:
            fits_with.setdefault(note, []).append(name)
    if fits_with or results.scales:
        page.heading("Notes")
    for name, scale in results.scales.items():
        page.paragraph("  • ", (words.scale_text(name, scale), "yellow" if scale.against_the_rest else ""))
    for note, names in fits_with.items():
        page.paragraph("  • ", note if ORIGINAL in names else f"{listed(names)}: {note}")


def _advice(page: Page, results: Results, yaml: bool) -> None:
    if results.outlook:
        page.heading("What to try" + (" (paste under remedies:)" if yaml and results.advice else ""))
    for outlook in results.outlook:
        for advice in words.advice_for(outlook.model, results):
            where = "" if advice.fit == ORIGINAL else f" in {advice.fit}"
            page.paragraph("  ", (f"{advice.check}{where}: {advice.why}", "dim"))
            page.line("  ", (pasteable(advice, yaml), "cyan"))
        page.paragraph("  ", words.outlook_text(outlook, results))
