"""What a reader should know of a fit, beyond its numbers."""

import math
from collections.abc import Collection, Iterator

from regspec.basics.arrays import is_whole
from regspec.basics.phrases import counted, exact, listed
from regspec.data.design import MANY_LEVELS, absorbable
from regspec.fits import ratings
from regspec.fits.analysis import Fit
from regspec.fits.fitted import Fitted
from regspec.inference.plan import Inferred
from regspec.interpreter import estimates
from regspec.language.formula import label
from regspec.options.estimators import Iv
from regspec.options.spec import Spec
from regspec.quantities.inputs import Inputs
from regspec.results import INTERCEPT, LedgerEntry

_MOST_DEPENDENCIES = 5


def notes(fit: Fit, base: Fit | None, inferred: list[Inferred], declared: Collection[str]) -> list[str]:
    fitted = fit.fitted
    parts = [
        _gaps(fit, base) if base else (*fitted.sample.notes, *_outcome(fitted)),
        fit.plan.notes,
        _imputed(fit, inferred),
        (*fitted.solution.notes, *_dependencies(fitted), *_exactness(fitted), *_effects(fitted)) if fit.refit else (),
        _ready_made(fitted) if fit.refit else (),
        estimates.notes(fit, declared),
        *(one.notes for one in inferred),
    ]
    return list(dict.fromkeys(note for part in parts for note in part))


def doubts(name: str, spec: Spec) -> list[str]:
    """A least-squares model can pass every check and still have the fault that instruments are for."""
    if name not in spec.models or spec.models[name].instruments:
        return []
    remedies = (one for own, one in spec.remedies.items() if isinstance(one, Iv) and spec.model_of(own) == name)
    endogenous = dict.fromkeys(term.label for remedy in remedies for term in remedy.endogenous)
    said = f"Least squares is biased if {listed(endogenous, last='or')} is endogenous, however clear its checks are."
    return [said] if endogenous else []


def own_ledger(fit: Fit, base: Fit | None) -> list[LedgerEntry]:
    earlier = {entry.step for entry in base.fitted.regression.dropped} if base else ()
    return [entry for entry in fit.fitted.regression.dropped if entry.step not in earlier]


def _gaps(fit: Fit, base: Fit) -> Iterator[str]:
    if gaps := [entry for entry in own_ledger(fit, base) if entry.is_gap]:
        reasons = listed((entry.reason for entry in gaps), last="or")
        yield f"It uses {counted(sum(entry.count for entry in gaps), 'row')} fewer than its base, where {reasons}."


def _imputed(fit: Fit, inferred: list[Inferred]) -> Iterator[str]:
    if not (filled := fit.plan.regression.filled):
        return
    own = "checks, cases and first stage" if fit.fitted.solution.first_stage else "checks and cases"
    yield (
        "Imputation assumes that values are missing at random: that a gap depends only on what was observed, which "
        f"the data cannot show. The {own} are those of the first imputed copy."
    )
    rows = {label: row for one in inferred for label, row in one.rows.items()}
    shares = {label: share for label in fit.fitted.judged if (share := rows[label].missing_information) >= 0}
    if shares:
        worst = max(shares, key=shares.__getitem__)
        # Von Hippel's (2020) rule, for a standard error that another seed would change by about 5%.
        needed = 10 * math.ceil((1 + 200 * shares[worst] ** 2) / 10)
        more = f" For a standard error that another seed would hardly move, use imputations = {needed}."
        among = "largest " if len(shares) > 1 else ""
        most = f"{shares[worst]:.0%}" if shares[worst] >= 0.01 else "under 1%"
        said = f"The {among}fraction of missing information is {most}, for {worst}."
        yield said + more if needed > 1.5 * filled.record.copies else said


def _outcome(fit: Fitted) -> Iterator[str]:
    y, name = fit.regression.y, fit.regression.outcome.label
    if fit.family:
        return
    if y.min() == 0 and y.max() == 1 and is_whole(y):
        yield f"{name} is binary, so this is a linear probability model. Consider family = binomial."
    elif ratings.looks_like_count(y):
        yield f"{name} looks like a count. Consider a glm with family = poisson or negative_binomial."
    elif ratings.looks_like_rating(y):
        rating = f"{name} looks like a rating from {exact(y.min())} to {exact(y.max())}"
        instead = ", with the groups as a cluster in place of random effects" * bool(fit.regression.terms.random)
        yield f"{rating}, whose steps this fit takes to be equal. Consider family = ordinal{instead}."
    if pile := ratings.pile(y):
        piled = f"{pile.share:.0%} of the rows have the {'highest' if pile.end == 'ceiling' else 'lowest'} {name}"
        yield f"{piled}, {exact(pile.value)}. If that is the scale's {pile.end}, it hides differences among them."


def _dependencies(fit: Fitted) -> Iterator[str]:
    names, hidden = fit.regression.names, fit.regression.cells.names if fit.regression.cells else []
    aliased = [pair for pair in fit.solution.basis.aliased.items() if names[pair[0]] not in hidden]
    told = {names[column] for column, _ in aliased} | set(fit.displaced.columns)
    aliased = [pair for pair in aliased if pair[0] not in fit.displaced.lost]
    if fit.displaced.lost:
        yield _displacement(fit)
    for name, rivals in fit.confounded.items():
        if name not in told:
            yield f"{name} cannot be told apart from {listed(fit.briefly(rivals), most=4)}, so it has no estimate."
    for term in fit.regression.design.nuisance:
        own = set(fit.regression.design.names_of(term))
        if len(lost := [column for column, _ in aliased if names[column] in own]) > _MOST_DEPENDENCIES:
            aliased = [pair for pair in aliased if pair[0] not in lost]
            some = f"{len(lost):,} of the" if len(lost) < len(own) else "The"
            examples = listed(names[column] for column in lost[:2])
            yield (
                f"{some} {len(own):,} columns of {label(term)} add nothing to the rest of the model, so they have no "
                f"estimates. The first are {examples}."
            )
    for column, others in aliased[:_MOST_DEPENDENCIES]:
        parts = [fit.regression.called(other) for other in others if other or not fit.regression.terms.intercept]
        why = f"is an exact combination of {listed(fit.briefly(parts))}" if parts else "is constant in these rows"
        if absorbed := fit.regression.terms.absorbed:
            effects = f"the effects of {listed(map(label, absorbed))}"
            why = (
                f"follows from {listed(fit.briefly(parts))}, given {effects}"
                if parts
                else f"does not vary beside {effects}"
            )
        yield f"{names[column]} {why}, so it has no estimate."
    if rest := aliased[_MOST_DEPENDENCIES:]:
        yield f"For like reasons there is no estimate of {listed(names[column] for column, _ in rest)}."


def _displacement(fit: Fitted) -> str:
    one, design = fit.displaced, fit.regression.design
    factors = [label(term) for term in one.factors if set(design.names_of(term)).isdisjoint(one.columns)]
    columns = fit.briefly(name for name in one.columns if name != INTERCEPT)
    columns += ["the intercept"] * (INTERCEPT in one.columns)
    have = "it is shown with no estimate" if len(one.columns) == 1 else "they are shown with no estimates"
    lost = listed((fit.regression.names[column] for column in one.lost), most=3)
    return (
        f"Beside the dummies of {listed(factors)}, the data cannot identify {listed(columns, 12, 'or')}, so {have}. "
        f"The values in coefficients.csv are R's, and depend on its choice to leave out {lost}."
    )


def _ready_made(fit: Fitted) -> Iterator[str]:
    inputs = Inputs(fit.sample, fit.regression)
    for name, factors in inputs.ready_made.items() if fit.ready_made else ():
        product = f"{factors[0]}^{len(factors)}" if len(set(factors)) == 1 else " * ".join(map(str, factors))
        product = product if (multiple := inputs.multiple(name)) == 1 else f"{exact(multiple)} * {product}"
        yield f"{name} is {product} in every row, and is treated so. To declare that, add let {name} = {product}"


def _effects(fit: Fitted) -> Iterator[str]:
    design, effects = fit.regression.design, fit.solution.basis.effects
    if references := design.omitted - design.unused:
        yield f"As the declared reference, {listed(sorted(map(':'.join, references)), most=4)} is held at zero."
    if effects and not effects.exact:
        rank = ", and their df may be slightly overstated" if len(effects.groups) > 2 else ""
        yield f"With so many absorbed effects, leverages and case measures are approximate{rank}."
    for term in design.nuisance if fit.regression.estimator.absorbs() else ():
        if len(design.spans[term]) >= MANY_LEVELS and (how := absorbable(term, design)):
            yield f"{label(term)} has {len(design.spans[term]):,} columns. {how}"


def _exactness(fit: Fitted) -> Iterator[str]:
    fitted_exactly = fit.solution.basis.hat == 1
    if fit.regression.cohorts:  # each treated row of a unit that is a cohort by itself
        fitted_exactly &= ~fit.regression.cohorts.treated(fit.regression)
    if fit.solution.exact:
        yield "The fit is exact: no residuals are left to give tests or check assumptions."
    elif fitted_exactly.any() and fit.traits.case_measures:
        cases = fit.regression.cases(fitted_exactly)
        yield f"Leverage is 1 in {cases}, which the model fits exactly. Such a case has no case measures."
