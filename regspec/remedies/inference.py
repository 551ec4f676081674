"""Remedies that keep the estimates and change only their intervals."""

from regspec.data.evaluate import grouping
from regspec.inference.bootstrap import Bootstrapped
from regspec.inference.permutation import Permuted
from regspec.inference.plan import Revision
from regspec.inference.sandwiches import method_of
from regspec.options.remedies import Bootstrap, Permutation, RobustSe
from regspec.remedies.context import Context


def robust_se(options: RobustSe, context: Context) -> Revision:
    return Revision(method=method_of(str(options.type), options, context.base.frame))


def bootstrap(options: Bootstrap, context: Context) -> Revision:
    cluster, strata = (
        (name, grouping(name, context.base.frame)) if name else None for name in (options.cluster, options.strata)
    )
    return Revision(method=Bootstrapped(options, cluster, strata))


def permutation(options: Permutation, context: Context) -> Revision:
    return Revision(method=Permuted(options.replicates))
