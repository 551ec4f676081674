"""Which columns a spec reads, and whether they exist."""

from collections.abc import Iterator, Sequence

from regspec.basics.errors import Problems
from regspec.basics.phrases import suggestion
from regspec.basics.tree import Chain, Name, Text
from regspec.language.formula import Terms, expand
from regspec.options.data import Let
from regspec.options.estimators import Nonlinear
from regspec.options.functions import columns_in
from regspec.options.models import Model
from regspec.options.spec import Spec


def model_terms(formula: Chain, names: Sequence[str], id_column: str | None) -> Terms:
    """A model's terms, where `.` is every column but the outcome's and the id."""
    outcome, side = formula.operands
    left_out = {name.name for name in columns_in(outcome)} | ({id_column} if id_column else set())
    return expand(side, Terms(tuple((Name(name, at=side.at),) for name in names if name not in left_out)), left_out)


def _file_columns(spec: Spec) -> Iterator[tuple[Name, list[str], bool]]:
    """Each name that no earlier `let` defines, the names defined by then, and whether it is a model's term."""
    made: list[str] = []
    for record in (*spec.steps, *spec.analyses()):
        parameters = record.start if isinstance(record, Nonlinear) else {}
        for expression in record.expressions():
            is_formula = isinstance(record, Model) and expression is record.formula
            for name in columns_in(expression):
                if name.name not in made and name.name not in parameters:
                    yield name, made, is_formula
        if isinstance(record, Let):
            made = [*made, record.name]


def mentioned(spec: Spec) -> tuple[str, ...]:
    names = [*([spec.data.id] if spec.data.id else []), *(name for name, _, _ in _file_columns(spec))]
    return tuple(dict.fromkeys(name.name for name in names))


def used(spec: Spec, header: Sequence[str]) -> set[str]:
    """The file's columns whose values are needed. Raises if the spec names any that the file lacks."""
    problems, known, found = Problems(), set(header), set()
    options = spec.data
    coded = [
        Name(column, at=options.place(option))
        for option in ("missing", "not_missing")
        if isinstance(codes := getattr(options, option), dict)
        for column in codes
        if column.casefold() not in map(str.casefold, header)
    ]
    for name, made, is_formula in [*_file_columns(spec), *((name, [], True) for name in [options.id, *coded] if name)]:
        if name.name not in known and len(problems.found) < 20:
            hint = _hint(name, [*header, *made])
            problems.add(f"{options.path} has no column {name}", name.at, hint)
        elif not is_formula:
            found.add(name.name)
    problems.raise_any()
    lets = [step.name for step in spec.steps if isinstance(step, Let)]
    for model in spec.models.values():
        terms = model_terms(
            model.formula, list(dict.fromkeys([*header, *lets])), options.id.name if options.id else None
        )
        found |= {name.name for node in (model.formula.operands[0], *terms.variables) for name in columns_in(node)}
    return (found | set(lets)) & known


def _hint(name: Name, known: list[str]) -> str:
    prefix, _, rest = name.name.partition(".")
    if prefix in ("i", "c") and rest in known:  # Stata's factor and continuous prefixes
        return f"Did you mean {f'factor({rest})' if prefix == 'i' else rest}?"
    compared = name.at and name.at.line_text[: name.at.column - 1].rstrip().endswith(("==", "!="))
    return f"If it is text, write {Text(name.name)}. " * bool(compared) + suggestion(name.name, known, "columns")
