"""Why an interval is withheld."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask, combined
from regspec.basics.phrases import listed
from regspec.data.factors import group_at
from regspec.inference.plan import Method
from regspec.model.displaced import displaced
from regspec.model.regression import Regression
from regspec.numerics.blind import BlindSpots
from regspec.quantities import Quantity, linearised
from regspec.results import INTERCEPT

_MOST_NAMED = 3
# An estimate is said to rest on one case or cluster from this share of its variance.
MUCH_OF_ONE = 0.2


def _rests_on_many(blind: BlindSpots, owners: Indices, jacobian: Floats, among: Mask) -> Mask:
    """Such as a mean over all the units, beside a dummy for each. To name one of them would mislead."""
    found = np.zeros(len(among), bool)
    if among.any() and len(blind.rows):
        parts = combined(jacobian[among], blind.unseen) ** 2
        most = np.array([np.bincount(owners, row).max() for row in parts])
        found[among] = (most < MUCH_OF_ONE * parts.sum(axis=1)) & (blind.rested_on(jacobian[among]) >= 0)
    return found


def _no_interval(labels: list[str], why: str) -> str:
    return f"There is no interval for {listed(labels, most=4)}, as {'it' if len(labels) == 1 else 'each'} {why}."


def why_withheld(
    method: Method, regression: Regression, blind: BlindSpots, quantity: Quantity, withheld: Mask
) -> Iterator[str]:
    values, jacobian = linearised(quantity, regression)
    withheld = withheld & ~np.isin(quantity.labels, regression.learnt(displaced).columns)  # they have their own note
    if regression.solution.exact or not (withheld := withheld & ~np.isnan(values) & jacobian.any(axis=1)).any():
        return
    if (level := withheld & blind.on_level(jacobian)).any():
        why = "depends on the mean of the absorbed effects, whose error cannot be measured across these clusters"
        yield _no_interval(list(compress(quantity.labels, level)), why)
    # The dummy of each of many clusters rests on that cluster, which is no news.
    levels = {*regression.design.nuisance_columns, INTERCEPT}
    withheld = withheld & ~level
    ways = " or ".join(name.label for name, _ in method.ways())
    clusters = method.clusters()
    owners = regression.groups(clusters[1])[blind.rows] if clusters else blind.rows
    if (spread := _rests_on_many(blind, owners, jacobian, withheld & ~np.isin(quantity.labels, [*levels]))).any():
        many = f"the effects of many {ways} clusters" if clusters else "many cases that are fitted exactly"
        why = f"depends on {many}, none of which can show its own variance"
        yield _no_interval(list(compress(quantity.labels, spread)), why)
    withheld = withheld & ~spread
    resting: dict[int, list[str]] = defaultdict(list)
    for label, row in zip(np.array(quantity.labels)[withheld], blind.rested_on(jacobian[withheld]), strict=True):
        resting[int(row)].append(label)
    if constant := resting.pop(-1, None):
        yield f"The rows that inform {listed(constant)} do not vary about the fit, so there is no interval."
    unit = f"one {ways}" if clusters else "one case"
    told = {row: kept for row, labels in resting.items() if (kept := [one for one in labels if one not in levels])}
    told = dict(list(told.items())[: _MOST_NAMED if len(method.ways()) < 2 else 0])
    for row, labels in told.items():
        position = regression.rows[[row]]
        which = group_at(regression.frame, clusters[1], position[0]) if clusters else regression.frame.ids(position)[0]
        rests = f"{listed(labels)} {'rests' if len(labels) == 1 else 'rest'} on {unit} ({which})"
        yield f"{rests}, which cannot show its own variance, so there is no interval."
    named = {*(constant or ()), *(label for labels in told.values() for label in labels)}
    if rest := [label for label in compress(quantity.labels, withheld) if label not in named]:
        yield _no_interval(rest, f"rests on {unit}")
