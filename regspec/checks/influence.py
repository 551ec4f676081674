"""Does one case, a group of outliers or one cluster move the answer?"""

from dataclasses import replace
from functools import partial

import numpy as np

from regspec.basics.arrays import Floats, Indices, combined, largest
from regspec.basics.phrases import listed, rounded
from regspec.basics.records import dataclass
from regspec.checks.grading import Finding, cite, grade, not_assessed
from regspec.checks.pulls import pulling_cases
from regspec.checks.residual_fit import for_tests
from regspec.checks.suspects import Suspect, masked_groups, outlier_p, single_cases, whole_clusters
from regspec.data.factors import group_at
from regspec.estimators.least_squares import LeastSquares
from regspec.fits.fitted import FEWEST_CLUSTERS, Fitted
from regspec.inference.wald import ModelBased
from regspec.numerics.clusters import clustered
from regspec.numerics.reliance import ClusterReliance, Reliance
from regspec.options.checks import Influence
from regspec.results import CheckResult, Test

_MOST_LISTED, _EXAMINED = 20, 10


def cutoffs(options: Influence, fit: Fitted) -> dict[str, float]:
    p, df = fit.solution.basis.size, max(fit.solution.df_residual, 1)
    return {
        "hat": options.hat or 2 * p / fit.n,
        "rstudent": options.rstudent,
        "cook": options.cook,
        "dffits": options.dffits or 3 * float(np.sqrt(p / df)),
        "dfbetas": options.dfbetas,
        "covratio": options.covratio or 3 * p / df,
    }


@dataclass(frozen=True)
class _Measures:
    # The size of each case's studentized residual, and its largest shift of a judged estimate.
    rstudent: Floats
    shift: Floats
    # For each cut-off, how many cases are past it, and those that are farthest past.
    counts: dict[str, int]
    farthest: dict[str, Indices]


def _measures(fit: Fitted, bars: dict[str, float]) -> _Measures:
    kept = np.intersect1d(np.flatnonzero(fit.solution.basis.kept), fit.regression.reported_columns)
    loadings, sampled = fit.solution.bread[kept], fit.regression.weight_type == "sampling"
    # Where the judged estimates are coefficients, their shifts are already among the others.
    position = {fit.regression.names[column]: index for index, column in enumerate(kept)}
    further = [index for index, label in enumerate(fit.judged) if label not in position]
    judged = [position[label] for label in fit.judged if label in position] + [
        len(kept) + one for one in range(len(further))
    ]
    loadings = np.vstack([loadings, fit.reliance.loadings[further]])
    rstudent, shift = np.empty(fit.n), np.empty(fit.n)
    past: dict[str, list[tuple[Indices, Floats]]] = {name: [] for name in bars}
    counts = dict.fromkeys(bars, 0)
    for cases in fit.cases.in_blocks():
        rows, shifts = cases.rows, cases.dfbetas(loadings)
        assert isinstance(rows, slice)
        np.abs(shifts, out=shifts)
        rstudent[rows] = np.abs((fit.unscaled.at(rows) if sampled else cases).rstudent)
        shift[rows] = shifts[judged].max(axis=0)
        sizes = {
            "hat": cases.hat,
            "rstudent": rstudent[rows],
            "cook": cases.cook,
            "dffits": np.abs(cases.dffits),
            "dfbetas": shifts[: len(kept)].max(axis=0),
            "covratio": np.abs(cases.covratio - 1),
        }
        for name, size in sizes.items():
            beyond = np.flatnonzero(size > bars[name])
            counts[name] += len(beyond)
            rough = np.round(size[beyond] / bars[name], 10)  # so that rounding noise breaks no ties
            most = largest(rough, min(len(beyond), _MOST_LISTED))
            past[name].append((beyond[most] + rows.start, rough[most]))
    whole = {name: [np.concatenate(part) for part in zip(*parts, strict=True)] for name, parts in past.items()}
    farthest = {name: rows[largest(size, min(len(rows), _MOST_LISTED))] for name, (rows, size) in whole.items()}
    return _Measures(rstudent, shift, counts, farthest)


def influence(options: Influence, fit: Fitted) -> Finding:
    if not fit.judged:
        return not_assessed("no focus term has an estimate")
    if fit.solution.own_parts is not None:
        return _by_own_parts(options, fit)
    if not fit.traits.case_measures:
        return _by_refitting(options, fit)
    measures = _measures(fit, cutoffs(options, fit))
    outlier = float(np.nanmax(measures.rstudent))
    df = np.nan if fit.solution.known_scale else fit.solution.df_residual - 1
    test = Test(outlier, df, p=min(1.0, float(fit.n * outlier_p(fit, np.array(outlier)))))
    singles = single_cases(fit, largest(measures.shift, _EXAMINED), options.alpha, fit.own_se)
    groups = [*masked_groups(fit, options.alpha), *whole_clusters(fit, options.alpha)]
    worst = max(singles, key=lambda one: one.shift)
    # A group takes in any one of its cases that would stand out alone.
    harmful = sorted(
        (one for one in (*singles, *groups) if one.harmful), key=lambda one: (one.kind != "group", -one.shift)
    )
    (extreme,) = fit.frame.ids(largest(measures.rstudent, 1))
    calm = f"no {_case(fit)} moves {_covered(fit)} by over {rounded(worst.shift, 2)} standard errors"
    if harmful:
        reason = _moves(harmful[0], fit)
    elif worst.shift >= 1:
        excuse = "which the robust errors allow for" if worst.discrepant else "but it is only far out, and no outlier"
        reason = f"{_moves(worst, fit)}, {excuse}"
    elif test.p < options.alpha:
        reason = f"case {extreme} is an outlier {cite('bonferroni', test)}, but {calm}"
    else:
        reason = calm
    flagged = {name: fit.frame.ids(rows) for name, rows in measures.farthest.items()}
    flagged = {"shift": fit.frame.ids(worst.rows), "outlier": [extreme]} | _flagged(harmful, fit) | flagged
    sizes = {
        "largest_shift": worst.shift,
        "relative_leverage": float(fit.cases.hat[worst.rows[0]] * fit.n / fit.solution.basis.size),
        **{f"{one.kind}_shift": one.shift for one in reversed(harmful) if one.kind != "case"},
        **{f"flagged_by_{name}": float(count) for name, count in measures.counts.items()},
    }
    verdict = grade(bool(harmful) or worst.shift >= 1 or test.p < options.alpha, bool(harmful))
    result = CheckResult(verdict, reason, {"bonferroni": test}, sizes=sizes, flagged=flagged)
    return Finding(result, rows=_at_fault(harmful))


def _at_fault(harmful: list[Suspect]) -> Indices:
    """The first group or cluster, or else every case that does harm alone."""
    chosen = harmful[:1] if harmful and harmful[0].kind != "case" else [one for one in harmful if one.kind == "case"]
    return np.concatenate([np.zeros(0, np.intp), *(one.rows for one in chosen)])


def _flagged(harmful: list[Suspect], fit: Fitted) -> dict[str, list[str]]:
    """A group's ids, or a cluster's name."""
    if not harmful or harmful[0].kind == "case":
        return {}
    rows = harmful[0].rows
    if harmful[0].kind == "group":
        return {"group": fit.frame.ids(rows[:_MOST_LISTED])}
    assert fit.cluster
    return {"cluster": [group_at(fit.regression.frame, fit.cluster[1], fit.regression.rows[rows[0]])]}


def _case(fit: Fitted) -> str:
    return "single repeat" if fit.regression.weight_type == "frequency" else "case"


def _covered(fit: Fitted) -> str:
    """The estimates that a sentence speaks for."""
    if len(fit.judged) <= 3:
        return listed(fit.judged, last="or")
    if fit.estimands:
        return f"any of the {len(fit.judged):,} estimates"
    if fit.question.declared:
        return f"any of the {len(fit.judged):,} focus coefficients"
    return "any slope" if len(fit.judged) == len(fit.focus_columns) else "any slope but the dummies'"


def _moves(suspect: Suspect, fit: Fitted) -> str:
    effect = f"{suspect.label} by {rounded(suspect.shift, 2)} standard errors"
    if suspect.kind == "cluster":
        assert fit.cluster
        return f"{fit.cluster[0].label} {_flagged([suspect], fit)['cluster'][0]} as a whole moves {effect}"
    cases = fit.regression.cases(np.isin(np.arange(fit.n), suspect.rows))
    if len(fit.frame.ids(suspect.rows)) > 1:
        return f"{cases} are outliers that together move {effect}"
    one_of_many = fit.regression.weight_type == "frequency" and suspect.kind == "case"
    return f"one repeat of {cases} moves {effect}" if one_of_many else f"{cases} moves {effect}"


def _by_own_parts(options: Influence, fit: Fitted) -> Finding:
    cases = pulling_cases(fit, options.alpha)
    worst = max((one for one in cases if one.kind == "case"), key=lambda one: one.shift)
    harmful = sorted(
        (one for one in (*cases, *whole_clusters(fit, options.alpha)) if one.harmful), key=lambda one: -one.shift
    )
    reason = f"no {_case(fit)} moves {_covered(fit)} by over {rounded(worst.shift, 2)} standard errors"
    if harmful:
        reason = _moves(harmful[0], fit)
    elif worst.shift >= 1:
        excuse = "which the robust errors allow for" if worst.discrepant else "but its outcome is no outlier"
        reason = f"{_moves(worst, fit)}, {excuse}"
    sizes = {"largest_shift": worst.shift} | {
        f"{one.kind}_shift": one.shift for one in reversed(harmful) if one.kind != "case"
    }
    flagged = {"shift": fit.frame.ids(worst.rows)} | _flagged(harmful, fit)
    verdict = grade(bool(harmful) or worst.shift >= 1, bool(harmful))
    return Finding(CheckResult(verdict, reason, sizes=sizes, flagged=flagged), rows=_at_fault(harmful))


def _by_refitting(options: Influence, fit: Fitted) -> Finding:
    """Without case measures, least squares and the fit's own scores name the suspects, and a refit judges them."""
    estimator = fit.regression.estimator.without_random_effects() if fit.solution.random else LeastSquares()
    plain = replace(fit, regression=replace(fit.regression, estimator=estimator), method=ModelBased(), cluster=None)
    pulls = np.abs(fit.reliance.weights() * fit.reliance.errors()).T * (fit.reliance.lengths / fit.reliance.model_se)
    own, standard = largest(pulls.max(axis=1), 1), fit.residuals / fit.residuals.std()
    suspects = [own] if pulls.max() > 0.7 and fit.n * outlier_p(fit, standard[own])[0] < options.alpha else []
    if not plain.solution.exact:
        suspects.append(influence(options, plain).rows)
    rows = np.unique(np.concatenate([np.zeros(0, np.intp), *suspects]))
    moved = [_without(rows, fit)] if len(rows) else []
    fit, whole = _whole_groups(fit, options.alpha) if fit.solution.random else (fit, whole_clusters(fit, options.alpha))
    harmful = [one for one in (*moved, *whole) if one.harmful]
    sizes = {"largest_shift": moved[0].shift} if moved else {}
    if harmful:
        result = CheckResult("problem", _moves(harmful[0], fit), sizes=sizes, flagged=_flagged(harmful, fit))
        return Finding(result, rows=harmful[0].rows, cluster=fit.cluster)
    if not moved:
        return Finding(CheckResult("ok", f"no case that could move {_covered(fit)} is discrepant"))
    cases = fit.regression.cases(np.isin(np.arange(fit.n), rows))
    reason = f"leaving out {cases} moves {_covered(fit)} by at most {rounded(moved[0].shift, 2)} standard errors"
    return Finding(CheckResult("ok", reason, sizes=sizes))


def _whole_groups(fit: Fitted, alpha: float) -> tuple[Fitted, list[Suspect]]:
    """The first random grouping that has a harmful group, as the fit's cluster, and that group."""
    groupings, independent = fit.regression.estimator.groupings(), Reliance(for_tests(fit), fit.reliance.contrasts)
    for own in (own for own in groupings if fit.groups(own).max() >= FEWEST_CLUSTERS - 1):
        cr2 = partial(clustered, independent.solution, fit.groups(own), "CR2", weighted=False)
        clusters = ClusterReliance(independent, fit.groups(own), cr2)
        for suspect in whole_clusters(fit, alpha / len(groupings), clusters):
            if suspect.harmful and (refitted := _without(suspect.rows, fit)).harmful:
                return replace(fit, cluster=own), [replace(refitted, kind="cluster")]
    return fit, []


def _without(rows: Indices, fit: Fitted) -> Suspect:
    rest = replace(fit, regression=fit.regression.take(np.delete(np.arange(fit.n), rows)))
    values, jacobian = fit.judged_in(rest.regression)
    change, se = fit.judged_in(fit.regression)[0] - values, fit.own_se
    if se is None:
        se = np.linalg.norm(combined(jacobian, rest.solution.root), axis=1)
    shifts = np.nan_to_num(np.abs(change) / se)
    return Suspect(
        "group" if len(rows) > 1 else "case", rows, fit.judged[int(shifts.argmax())], float(shifts.max()), True
    )
