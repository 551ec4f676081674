"""Each remedy reads what it needs from its base's data, and returns a revision of the base's plan."""

from collections.abc import Callable
from typing import Any

from regspec.model.plan import Revision
from regspec.remedies import estimators, exclude, form, inference, wls
from regspec.remedies.context import Context

_REMEDIES: dict[str, Callable[[Any, Context], Revision]] = {
    "robust_se": inference.robust_se,
    "bootstrap": inference.bootstrap,
    "permutation": inference.permutation,
    "wls": wls.wls,
    "exclude": exclude.exclude,
    "transform": form.transform,
    "respecify": form.respecify,
    "glm": estimators.glm,
    "mixed": estimators.mixed,
    "robust_regression": estimators.robust_regression,
    "quantile": estimators.quantile,
    "gam": estimators.gam,
    "nonlinear": estimators.nonlinear,
}


def revision(options: Any, context: Context) -> Revision:
    return _REMEDIES[options.method](options, context)
