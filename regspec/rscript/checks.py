"""R code for the tests that a least-squares fit's checks report."""

from collections.abc import Iterator

from regspec.checks.additivity import pairs
from regspec.fits.analysis import Analysis
from regspec.options.checks import Additivity, Independence, Variance
from regspec.rscript.expressions import name, text
from regspec.rscript.fits import side_code, variable_code


def lines(analysis: Analysis, fit: str) -> Iterator[str]:
    fitted, results = analysis.fits[fit].fitted, analysis.results.fits[fit].checks
    if not analysis.fits[fit].refit or not fitted.traits.linear or fitted.regression.weight_type == "sampling":
        return
    regression, options, m, d = fitted.regression, analysis.spec.checks_for(fit), f"m_{fit}", f"d_{fit}"
    e, predictors = f"weighted.residuals({m})", f"model.matrix({m})[, {'-1' if regression.terms.intercept else 'TRUE'}]"
    numeric = [
        variable_code(one, regression)
        for one in fitted.main_effects
        if regression.variables[one].kind in ("number", "date")
    ]
    calls = {
        "reset": f"reset({m})",
        "curvature": f"curvature({m}, with({d}, list({', '.join(numeric)})))",
        "white": f"white({e}, {predictors})",
        "correlation": f"cor.test({e}^2, fitted({m}))",
        "shapiro_wilk": f"shapiro.test({e})",
        "jarque_bera": f"jarque_bera({e})",
        "anderson_darling": f"nortest::ad.test({e})",
        "bonferroni": f"bonferroni({m})",
    }
    if isinstance(spread := options.get("variance"), Variance):
        words = {"fitted": f"fitted({m})", "predictors": predictors}
        on = [words.get(one.name) or f"model.matrix(~ {name(one.name)}, {d})[, -1]" for one in spread.against]
        against = on[0] if len(on) == 1 else f"cbind({', '.join(on)})"
        calls |= {"koenker": f"spread({e}, {against})", "breusch_pagan": f"spread({e}, {against}, FALSE)"}
    if isinstance(crossing := options.get("additivity"), Additivity) and (crossed := pairs(crossing, fitted)):
        mains = tuple(dict.fromkeys(((other,) for _, other in crossed)))
        products = side_code(tuple((*term, other) for term, other in crossed), regression)
        calls["interactions"] = (
            f"added({m}, model.matrix(~ {products}, {d}), model.matrix(~ {side_code(mains, regression)}, {d}))"
        )
    if isinstance(rows := options.get("independence"), Independence):
        calls |= {"icc": f"icc({e}, {d}${name(rows.cluster.name)})"} if rows.cluster else {}
        # lmtest has no form of these for weights or for panels.
        if rows.order and not rows.cluster and regression.weights is None:
            order = f"order.by = as.numeric({d}${name(rows.order.name)})"
            calls["breusch_godfrey"] = f"lmtest::bgtest({m}, {order})"
            calls["durbin_watson"] = f'lmtest::dwtest({m}, {order}, alternative = "two.sided")'
    found = [
        f"test_row({text(fit)}, {text(check)}, {text(test)}, {calls[test]})"
        for check, result in results.items()
        for test, values in result.tests.items()
        if test in calls and values.p == values.p
    ]
    if "collinearity" in results and len(results["collinearity"].terms) > 1 and not fitted.solution.basis.aliased:
        found.append(f"vifs({text(fit)}, {m})")
    if found:
        yield f"checks[[{text(fit)}]] <- rbind(\n  " + ",\n  ".join(found) + "\n)"
