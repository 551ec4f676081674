"""Are the rows independent, along an order or within clusters, so far as the errors depend on it?"""

import math
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats, Indices, nested
from regspec.basics.phrases import listed, rounded
from regspec.basics.tree import interaction, items_of
from regspec.checks import random_effects
from regspec.checks.grading import (
    TOO_NARROW,
    Finding,
    cite,
    deciding,
    grade,
    misstated,
    not_assessed,
    ratio_test,
    severity,
    worst_of,
)
from regspec.data.evaluate import grouping, order_column
from regspec.fits.fitted import Fitted
from regspec.inference.plan import Grouping
from regspec.inference.withheld import MUCH_OF_ONE
from regspec.language.formula import Term
from regspec.numerics import serial
from regspec.numerics.added import added, added_beside, chi_squared
from regspec.numerics.clusters import intraclass
from regspec.numerics.reliance import Yardstick
from regspec.options.checks import Independence
from regspec.results import CheckResult, Test

# Fewer groups than this cannot show whether their rows vary together.
_FEWEST_GROUPS = 5


def independence(options: Independence, fit: Fitted) -> Finding:
    fit = random_effects.with_main_effects(fit)
    own = fit.regression.estimator.groupings()
    given = [(name, grouping(name, fit.regression.frame)) for name in items_of(options.cluster)]
    if not given and options.order and own:
        given = list(filter(None, [random_effects.series(fit, options.order)]))
    tried = list(dict([*own, *given]).items())
    parts = [_by_each(options, fit, tried)] if tried else []
    # A grouping that nobody has named is the news, so it speaks first.
    parts = parts if "cluster" in options.places else [*_by_absorbed(options, fit, given), *parts]
    if options.order:
        groups = fit.groups(given[0]) if given else None
        along = _serial(options, fit, groups)
        # A mean for each cluster makes neighbours correlate by itself, so the clustered errors must decide.
        overruled = groups is not None and parts[-1].result.verdict != "not_assessed" and _has_own_means(fit, groups)
        parts.append(replace(along, result=replace(along.result, verdict="not_assessed")) if overruled else along)
    if not parts:
        return not_assessed("give an order or a cluster")
    worst, at_fault = worst_of(parts), tuple(name for part in parts for name in part.groupings)
    return replace(worst, cluster=worst.cluster or parts[0].cluster, groupings=at_fault)


def _by_absorbed(options: Independence, fit: Fitted, given: list[Grouping]) -> list[Finding]:
    """Each absorbed grouping matters only if it widens an interval beyond what is already allowed for."""
    regression, known = fit.regression, [fit.groups(cluster) for cluster in given]
    further = [
        (interaction(term), grouping(interaction(term), regression.frame))
        for term, groups in regression.absorbed_groups.items()
        if groups.max() + 1 >= _FEWEST_GROUPS and not any(nested(groups, outer) for outer in known)
        if not (regression.cohorts and regression.cohorts.period[0] in term)  # each cell has an effect in each period
    ]
    if not (further and fit.judged):
        return []
    # Units come first after the bar. An estimate that rests on one period is no news.
    findings = [] if given else [_clustered(options, fit, further[0], alone=not _is_by_level(fit))]
    widest = fit.reliance.by_case.se
    for cluster in given or further[:1]:
        widest = np.fmax(widest, fit.reliance_on(cluster).yardstick.se)
    for cluster in further[not given :]:
        said = f"rows of one {cluster[0].label} vary together"
        finding = _ratio(fit, fit.reliance_on(cluster).yardstick, "cluster_ratio", options.alpha / 5, said, widest)
        if finding.is_problem:
            findings.append(replace(finding, cluster=cluster, groupings=(cluster[0],)))
            widest = np.fmax(widest, fit.reliance_on(cluster).yardstick.se)
    return findings


def _is_by_level(fit: Fitted) -> bool:
    """Whether the estimates rest on several groups of the first absorbed grouping, each on its own, as periods' do."""
    first = interaction(fit.regression.terms.absorbed[0])
    shares = fit.reliance_on((first, grouping(first, fit.regression.frame))).shares
    return len(set(shares.argmax(axis=0)[shares.max(axis=0) > 0.4].tolist())) > 1


def _by_each(options: Independence, fit: Fitted, clusters: list[Grouping]) -> Finding:
    """The worst of them speaks. They share alpha."""
    shared = replace(options, alpha=options.alpha / len(clusters))
    each = [_clustered(shared, fit, one) for one in clusters]
    if len(each) == 1 or not (tested := [one for one in each if one.result.decided_by]):
        return each[0]
    worst = max(tested, key=lambda one: (severity(one), -one.result.tests[str(one.result.decided_by)].p))
    tests = {name: replace(test, p=min(1, test.p * len(each))) for name, test in worst.result.tests.items()}
    name = str(worst.result.decided_by)
    reason = worst.result.reason.replace(cite(name, worst.result.tests[name]), cite(name, tests[name]))
    if worst.result.verdict == "ok":
        names = listed((one.cluster[0].label for one in tested if one.cluster), last="or")
        reason = f"clustering by {names} widens no interval clearly {cite(name, tests[name])}"
    at_fault = tuple(name for one in each for name in one.groupings)
    return replace(worst, result=replace(worst.result, reason=reason, tests=tests), groupings=at_fault)


def _has_own_means(fit: Fitted, groups: Indices) -> bool:
    """Whether dummies, or absorbed or random effects, already take each cluster's mean out of the residuals."""
    if own := fit.regression.estimator.groupings():
        return any(nested(fit.groups(one), groups) for one in own)
    if any(nested(absorbed, groups) for absorbed in fit.regression.absorbed_groups.values()):
        return True
    if groups.max() >= fit.solution.basis.rank:
        return False
    noise = np.random.default_rng(0).normal(size=groups.max() + 1)[groups, None]
    return not added(fit.solution, lambda rows: noise[rows]).explained([0])[1]


def _ratio(
    fit: Fitted, yardstick: Yardstick, name: str, alpha: float, finding: str, beside: Floats | None = None
) -> Finding:
    """Compares errors that allow for the dependence with others, by default those for unequal variance alone."""
    reliance = fit.reliance
    modelled = fit.regression.estimator.grouping() or np.isnan(reliance.by_case.se).all()
    sizes = yardstick.se / ((reliance.model_se if modelled else reliance.by_case.se) if beside is None else beside)
    index, test = ratio_test(sizes**2, yardstick.df)
    if math.isnan(test.p):
        return not_assessed("none of its tests can be computed with this order or cluster")
    size, label = float(sizes[index]), fit.judged[index]
    verdict = grade(test.p < _level(alpha, test.df), size > TOO_NARROW)
    if fit.regression.weight_type != "sampling":  # the reader has the classical error, so that is the one to speak of
        size = max(size, float(yardstick.se[index] / reliance.model_se[index]))
    reason = (
        f"{finding}, so {misstated(label, size)}" if verdict != "ok" else "allowing for it widens no interval clearly"
    )
    result = CheckResult(
        verdict, f"{reason} {cite(name, test)}", {name: test}, sizes={"se_ratio": size}, decided_by=name
    )
    return Finding(result, _terms_behind(fit, index))


def _terms_behind(fit: Fitted, index: int) -> tuple[Term, ...]:
    """Those whose coefficients a judged estimate is made from, the one that counts most first."""
    sizes = np.nan_to_num(np.abs(fit.reliance.contrasts[index]) * np.linalg.norm(fit.solution.root, axis=1))
    parts = {term: sizes[list(span)].sum() for term, span in fit.regression.spans.items()}
    return tuple(sorted((term for term in parts if parts[term] > 0.1 * sizes.max()), key=lambda term: -parts[term]))


def _level(alpha: float, df: float) -> float:
    """With a handful of clusters a test has little power, so weaker evidence counts."""
    return alpha * max(1, 10 / max(df, 2))


def _worse(textbook: Finding, ratio: Finding) -> Finding:
    """The textbook test speaks unless the other finds more."""
    both = replace(worst_of([textbook, ratio]).result, tests=textbook.result.tests | ratio.result.tests)
    return Finding(both, ratio.terms)


def _serial(options: Independence, fit: Fitted, groups: Indices | None) -> Finding:
    """With a cluster too, a row's neighbour is the one before it in its own cluster."""
    assert options.order
    times, solution, name = order_column(options.order, fit.frame).values, fit.solution, options.order.label
    earlier, later = serial.neighbours(times, groups)
    errors, lagged = solution.scores, np.zeros((fit.n, 1))
    lagged[later, 0] = errors[earlier] / solution.scale
    # The lagged scores are already weighted.
    plain = replace(solution.basis, root_weights=None, whitening=None)
    explained, df = added_beside(plain, errors, lambda rows: lagged[rows]).explained([0])
    tests = {"breusch_godfrey": chi_squared(fit.n * explained / (errors @ errors), df)}
    if "durbin_watson" in options.tests and df and not solution.basis.effects:
        tests["durbin_watson"] = serial.durbin_watson(solution.basis.q, errors, earlier, later)
    tests = {test: tests[test] for test in options.tests if test in tests}
    if (first := deciding(tests, options.tests)) is None:
        return not_assessed("none of its tests can be computed with this order or cluster")
    rho = float(serial.autocorrelation(errors, earlier, later))
    carried = (rho * serial.autocorrelation(fit.reliance.weights(), earlier, later)).max(initial=0)
    large = abs(rho) > 0.1 + 1.8 / np.sqrt(len(later)) or (1 + carried) > TOO_NARROW**2 * (1 - carried)
    verdict = grade(tests[first].p < options.alpha, large)
    finding = "no serial correlation found" if verdict == "ok" else f"neighbours in {name} correlate, {rounded(rho, 2)}"
    ties = "; ties are in file order" if (times[earlier] == times[later]).any() else ""
    reason = f"{finding} {cite(first, tests[first])}{ties}"
    textbook = Finding(CheckResult(verdict, reason, tests, sizes={"autocorrelation": rho}, decided_by=first))
    if groups is not None or not fit.judged or fit.n < 20:
        return textbook
    # Every lag counts here, which reaches the seasons that the first lag misses.
    own, products = fit.reliance.carried(np.argsort(times, kind="stable"))
    effects = np.maximum(1 + 2 * products.sum(axis=1), 0)
    yardstick = Yardstick(fit.reliance.by_case.se * np.sqrt(effects), fit.n / 2 / np.sum(own**2, axis=1))
    return _worse(textbook, _ratio(fit, yardstick, "serial_ratio", options.alpha / 2, f"rows near in {name} are alike"))


def _clustered(options: Independence, fit: Fitted, cluster: Grouping, alone: bool = True) -> Finding:
    """`alone` makes it a problem that an estimate rests on one cluster."""
    finding = _within(options, fit, cluster, alone)
    return replace(finding, cluster=cluster, groupings=(cluster[0],) if finding.is_problem else ())


def _within(options: Independence, fit: Fitted, cluster: Grouping, alone: bool) -> Finding:
    clusters, name = fit.reliance_on(cluster), cluster[0].label
    count = int(clusters.groups.max()) + 1
    if "icc" not in options.tests or not 1 < count < fit.n:
        return not_assessed("none of its tests can be computed with this order or cluster")
    if not fit.judged:
        ratio = not_assessed("no focus term has an estimate")
    else:
        alpha = options.alpha / (2 if options.order else 1)  # shared with the test of neighbours
        yardstick, finding = (
            random_effects.yardstick(fit, cluster) if fit.solution.random else clusters.yardstick,
            f"rows of one {name} vary together",
        )
        finding += " more than the random effects allow" if fit.solution.random else ""
        ratio = _ratio(fit, yardstick, "cluster_ratio", alpha, finding)
    if ratio.result.verdict == "ok":
        test = ratio.result.tests["cluster_ratio"]
        ratio = ratio.saying(f"clustering by {name} widens no interval clearly {cite('cluster_ratio', test)}")
    if _has_own_means(fit, clusters.groups):
        blind = (
            [label for label, se in zip(fit.judged, clusters.yardstick.se, strict=True) if math.isnan(se)]
            if fit.judged and alone and not fit.solution.random
            else []
        )
        if blind and (len(blind) < count - 1 or fit.question.declared):
            reason = f"{blind[0]} rests on one {name}, so nothing can show whether that one's rows are independent"
            if (shares := clusters.shares[:, fit.judged.index(blind[0])]).max() < MUCH_OF_ONE * shares.sum():
                reason = f"{blind[0]} depends on the effects of many {name} clusters, so its error cannot be measured"
            return Finding(replace(ratio.result, verdict="problem", reason=reason, decided_by=None))
        return ratio
    textbook = _intraclass(options, fit, cluster)
    # The effects of units that seldom move take out most of each cluster's mean, and leave F nothing to find.
    emptied = textbook.result.tests.get("icc", Test()).p > 0.99 and ratio.result.verdict == "ok"
    return _worse(ratio, textbook) if emptied else _worse(textbook, ratio)


def _intraclass(options: Independence, fit: Fitted, cluster: Grouping) -> Finding:
    clusters, name = fit.reliance_on(cluster), cluster[0].label
    test, icc = intraclass(fit.unscaled.solution.scores, clusters.groups)
    if math.isnan(test.p):
        return not_assessed("none of its tests can be computed with this order or cluster")
    # F estimates the design effect of a mean. It must pass 1.2 by more than its own noise.
    large = test.statistic > 1.2 + 4 * np.sqrt(2 / test.df)
    effect = clusters.design_effect(icc).max() if fit.judged else 1
    verdict = grade(test.p < options.alpha, bool(large or effect > TOO_NARROW**2))
    finding = (
        f"no clustering by {name} found" if verdict == "ok" else f"rows of one {name} are alike, ICC {rounded(icc, 2)}"
    )
    return Finding(
        CheckResult(verdict, f"{finding} {cite('icc', test)}", {"icc": test}, sizes={"icc": icc}, decided_by="icc")
    )
