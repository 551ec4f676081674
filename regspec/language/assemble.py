"""Statements to a Spec, with every error that can be found without the data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from regspec.basics import limits
from regspec.basics.errors import Position, Problems, RegspecError, Source
from regspec.basics.phrases import suggestion
from regspec.language.binding import bind, plain
from regspec.language.chains import settle_model, settle_remedies
from regspec.language.nodes import Node, Scalar, Statement, repeated
from regspec.language.usage import check_usage
from regspec.options.checks import CHECKS, ONLY_WHEN_DECLARED, Check
from regspec.options.data import STEPS, Data, Let, Step
from regspec.options.models import Model
from regspec.options.record import Record
from regspec.options.remedies import REMEDIES
from regspec.options.remedy import Remedy
from regspec.options.spec import Claim, Figures, Settings, Spec
from regspec.results import ORIGINAL

R = TypeVar("R", bound=Record)
_EXAMPLES = {
    "title": 'title "My study"',
    "seed": "seed 1",
    "confidence": "confidence 0.95",
    "data": 'data "study.csv"',
    "let": "let bmi = weight / height^2",
    "keep": "keep age == 18",
    "factor": "factor group",
    "model": "model y ~ x",
    "check": "check variance",
    "remedy": "remedy hc3 = robust_se",
    "claim": "claim x > 0",
    "figures": "figures { format = pdf }",
}


@dataclass
class _Draft:
    problems: Problems
    settings: list[tuple[Scalar, Node]] = field(default_factory=list)
    data: Data | None = None
    steps: list[Step] = field(default_factory=list)
    models: dict[str, Model] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    remedies: dict[str, Remedy] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    figures: Figures = field(default_factory=Figures)
    declared: dict[str, Position] = field(default_factory=dict)

    def add(self, statement: Statement) -> None:
        keyword = statement.keyword.text
        _check_shape(statement)
        if keyword in Settings.options() and statement.head:
            self.settings.append((statement.keyword, statement.head))
        elif keyword == "data":
            self.once("data", statement)
            self.data = self.record(Data, statement)
        elif keyword == "let" and statement.name:
            self.steps.append(self.record(Let, statement, name=statement.name.text))
        elif keyword in STEPS:
            self.steps.append(self.record(STEPS[keyword], statement))
        elif keyword == "model":
            name = self.fit_name(statement)
            self.models[name] = settle_model(self.record(Model, statement))
        elif keyword == "check":
            name = _kind(statement, CHECKS, "check")
            self.once(f"check {name}", statement)
            self.checks[name] = self.record(CHECKS[name], statement, name)
        elif keyword == "remedy":
            name, method = self.fit_name(statement), _kind(statement, REMEDIES, "method")
            self.remedies[name] = self.record(REMEDIES[method], statement, method)
        elif keyword == "claim":
            self.claims.append(self.record(Claim, statement))
        else:
            self.once("figures", statement)
            self.figures = self.record(Figures, statement)

    def record(self, kind: type[R], statement: Statement, what: str = "", **fixed: str) -> R:
        head = [(Scalar(kind.head, statement.head.at), statement.head)] if kind.head and statement.head else []
        record = bind(kind, what or statement.keyword.text, [*head, *statement.options], statement.keyword.at, **fixed)
        check_usage(record, self.problems)
        return replace(record, places={**record.places, "head": statement.head.at}) if statement.head else record

    def once(self, what: str, statement: Statement) -> None:
        at = (statement.name or statement.keyword).at
        if (first := self.declared.setdefault(what.casefold(), at)) is not at:
            raise repeated(what, at, first)

    def fit_name(self, statement: Statement) -> str:
        """Names become folders, so they are kept plain and must differ in more than case."""
        name = statement.name
        if name and (not re.fullmatch(r"\w{1,60}", name.text, re.ASCII) or name.text.lower() == ORIGINAL):
            hint = f"Use up to 60 letters, digits and underscores. The name {ORIGINAL} is the unnamed model's."
            raise RegspecError(f"a fit cannot be named {name.text}", name.at, hint)
        if name and re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name.text):
            message = f"a fit cannot be named {name.text}, as Windows allows no folder of that name"
            raise RegspecError(message, name.at, f"Use another, such as {name.text}_fit.")
        self.once(f"the name {name.text}" if name else "the unnamed model", statement)
        return name.text if name else ORIGINAL


def assemble(statements: list[Statement], source: Source, problems: Problems, data: Data | None) -> Spec:
    draft, start = _Draft(problems, data=data), Position(source, 0)
    if sum(statement.keyword.text in ("model", "remedy") for statement in statements) > limits.FITS:
        raise RegspecError(f"the spec is past the limit of {limits.FITS} fits", start, "Split it into several.")
    for statement in statements:
        with problems.gathering():
            if not statement.broken:
                draft.add(statement)
    settings = Settings()
    with problems.gathering():
        settings = bind(Settings, "a spec", draft.settings, start)
    if not problems.found:
        for keyword, found in (("data", draft.data), ("model", draft.models.get(ORIGINAL))):
            if not found:
                problems.add(f"the spec has no {keyword}", start, f"Add a line such as {_example(keyword, source)}")
    whole = all(statement.keyword.text in _EXAMPLES and not statement.broken for statement in statements)
    fits = sum(statement.keyword.text in ("model", "remedy") for statement in statements)
    if whole and ORIGINAL in draft.models and fits == len(draft.models) + len(draft.remedies):
        draft.remedies = settle_remedies(draft.models, draft.remedies, problems)
        problems.found += [problem for error in _unknown_fits(draft) for problem in error.problems]
    problems.raise_any()
    assert draft.data
    return Spec(
        settings=settings,
        data=draft.data,
        steps=tuple(draft.steps),
        models={ORIGINAL: draft.models[ORIGINAL]} | draft.models,
        checks=_with_defaults(draft),
        remedies=draft.remedies,
        claims=tuple(draft.claims),
        figures=draft.figures,
        source=source,
    )


def _example(keyword: str, source: Source) -> str:
    example = _EXAMPLES[keyword]
    return example.replace(" ", ": ", 1) if source.is_yaml else example


def _check_shape(statement: Statement) -> None:
    keyword, at = statement.keyword.text, statement.keyword.at
    if keyword not in _EXAMPLES:
        raise RegspecError(f"unknown statement {keyword}", at, suggestion(keyword, _EXAMPLES, "statements"))
    if keyword == "remedy" and statement.name and not statement.head:
        raise RegspecError(f"{statement.name.text} needs a method", at, suggestion("", REMEDIES, "methods"))
    name_right = keyword == "model" or bool(statement.name) == (keyword in ("let", "remedy"))
    head_right = bool(statement.head) != (keyword == "figures") or (keyword in ("data", "model") and statement.options)
    if not name_right or not head_right or (statement.options and keyword in Settings.options()):
        example = _example(keyword, at.source) if keyword not in ("figures", "remedy") else _EXAMPLES[keyword]
        raise RegspecError(f"this {keyword} statement is not in the right form", at, f"Write it like {example}")


def _kind(statement: Statement, known: dict[str, type[R]], what: str) -> str:
    assert statement.head
    word = plain(statement.head) if isinstance(statement.head, Scalar) else "[...]"
    if word not in known:
        raise RegspecError(f"unknown {what} {word}", statement.head.at, suggestion(word, known, f"{what}s"))
    return word


def _unknown_fits(draft: _Draft) -> Iterator[RegspecError]:
    known = [*draft.models, *draft.remedies]
    records: list[Claim | Figures] = [*draft.claims, draft.figures]
    for record in records:
        for name in record.fits or ():
            if name not in known:
                yield record.refuse("fits", f"there is no fit named {name}", suggestion(name, known, "fits"))


def _with_defaults(draft: _Draft) -> dict[str, Check]:
    focused = any(model.focus for model in draft.models.values())
    return {
        name: draft.checks.get(name, kind())
        for name, kind in CHECKS.items()
        if name in draft.checks or name not in ONLY_WHEN_DECLARED or (name == "additivity" and focused)
    }
