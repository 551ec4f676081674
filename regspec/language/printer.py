"""A Spec as .regspec text with every default spelled out. The run id hashes this text."""

from collections.abc import Iterator
from typing import Any

from regspec.options.data import STEPS, Let
from regspec.options.record import Record
from regspec.options.spec import Spec
from regspec.phrases import exact
from regspec.results import ORIGINAL
from regspec.tree import Name, Text


def resolved(spec: Spec) -> str:
    return "".join(f"{line}\n" for line in _statements(spec))


def _statements(spec: Spec) -> Iterator[str]:
    for name in spec.settings.options():
        yield f"{name} {_value(getattr(spec.settings, name))}"
    yield _statement("data", spec.data)
    keywords = {kind: keyword for keyword, kind in STEPS.items()}
    for step in spec.steps:
        yield _statement(f"let {Name(step.name)} =" if isinstance(step, Let) else keywords[type(step)], step)
    for name, model in spec.models.items():
        yield _statement("model" if name == ORIGINAL else f"model {Name(name)} =", model)
    for name, check in spec.checks.items():
        yield _statement(f"check {name}", check)
    for name, remedy in spec.remedies.items():
        yield _statement(f"remedy {Name(name)} = {remedy.method}", remedy)
    for claim in spec.claims:
        yield _statement("claim", claim)
    yield _statement("figures", spec.figures)


def _statement(start: str, record: Record) -> str:
    head = f" {_value(getattr(record, record.head))}" if record.head else ""
    options = [
        f"  {name} = {_value(value)}\n"
        for name, option in record.options().items()
        # An option that is unset, or whose default depends on the data, is left out.
        if name != record.head and not ((value := getattr(record, name)) in (None, (), "") and value == option.default)
    ]
    return f"{start}{head}" + (f" {{\n{''.join(options)}}}" if options else "")


def _value(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return exact(value)
        case str():
            return str(Text(value))
        case tuple():
            return f"[{', '.join(map(_value, value))}]"
        case dict():
            return f"{{ {', '.join(f'{Name(key)} = {_value(item)}' for key, item in value.items())} }}"
    return str(value)
