"""Pieces of R syntax that several parts of the script use."""

from collections.abc import Iterable, Iterator

from regspec.quantities import Quantity


def block(opening: str, lines: Iterable[str], closing: str = "") -> str:
    body = "\n".join(lines).replace("\n", "\n  ")
    return f"{opening}{{\n  {body}\n}}{closing}"


def adjustment(quantity: Quantity) -> str:
    """The last argument of a call that gives its intervals, if it needs one."""
    family = quantity.adjustment
    return f", adjust = {family.method}_for({family.count})" if family.needed else ""


def complete(rows: str, values: Iterable[str]) -> Iterator[str]:
    """Drops the rows in which any of these is missing."""
    if listed := ", ".join(dict.fromkeys(values)):
        yield f"{rows} <- {rows}[with({rows}, complete.cases({listed})), ]"
