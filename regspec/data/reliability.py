"""How well the items of a scale score agree."""

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.tree import Call
from regspec.data.evaluate import numbers
from regspec.data.sample import Sample
from regspec.data.scenario import origins
from regspec.options.data import Let
from regspec.results import ScaleScore


def scale_scores(sample: Sample) -> dict[str, ScaleScore]:
    """For each `let` that is a row_mean or a row_sum, in the rows that the later steps keep."""
    found = {}
    for place, (step, frame, _) in enumerate(sample.history):
        if isinstance(step, Let) and isinstance(call := step.value, Call) and call.function in ("row_mean", "row_sum"):
            kept = origins(sample, sample.frame)[place]
            rows = frame.at(np.unique(kept)) if (kept >= 0).all() else frame
            items = np.column_stack([numbers(item, rows).usable for item in call.arguments])
            items = items[~np.isnan(items).any(axis=1)]
            if min(items.shape) > 1:
                found[step.name] = _agreement(items, [item.label for item in call.arguments])
    return found


def _agreement(items: Floats, names: list[str]) -> ScaleScore:
    """Cronbach's alpha, from the items' covariances as psych's raw_alpha is."""
    covariance, count = np.cov(items, rowvar=False), len(names)
    own, with_all, total = np.diag(covariance), covariance.sum(axis=0), covariance.sum()
    with_rest = (with_all - own) / np.sqrt(own * (total - 2 * with_all + own))
    alpha = count / (count - 1) * (1 - own.sum() / total)
    return ScaleScore(float(alpha), len(items), dict(zip(names, with_rest.tolist(), strict=True)))
