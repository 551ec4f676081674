"""Where a coefficient in an interaction or a curve holds: at the values that make the terms above it vanish."""

from regspec.basics.tree import Call, Chain, Expr, Name, Number
from regspec.data.design import Coded
from regspec.fits.fitted import Fitted
from regspec.language.formula import Term
from regspec.options.functions import columns_in


def holds_at(fit: Fitted) -> dict[str, dict[str, str]]:
    """For each column that has such terms above it, the value of each variable that they bring in."""
    design = fit.regression.design
    if all(len(term) == 1 and isinstance(term[0], Name) for term in design.spans) and not (
        fit.sample.definitions or fit.ready_made
    ):
        return {}
    places: dict[str, dict[str, str]] = {}
    for term in design.spans:
        values: dict[str, str] = {}
        for other in design.spans:
            values |= _brought_in(term, other, fit)
        places |= dict.fromkeys(design.names_of(term) if values else (), values)
    return places


def _brought_in(term: Term, other: Term, fit: Fitted) -> dict[str, str]:
    """What must vanish for `other` to add nothing to the effect of `term`."""
    parts = [
        (factor, coded)
        for name, coded in zip(other, fit.regression.design.coded[other], strict=True)
        for factor in _factors(name, fit)
    ]
    for name in (factor for one in term for factor in _factors(one, fit)):
        own = next((part for part in parts if _uncentred(part[0]) == _uncentred(name)), None)
        if own is None:
            return {}
        parts.remove(own)
    return dict(_vanishing(name, coded, fit) for name, coded in parts if coded.present is None or coded.contrasts)


def _factors(name: Expr, fit: Fitted) -> list[Expr]:
    """x twice for x², and x and z for x * z, whether the formula, a `let` or the file made it."""
    if name in fit.ready_made:
        return list(fit.ready_made[name])
    made = name.children[0] if isinstance(name, Call) and name.function == "I" else name
    if (
        isinstance(name, Name)
        and name.name in fit.sample.sources
        and name not in columns_in(fit.sample.definitions[name.name])
    ):
        made = fit.sample.definitions[name.name]
    match made:
        case Chain(("^",), (base, Number(2 | 3 | 4 as power))):
            return _factors(base, fit) * int(power)
        case Chain(operators, operands) if set(operators) == {"*"}:
            return [factor for one in operands if not isinstance(one, Number) for factor in _factors(one, fit)]
    return [name]


def _uncentred(name: Expr) -> Expr:
    return name.children[0] if isinstance(name, Call) and name.function in ("center", "scale") else name


def _vanishing(name: Expr, coded: Coded, fit: Fitted) -> tuple[str, str]:
    if coded.present is not None:
        reference = coded.column.levels[coded.present[0]]
        return name.label, reference if coded.column.coding == "treatment" else "the mean of its levels"
    made = fit.sample.definitions.get(name.name, name) if isinstance(name, Name) else name
    return (
        (_uncentred(made).label, "its mean")
        if _uncentred(made) != made and len(made.children) == 1
        else (name.label, "0")
    )
