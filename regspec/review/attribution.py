"""Which change moved an estimate: replay the changes one kind at a time, so that the parts sum to the whole."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regspec.basics.errors import Problems, RegspecError
from regspec.basics.lazy import cached
from regspec.language.chains import in_order, settle_remedies
from regspec.options.remedy import Remedy
from regspec.options.spec import Spec
from regspec.results.changes import Part
from regspec.review.sides import Side

if TYPE_CHECKING:
    from regspec.data.frame import Frame

ORDER = ("data", "transformations", "model", "remedies")
Estimates = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Replay:
    a: Side
    b: Side

    @cached
    def steps(self) -> list[str]:
        """Those in which the two sides differ."""
        a, b = self.a.spec, self.b.spec
        data = not self.a.same_data(self.b) or replace(a.data, path=b.data.path) != b.data
        differs = (data, a.steps != b.steps, a.models != b.models, a.remedies != b.remedies)
        return [step for step, changed in zip(ORDER, differs, strict=True) if changed]

    @property
    def possible(self) -> bool:
        """Every stage but the first uses the later data."""
        return len(self.steps) < 2 or self._content is not None

    @property
    def _content(self) -> bytes | None:
        return self.b.content if self.b.content is not None or not self.a.same_data(self.b) else self.a.content

    @cached
    def _frame(self) -> "Frame | None":
        """The later data, with the columns that either side reads."""
        from regspec.data import files, needs, sample

        def values(header: Sequence[str]) -> set[str]:
            earlier = set(needs.mentioned(self.a.spec)) & set(header)
            with suppress(RegspecError):  # the later file may lack some of them
                earlier = needs.used(self.a.spec, header)
            return earlier | needs.used(self.b.spec, header)

        request = sample.request(self.b.spec)
        mentioned = (*request.mentioned, *needs.mentioned(self.a.spec))
        with suppress(RegspecError):
            if self._content is not None:
                return files.load(self._content, replace(request, mentioned=mentioned, values=values))
        return None

    @cached
    def _stages(self) -> list[Estimates]:
        """The estimates after each step but the last. A stage that cannot run has none."""
        return [self._estimates(self._spec_after(step)) for step in self.steps[:-1]]

    def _spec_after(self, step: str) -> Spec:
        a, b, reached = self.a.spec, self.b.spec, ORDER.index(step)
        models = b.models if reached >= 2 else a.models
        remedies = {name: one for name, one in a.remedies.items() if a.model_of(name) in models and name not in models}
        return replace(b, steps=b.steps if reached >= 1 else a.steps, models=models, remedies=remedies, checks={})

    def _estimates(self, spec: Spec) -> Estimates:
        """A remedy that does not suit this stage is left out, with those built on it."""
        if found := self._attempt(spec, spec.remedies):
            return found
        chains: dict[str, dict[str, Remedy]] = {}
        found = self._attempt(spec, {})
        for name in (name for name in in_order(spec.parents()) if name in spec.remedies and found):
            chains[name] = chains.get(spec.remedies[name].base, {}) | {name: spec.remedies[name]}
            found |= self._attempt(spec, chains[name])
        return found

    def _attempt(self, spec: Spec, remedies: dict[str, Remedy]) -> Estimates:
        from regspec import interpreter

        # Inherited options are settled again for the new model.
        spec = replace(spec, remedies=settle_remedies(spec.models, remedies, problems := Problems()))
        with suppress(RegspecError):
            problems.raise_any()
            return {} if self._frame is None else interpreter.estimate(spec, self._frame)
        return {}

    def parts(self, fit: str, column: str, before: float, after: float) -> list[Part]:
        """A step after which the estimate cannot be had merges with the next."""
        values = [*(stage.get(fit, {}).get(column, math.nan) for stage in self._stages), after]
        found, waiting = [], []
        for step, value in zip(self.steps or ["software"], values, strict=True):
            waiting.append(step)
            if not math.isnan(value):
                found.append(Part(waiting, value - before))
                before, waiting = value, []
        return found
