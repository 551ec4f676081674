"""Run a spec's steps, keeping account of every row that they drop or change."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from regspec.basics.arrays import Mask
from regspec.basics.errors import RegspecError
from regspec.basics.tree import Call, Chain, Expr, Name
from regspec.data import needs
from regspec.data.column import Column
from regspec.data.evaluate import evaluate
from regspec.data.factors import as_factor, declare
from regspec.data.files.stored import ReadRequest
from regspec.data.frame import Frame
from regspec.data.ledger import Cause
from regspec.options.data import Factor, Keep, Let, Step
from regspec.options.functions import columns_in
from regspec.options.spec import Spec
from regspec.results import LedgerEntry


@dataclass(frozen=True)
class Sample:
    frame: Frame
    dropped: tuple[LedgerEntry, ...] = ()
    changed: tuple[LedgerEntry, ...] = ()
    notes: tuple[str, ...] = ()
    # For each column made by `let`, the variables of which it is a power or a product.
    sources: dict[str, frozenset[str]] = field(default_factory=dict)
    # The expression of each column made by `let`.
    definitions: dict[str, Expr] = field(default_factory=dict)
    # Each step that made a column, with the frame that it met, so that it can be run again on other values.
    history: tuple[tuple[Let | Factor, Frame], ...] = ()

    def sources_of(self, node: Expr) -> frozenset[str]:
        """x for x, log(x) and x^2; x and z for x * z. A sum or a ratio of columns is a variable in its own right."""
        if isinstance(node, Name):
            return self.sources.get(node.name, frozenset([node.name]))
        if isinstance(node, Call) and node.function == "I":
            return self.sources_of(node.children[0])
        product = isinstance(node, Chain) and set(node.operators) <= {"*", "^"}
        parts = {self.sources_of(part) for part in (node.children if product else columns_in(node, grouping=False))}
        return frozenset().union(*parts) if product or len(parts) < 2 else frozenset([str(node)])

    def raw_names(self, name: str) -> list[str]:
        """The columns of the file that a column is made from."""
        found, waiting = {}, [name]
        while waiting:
            if (one := waiting.pop(0)) not in found:
                found[one] = one not in self.sources
                waiting += [] if found[one] else [column.name for column in columns_in(self.definitions[one])]
        return [one for one, raw in found.items() if raw]

    def term_sources(self, term: tuple[Expr, ...]) -> frozenset[str]:
        return frozenset().union(*map(self.sources_of, term))

    def without(self, rows: Mask, cause: Cause) -> "Sample":
        if not rows.any():
            return self
        return replace(self, frame=self.frame.take(~rows), dropped=self.dropped + cause.entries(self.frame, rows))

    def where(self, condition: Expr, step: str, reason: str) -> "Sample":
        column = evaluate(condition, self.frame)
        self.frame.require_finite(column)
        truth = column.truth(condition)
        if not (truth == 1).any():
            raise RegspecError(f"no row is left after {step}", condition.at)
        kept = self.without(truth == 0, Cause(step, "false", str(condition), reason))
        return kept.without(np.isnan(truth[truth != 0]), Cause(step, "unknown", str(condition)))


def request(spec: Spec) -> ReadRequest:
    return ReadRequest(spec.data, needs.mentioned(spec), partial(needs.used, spec))


def prepare(spec: Spec, frame: Frame) -> Sample:
    needs.used(spec, frame.names)  # raises if the frame was read for another spec, and lacks a column of this one
    whole = replace(frame, rows=np.arange(frame.size), id_text=None)
    totals = np.isin(whole.rows, frame.rows, invert=True) if spec.data.totals else np.zeros(0, bool)
    sample = Sample(frame, Cause("data", "totals").entries(whole, totals), notes=frame.notes)
    centred: list[str] = []
    for step in spec.steps:
        before, sample = len(sample.frame), apply(step, sample)
        if isinstance(step, Let) and any(_centres(node) for node in step.value.walk()):
            centred.append(step.name)
        if len(sample.frame) < before:
            late = [f"{name} was centred before a keep, so its mean in the model's rows is not 0." for name in centred]
            sample, centred = replace(sample, notes=(*sample.notes, *late)), []
    return sample


def _centres(node: Expr) -> bool:
    if isinstance(node, Chain):
        return any(sign == "-" and isinstance(part, Call) and part.function == "mean" for sign, part in node.steps)
    return isinstance(node, Call) and node.function in ("center", "scale")


def apply(step: Step, sample: Sample) -> Sample:
    frame = sample.frame
    if isinstance(step, Keep):
        return sample.where(step.condition, f"keep {step.condition}", step.reason)
    if isinstance(step, Factor):
        column = frame.column(step.column, ("type", "case") if step.levels else ("type",))
        declared = frame.with_column(step.column.name, declare(column, step))
        return replace(sample, frame=declared, history=(*sample.history, (step, frame)))
    assert isinstance(step, Let)
    column, changed = evaluate(step.value, frame), sample.changed
    if old := frame.columns.get(step.name):
        rule = f"{Name(step.name)} = {step.value}"
        cause = Cause(f"let {rule}", "changed", rule, step.reason)
        changed += cause.entries(frame, _differs(old.take(frame.rows), column))
    return replace(
        sample,
        frame=frame.with_column(step.name, column),
        changed=changed,
        sources=sample.sources | ({} if old else {step.name: sample.sources_of(step.value)}),
        definitions=sample.definitions | {step.name: step.value},
        history=(*sample.history, (step, frame)),
    )


def _differs(old: Column, new: Column) -> Mask:
    if old.ambiguity:  # the step only settles how to read the column
        return np.zeros(len(new.values), bool)
    before = old.per_level(old.codes) if old.codes and new.kind != "factor" else old.values
    if new.kind == "factor":
        position, factor = {level: index for index, level in enumerate(new.levels)}, as_factor(old)
        before = factor.per_level([position.get(level, -1) for level in factor.levels])
    differs: Mask = (before != new.values) & ~(np.isnan(before) & np.isnan(new.values))
    return differs
