"""A finished analysis, with the arrays behind its results."""

from dataclasses import dataclass

from regspec.data.sample import Sample
from regspec.model.fitted import Fitted
from regspec.model.plan import Plan
from regspec.numerics.inference import Inference
from regspec.options.spec import Spec
from regspec.results import Results


@dataclass(frozen=True)
class Done:
    plan: Plan
    fitted: Fitted
    inference: Inference
    # It has residuals of its own, and is not just its base with other intervals.
    refit: bool
    # What its outcome is an increasing function of, and the log Jacobian of that function.
    origin: str
    jacobian: float


@dataclass(frozen=True)
class Analysis:
    spec: Spec
    sample: Sample
    results: Results
    fits: dict[str, Done]
