"""Follow each chain of `base`: refuse pairings that make no sense, and settle the defaults that depend on it."""

from dataclasses import dataclass, replace

from regspec.basics.errors import Problems, RegspecError
from regspec.basics.phrases import suggestion
from regspec.basics.tree import Call, Name
from regspec.options import remedies as r
from regspec.options.functions import kind_of
from regspec.options.models import LINKS, Model

LINEAR = "linear"
# The estimators that each remedy can be built on. A remedy that is not listed takes any.
_BASES: dict[type[r.Remedy], tuple[str, ...]] = {
    r.RobustSe: (LINEAR, "glm", "robust_regression", "quantile", "gam", "nonlinear"),
    r.Wls: (LINEAR, "gam", "nonlinear"),
    r.Permutation: (LINEAR,),
    r.Transform: (LINEAR, "mixed", "robust_regression", "quantile", "gam"),
    r.Respecify: (LINEAR, "glm", "mixed", "robust_regression", "quantile", "gam"),
    **{kind: (LINEAR, kind.method) for kind in r.REMEDIES.values() if issubclass(kind, r.Estimator)},
}


@dataclass(frozen=True)
class _Traits:
    """What a fit hands on to the remedies built on it."""

    estimator: str
    errors: str
    cluster: Name | None
    weights: str | None
    transformed: bool = False
    censored: bool = False


def settle_model(model: Model) -> Model:
    usual = (
        "CR2" if model.cluster else "HAC" if model.order else "HC1" if model.weight_type == "sampling" else "classical"
    )
    se = model.se or usual
    model.validate_se(se)
    if se == "classical" and model.weight_type == "sampling":
        raise model.refuse("se", "classical errors are wrong under sampling weights", "Remove se, or use HC1 or HC3.")
    return replace(model, se=se, link=model.link or (LINKS[model.family][0] if model.family else None))  # type: ignore[arg-type]


def in_order(parents: dict[str, str | None]) -> list[str]:
    """The names with each after its parent. Those on or behind a cycle, or with an unknown parent, are left out."""
    done: dict[str | None, None] = {None: None}
    while ready := [name for name, parent in parents.items() if name not in done and parent in done]:
        done |= dict.fromkeys(ready)
    return [name for name in done if name]


def settle_remedies(models: dict[str, Model], remedies: dict[str, r.Remedy], problems: Problems) -> dict[str, r.Remedy]:
    _check_links({name: model.rows for name, model in models.items()}, dict(models), "rows", problems)
    parents = dict.fromkeys(models) | {name: remedy.base for name, remedy in remedies.items()}
    _check_links(parents, dict(remedies), "base", problems)
    traits = {
        name: _Traits(
            "glm" if model.family else LINEAR,
            str(model.se),
            model.cluster,
            model.weight_type,
            censored=bool(model.observed),
        )
        for name, model in models.items()
    }
    settled = dict(remedies)
    for name in in_order(parents):
        if name in remedies and (base := traits.get(remedies[name].base)):
            with problems.gathering():
                _check_pairing(remedies[name], base)
                settled[name], traits[name] = _settle(remedies[name], base)
                _check_inherited(settled[name], traits[name])
    return settled


def _check_links(
    parents: dict[str, str | None], records: dict[str, Model | r.Remedy], option: str, problems: Problems
) -> None:
    reached = in_order(parents)
    for name, record in records.items():
        parent, what = parents[name], "fit" if option == "base" else "model"
        if parent is not None and parent not in parents:
            others = [other for other in parents if other != name]
            problems.add(
                f"there is no {what} named {parent}", record.place(option), suggestion(parent, others, what + "s")
            )
        elif name not in reached and all(other is None or other in parents for other in parents.values()):
            problems.add(
                f"the chain of {option} from {name} runs in a cycle", record.place(option), "End it at a model."
            )
            return


def _refusal(remedy: r.Remedy, why: str, hint: str = "") -> RegspecError:
    return remedy.refuse("base", f"{remedy.method} cannot be built on {remedy.base}, {why}", hint)


def _check_pairing(remedy: r.Remedy, base: _Traits) -> None:
    allowed = _BASES.get(type(remedy), (base.estimator,))
    if isinstance(remedy, r.Transform) and remedy.outcome == "boxcox":
        allowed = (LINEAR,)
    if base.estimator not in allowed:
        hint = "Use a bootstrap." if isinstance(remedy, r.RobustSe) else "Build it on a least-squares fit."
        raise _refusal(remedy, f"which is a {base.estimator} fit", hint)
    if base.transformed and isinstance(remedy, r.Transform | r.Glm):
        raise _refusal(remedy, "whose outcome is already transformed")
    if base.censored and isinstance(remedy, r.Glm) and remedy.family != "exponential":
        raise _refusal(remedy, "whose times are censored", "Only the exponential family allows for that.")
    if base.weights == "estimated" and isinstance(remedy, r.Transform | r.Glm | r.Wls):
        raise _refusal(remedy, "whose weights were estimated for another variance", "Make wls the last step.")
    if base.weights == "sampling" and isinstance(remedy, r.Wls | r.Mixed | r.RobustRegression):
        raise _refusal(remedy, "which has sampling weights")
    measures = [node for value in remedy.expressions() for node in value.walk() if kind_of(node) == "fit"]
    for call in measures if base.estimator in ("mixed", "robust_regression", "quantile") else []:
        if isinstance(call, Call) and call.function not in ("fitted", "residual"):
            raise RegspecError(f"a {base.estimator} fit has no {call}", call.at, "Use fitted() or residual().")


def _settle(remedy: r.Remedy, base: _Traits) -> tuple[r.Remedy, _Traits]:
    match remedy:
        case r.RobustSe():
            kind = remedy.type or ("HAC" if remedy.order else "CR2" if remedy.cluster or base.cluster else "HC3")
            remedy = replace(remedy, type=kind, cluster=remedy.cluster or (base.cluster if "CR" in kind else None))
            remedy.validate_se(kind)
            return remedy, replace(base, errors=kind, cluster=remedy.cluster)
        case r.Wls():
            estimated = remedy.needs_fit
            se = remedy.se or ("HC3" if estimated and base.errors == "classical" else None)
            variance = remedy.variance or (() if remedy.weights else (Name("fitted"),))
            traits = replace(base, errors=se, cluster=None) if se else base
            return replace(remedy, se=se, variance=variance), replace(
                traits, weights="estimated" if estimated else "precision"
            )
        case r.Bootstrap():
            if base.errors == "HAC":
                raise _refusal(remedy, "whose rows are serially correlated", "Resampling would break their order.")
            cluster = remedy.cluster or base.cluster
            return replace(remedy, cluster=cluster), replace(base, errors=remedy.resample, cluster=cluster)
        case r.Permutation():
            if base.errors == "HAC":
                raise _refusal(remedy, "whose rows are serially correlated", "Shuffling would break their order.")
            return remedy, replace(base, errors="permutation")
        case r.Transform():
            return remedy, replace(base, transformed=True)
        case r.Mixed():
            return remedy, replace(base, estimator="mixed", errors="classical", cluster=remedy.group)
        case r.Glm():
            return replace(remedy, link=remedy.link or LINKS[remedy.family][0]), replace(
                base, estimator="glm", censored=base.censored or bool(remedy.observed)
            )
        case r.Estimator():
            return remedy, replace(base, estimator=remedy.method)
    return remedy, base


def _check_inherited(remedy: r.Remedy, fit: _Traits) -> None:
    """A way of resampling must suit the fit, whether the remedy chose it or inherited it."""
    if fit.estimator in {"residuals": ("glm", "mixed"), "wild": ("glm", "mixed", "quantile")}.get(fit.errors, ()):
        raise _refusal(remedy, f"as a {fit.estimator} fit has no {fit.errors} bootstrap", "Use resample = cases.")
    if fit.errors == "residuals" and (fit.cluster or fit.weights == "sampling"):
        raise _refusal(remedy, "as clustered or sampled residuals cannot be swapped", "Use resample = cases or wild.")
    if fit.errors == "permutation" and (
        fit.cluster or fit.estimator != LINEAR or fit.weights in ("estimated", "sampling")
    ):
        why = "as a permutation needs least squares on independent rows with no estimated or sampling weights"
        raise _refusal(remedy, why, "Use a bootstrap.")
