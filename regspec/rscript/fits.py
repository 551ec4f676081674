"""R code for each fit: its rows `d_name`, its procedure `fit_name`, the fit `m_name` and its coefficient table."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from regspec.basics.phrases import exact
from regspec.basics.tree import Expr, Name
from regspec.fits.analysis import Analysis
from regspec.fits.build import underlying
from regspec.inference import sandwiches
from regspec.inference.bootstrap import Bootstrapped
from regspec.inference.permutation import Permuted
from regspec.language.formula import Term
from regspec.model.r_call import RCall
from regspec.model.regression import Regression
from regspec.options import remedies as r
from regspec.options.functions import columns_in, uses_other_rows
from regspec.options.models import Model
from regspec.options.remedy import Remedy
from regspec.rscript.expressions import Translator, name, text, vector

_INTERVALS = {"bca": "bca", "percentile": "perc", "basic": "basic", "normal": "norm", "studentized": "stud"}


@dataclass
class Fits:
    analysis: Analysis
    # For each fit, the one whose rows and estimates it shares.
    owner: dict[str, str] = field(default_factory=dict)

    def lines(self, fit: str) -> Iterator[str]:
        spec, done = self.analysis.spec, self.analysis.fits[fit]
        remedy, regression = spec.remedies.get(fit), done.plan.regression
        self.owner[fit] = fit if done.refit or not remedy else self.owner[remedy.base]
        if done.refit:
            yield from self._remedy_rows(fit, remedy) if remedy else self._model_rows(fit, spec.models[fit])
            yield from self._variables(fit, regression)
            yield from self._procedure(fit, regression, remedy)
        yield f"coefficients[[{text(fit)}]] <- {self._inference(fit)}"

    def _model_rows(self, fit: str, model: Model) -> Iterator[str]:
        regression, d = self.analysis.fits[fit].plan.regression, f"d_{fit}"
        translate = Translator(self.analysis.sample.frame)
        yield f"{d} <- d" + (f"[d$.row %in% d_{model.rows}$.row, ]" if model.rows else "")
        if model.where:
            yield f"{d} <- subset({d}, ({translate.number(model.where)}) == 1)"
        needed = [regression.outcome.expression, *map(underlying, regression.terms.variables)]
        needed += filter(None, (model.weights, model.offset, model.observed, model.cluster, model.order))
        yield _complete(d, translate, [one for one in needed if any(columns_in(one))])
        if model.weights:
            yield f"{d}$.weight <- with({d}, {translate.number(model.weights)})"
            rows = f"rep(seq_len(nrow({d})), {d}$.weight)" if model.weight_type == "frequency" else f"{d}$.weight > 0"
            yield f"{d} <- {d}[{rows}, ]"

    def _remedy_rows(self, fit: str, remedy: Remedy) -> Iterator[str]:
        base, d, frame = self.owner[remedy.base], f"d_{fit}", self.analysis.fits[fit].plan.regression.frame
        translate, before = Translator(frame, f"m_{base}"), self.analysis.fits[base].plan.regression
        yield f"{d} <- d_{base}"
        if isinstance(remedy, r.Exclude) and remedy.where:
            yield f"{d} <- {d}[!with({d}, {translate.number(remedy.where)}) %in% 1, ]"
        elif isinstance(remedy, r.Exclude):
            yield f"{d} <- {d}[!{d}$.row %in% {vector(1 + float(row or 0) for row in frame.find(remedy.cases))}, ]"
        elif isinstance(remedy, r.Wls) and remedy.weights:
            prior = ".weight * " * (before.weights is not None)
            yield f"{d}$.weight <- with({d}, {prior}({translate.number(remedy.weights)}))"
            yield f"{d} <- subset({d}, .weight > 0)"
        elif len(before.rows) > len(self.analysis.fits[fit].plan.regression.rows):
            names = [
                column for node in remedy.expressions() for column in columns_in(node) if column.name in frame.columns
            ]
            yield _complete(d, translate, list(dict.fromkeys(names)))

    def _variables(self, fit: str, regression: Regression) -> Iterator[str]:
        """Bases and centred terms are computed once, on the model's rows."""
        spec, translate, d = self.analysis.spec, Translator(regression.frame), f"d_{fit}"
        model = f"d_{spec.model_of(fit)}"
        base = self.analysis.fits[spec.remedies[fit].base].plan.regression if fit in spec.remedies else None
        for variable in regression.terms.variables:
            if _is_stored(variable, regression) and not (base and variable in base.terms.variables):
                basis = regression.variables[variable].kind == "basis"
                value = f"with({model}, {translate.value(variable) if basis else translate.typed(variable)})"
                pick = f"[match({d}$.row, {model}$.row){', , drop = FALSE' * basis}]"
                yield f"{d}${name(str(variable))} <- {value}{pick * (d != model)}"
        if _outcome(regression) == ".outcome" or self._swaps_outcome():
            outcome = regression.outcome
            value = translate.number(outcome.expression)
            if (source := translate.column(outcome.expression)).kind == "factor" or outcome.event:
                event = outcome.event or source.levels[int(source.values[outcome.column.values == 1][0])]
                value = f"as.numeric({translate.value(outcome.expression)} == {text(event)})"
            if outcome.power is not None and self.analysis.fits[fit].plan.profile:
                yield f"lambda_{fit} <- car::powerTransform(m_{self.owner[spec.remedies[fit].base]})$lambda"
                value = f"car::bcPower({value}, lambda_{fit})"
            if not (base and base.outcome.same_as(outcome)):
                yield f"{d}$.outcome <- with({d}, {value})"

    def _swaps_outcome(self) -> bool:
        """A residual bootstrap needs the outcome in a column of its own."""
        return any(getattr(remedy, "resample", "cases") != "cases" for remedy in self.analysis.spec.remedies.values())

    def _procedure(self, fit: str, regression: Regression, remedy: Remedy | None) -> Iterator[str]:
        call = self.call(regression).call
        if isinstance(remedy, r.Wls) and regression.spread:
            spread, first = regression.spread, f"fit_{self.owner[remedy.base]}(d)"
            on = f", model.matrix(~ {side_code(spread.terms.terms, regression)}, d)" if spread.terms else ""
            yield f"fit_{fit} <- function(d) {{\n  d$.weight <- variance_weights({first}{on})\n  {call}\n}}"
            yield f"m_{fit} <- fit_{fit}(d_{fit})\nd_{fit}$.weight <- weights(m_{fit})"
        else:
            yield f"fit_{fit} <- function(d) {call}\nm_{fit} <- fit_{fit}(d_{fit})"

    def call(self, regression: Regression) -> RCall:
        return regression.estimator.in_r(regression, _Writer(regression, self._swaps_outcome()))

    def _inference(self, fit: str) -> str:
        plan, owner = self.analysis.fits[fit].plan, self.owner[fit]
        m, d, errors, regression = f"m_{owner}", f"d_{owner}", plan.method, plan.regression
        if isinstance(errors, Permuted):
            return f"permutation({text(fit)}, {m}, {errors.replicates})"
        if isinstance(errors, Bootstrapped):
            options = errors.options
            parts = [text(fit), f"fit_{owner}", d, str(options.replicates), text(_INTERVALS[str(options.interval)])]
            parts += [f"wild = {str(options.resample == 'wild').upper()}"] * (options.resample != "cases")
            parts += [
                f"{key} = {d}${name(one.name)}"
                for key, one in (("cluster", options.cluster), ("strata", options.strata))
                if one
            ]
            if grouping := regression.estimator.grouping():
                parts.append(f"group = {text(grouping[0].label)}")
            once = "  # unlike regspec, this does not repeat the base's earlier steps in each resample"
            inherited = plan.start or (
                regression.spread and not isinstance(self.analysis.spec.remedies.get(owner), r.Wls)
            )
            return f"{'residual_' * (options.resample != 'cases')}bootstrap({', '.join(parts)}){once * bool(inherited)}"
        own = np.unique(regression.solution.df)
        df = (
            vector(np.asarray(regression.solution.df))
            if len(own) > 1
            else exact(own[0])
            if not regression.traits.linear
            else f"df.residual({m})"
        )
        covariance = self.call(regression).covariance.format(m)
        if isinstance(errors, sandwiches.Heteroscedastic):
            covariance = f"sandwich::vcovHC({m}, {text(errors.kind)})"
        elif isinstance(errors, sandwiches.Clustered):
            groups = f"{d}${name(errors.name.label)}"
            covariance = f"V <- clubSandwich::vcovCR({m}, {groups}, {text(errors.kind)})"
            df = f"clubSandwich::coef_test({m}, V)$df_Satt" if errors.kind == "CR2" else f"length(unique({groups})) - 1"
        elif isinstance(errors, sandwiches.Serial):
            order = f"order.by = as.numeric({d}${name(errors.name.label)})"
            covariance = (
                f"sandwich::NeweyWest({m}, {errors.last_lag(regression)}, {order}, prewhite = FALSE, adjust = TRUE)"
            )
        return f"wald({text(fit)}, {m}, {covariance}, {df})"


@dataclass(frozen=True)
class _Writer:
    regression: Regression
    # The outcome is in a column of its own.
    stored: bool

    @property
    def outcome(self) -> str:
        return ".outcome" if self.stored else _outcome(self.regression)

    @property
    def terms(self) -> str:
        terms = self.regression.terms
        return ("" if terms.intercept else "0 + ") + side_code(terms.terms, self.regression)

    @property
    def arguments(self) -> str:
        codings = {self.term(one): self.regression.variables[one].coding for one in self.regression.terms.variables}
        contrasts = ", ".join(f'{one} = "contr.{coding}"' for one, coding in codings.items() if coding != "treatment")
        weights = "" if self.regression.weights is None else ", weights = .weight"
        return f"data = d{weights}" + (f", contrasts = list({contrasts})" if contrasts else "")

    def name(self, word: str) -> str:
        return name(word)

    def value(self, node: Expr) -> str:
        return Translator(self.regression.frame).value(node)

    def number(self, node: Expr, parameters: tuple[str, ...] = ()) -> str:
        return Translator(self.regression.frame, parameters=parameters).number(node)

    def term(self, node: Expr) -> str:
        return variable_code(node, self.regression)


def _complete(d: str, translate: Translator, needed: list[Expr]) -> str:
    return f"{d} <- {d}[with({d}, complete.cases({', '.join(dict.fromkeys(map(translate.value, needed)))})), ]"


def _is_stored(variable: Expr, regression: Regression) -> bool:
    return not isinstance(variable, Name) and (
        uses_other_rows(variable) or regression.variables[variable].kind == "factor"
    )


def variable_code(variable: Expr, regression: Regression) -> str:
    if variable in regression.variables and _is_stored(variable, regression):
        return name(str(variable))
    code = Translator(regression.frame).value(variable)
    return (
        code
        if isinstance(variable, Name) or (code.endswith(")") and code[0].isalpha() and variable.precedence > 9)
        else f"I({code})"
    )


def side_code(terms: tuple[Term, ...], regression: Regression) -> str:
    return " + ".join(":".join(variable_code(one, regression) for one in term) for term in terms) or "1"


def _outcome(regression: Regression) -> str:
    outcome = regression.outcome
    source = Translator(regression.frame).column(outcome.expression)
    if source.kind == "factor" or outcome.event or outcome.power is not None or uses_other_rows(outcome.expression):
        return ".outcome"
    return variable_code(outcome.expression, regression)
