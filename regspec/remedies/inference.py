"""Remedies that keep the estimates and change only their intervals."""

from regspec.data.evaluate import grouping
from regspec.model.plan import Revision
from regspec.model.resampled import Bootstrapped, Permuted
from regspec.model.sandwiches import errors_of
from regspec.options.remedies import Bootstrap, Permutation, RobustSe
from regspec.remedies.context import Context


def robust_se(options: RobustSe, context: Context) -> Revision:
    return Revision(errors=errors_of(str(options.type), options, context.base.frame))


def bootstrap(options: Bootstrap, context: Context) -> Revision:
    cluster, strata = (
        (name, grouping(name, context.base.frame)) if name else None for name in (options.cluster, options.strata)
    )
    return Revision(errors=Bootstrapped(options, cluster, strata))


def permutation(options: Permutation, context: Context) -> Revision:
    return Revision(errors=Permuted(options.replicates))
