"""For each problem that no remedy answers, one remedy to try. Nothing is ever applied for the user."""

from dataclasses import replace

from regspec.basics.tree import Name
from regspec.fits.analysis import Fit
from regspec.judge.ideas import IDEAS, Case, Idea
from regspec.language.printer import spelled
from regspec.options.remedy import Remedy
from regspec.options.spec import Spec
from regspec.results import ORIGINAL, Advice, FitResult


def advise(spec: Spec, fits: dict[str, FitResult], done: dict[str, Fit]) -> list[Advice]:
    found: list[Advice] = []
    for model in (name for name in spec.models if name in done):
        family, form = [name for name in done if spec.model_of(name) == model], None
        # The form comes first: if a remedy has mended it, the rest is built on that remedy.
        mended = [
            name
            for name in family
            if fits[name].answers.get("linearity") == "fixed" and fits[name].method in ("respecify", "transform")
        ]
        for check, result in fits[model].checks.items():
            if result.verdict != "problem" or any(
                fits[name].answers.get(check, "unresolved") != "unresolved" for name in family
            ):
                continue
            start = next(name for name in [*mended, model] if fits[name].checks[check].verdict == "problem")
            if not (untried := _untried(check, start, spec, fits, done)):
                continue
            base, idea = untried
            if check == "linearity":
                form = idea
            elif form and form.method == idea.method == "transform":
                idea = replace(idea, options=form.options)
            elif form and idea.method in ("robust_se", "bootstrap", "quantile"):
                idea = replace(idea, why=f"{idea.why} Mend the curve first, which this does not do.")
            _add(Advice(base, check, idea.why, idea.name, idea.method, idea.options), found, fits)
    return found


def _untried(
    check: str, base: str, spec: Spec, fits: dict[str, FitResult], done: dict[str, Fit]
) -> tuple[str, Idea] | None:
    """If the spec already has the first idea, the next step is built on that remedy."""
    idea = IDEAS[check](Case(done[base], fits[base].checks, spec.checks_for(base)))
    tried = next((name for name, remedy in spec.remedies.items() if remedy.base == base and _is(remedy, idea)), None)
    if tried is None:
        return base, idea
    persists = check in fits[tried].checks and fits[tried].checks[check].verdict == "problem"
    return _untried(check, tried, spec, fits, done) if persists else None


def _is(remedy: Remedy, idea: Idea) -> bool:
    options = {key: text for key, text in idea.options.items() if key != "reason"}
    return remedy.method == idea.method and all(
        spelled(getattr(remedy, key)).strip('["]') == text.strip('["]') for key, text in options.items()
    )


def _add(advice: Advice, found: list[Advice], fits: dict[str, FitResult]) -> None:
    """Under a name that is free, and only once if it answers two problems."""
    options = advice.options | ({} if advice.fit == ORIGINAL else {"base": str(Name(advice.fit))})
    if same := next((one for one in found if (one.method, one.options) == (advice.method, options)), None):
        found[found.index(same)] = replace(same, why=f"{same.why} It bears on {advice.check} too.")
        return
    taken = {name.lower() for name in [*fits, *(one.name for one in found)]}
    name = next(name for count in range(1, 999) if (name := advice.name + f"_{count}" * (count > 1)) not in taken)
    found.append(replace(advice, name=name, options=options))
