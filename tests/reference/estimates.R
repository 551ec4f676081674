# Writes R's answers for estimates, type II tests and nested models. Run it in this folder: Rscript estimates.R
# Needs marginaleffects, emmeans, car, clubSandwich, sandwich, lme4, mgcv, quantreg, psych and jsonlite.
suppressMessages({ library(marginaleffects); library(emmeans); library(car); library(splines) })
d <- read.csv("data.csv", stringsAsFactors = TRUE)

cases <- list()
case <- function(name, ...) cases[[name]] <<- list(spec = paste(..., sep = "\n"), values = list())
want <- function(path, value, tolerance = 1e-4) {
  last <- length(cases)
  cases[[last]]$values <<- c(cases[[last]]$values, list(list(path = path, value = I(unname(c(value))), tolerance = tolerance)))
}
rows <- function(fit, name, ...) {
  given <- list(...)
  for (field in names(given)) want(sprintf("fits/%s/estimates/%s/rows/*/%s", fit, name, field), given[[field]],
                                   if (field == "estimate") 1e-5 else 1e-3)
}
from <- function(fit, name, table) rows(fit, name, estimate = table$estimate, se = table$std.error)

case("slopes", "model y ~ log(x) * g + z + I(z^2) { se = HC3 }", "estimate along_x = effect(x)",
     "estimate groups = effect(g)", "estimate within = effect(z) { by = h }", "estimate high = effect(x) { where = z > 10 }",
     "estimate grid = predicted() { at = { x = [2, 5], g = [a, c] } }", "estimate per_sd = effect(z) * sd(z)")
m <- lm(y ~ log(x) * g + z + I(z^2), d)
slope <- function(m, ...) avg_slopes(m, ..., eps = 1e-3, numderiv = "richardson")
from("original", "along_x", slope(m, variables = "x", vcov = "HC3"))
from("original", "groups", avg_comparisons(m, variables = "g", vcov = "HC3"))
from("original", "within", slope(m, variables = "z", by = "h", newdata = d, vcov = "HC3"))
from("original", "high", slope(m, variables = "x", newdata = subset(d, z > 10), vcov = "HC3"))
t <- avg_predictions(m, variables = list(x = c(2, 5), g = c("a", "c")), vcov = "HC3")
from("original", "grid", t[order(t$x, t$g), ])
t <- slope(m, variables = "z", vcov = "HC3")
rows("original", "per_sd", estimate = t$estimate * sd(d$z), se = t$std.error * sd(d$z))
want("fits/original/joint_tests/*/statistic", head(Anova(m, white.adjust = "hc3")$F, -1))

case("marginal means", "model y ~ g * h + z + yes", "estimate means = predicted() { at = g, over = balanced }",
     "estimate pairs = predicted() { at = [g, h], over = balanced, compare = pairs }",
     "estimate first = predicted() { at = g, over = balanced, compare = first, adjust = bonferroni }")
m <- lm(y ~ g * h + z + yes, d)
t <- summary(e <- suppressMessages(emmeans(m, "g")))
rows("original", "means", estimate = t$emmean, se = t$SE, low = t$lower.CL)
t <- summary(contrast(emmeans(m, c("h", "g")), "revpairwise"), infer = TRUE)
rows("original", "pairs", estimate = t$estimate, se = t$SE, p = t$p.value, high = t$upper.CL)
t <- summary(contrast(e, "trt.vs.ctrl", adjust = "bonferroni"), infer = TRUE)
rows("original", "first", estimate = t$estimate, p = t$p.value, low = t$lower.CL)
want("fits/original/estimates/first/joint/statistic", test(contrast(e, "trt.vs.ctrl"), joint = TRUE)$F.ratio, 1e-3)
t <- Anova(m)
want("fits/original/joint_tests/*/p", head(t$`Pr(>F)`, -1))
want("fits/original/joint_tests/*/partial_eta_squared", head(t$`Sum Sq` / (t$`Sum Sq` + deviance(m)), -1))

case("an empty cell", 'keep not (g == "c" and h == "lo")', "model y ~ g * h")
want("fits/original/joint_tests/*/statistic", head(suppressMessages(Anova(lm(y ~ g * h, subset(d, !(g == "c" & h == "lo")))))$F, -1))

case("counts", "model count ~ x + g { family = poisson, offset = log(w) }", "estimate slope = effect(x)",
     "estimate rate = predicted(w = 1) { at = g }", "estimate ratio = predicted(g = c) / predicted(g = a)")
m <- glm(count ~ x + g + offset(log(w)), poisson, d, control = glm.control(1e-13))
from("original", "slope", slope(m, variables = "x"))
from("original", "rate", avg_predictions(m, variables = "g", newdata = transform(d, w = 1)))
from("original", "ratio", avg_comparisons(m, variables = list(g = c("a", "c")), comparison = "ratio"))
want("fits/original/joint_tests/*/statistic", Anova(m, test.statistic = "Wald")$Chisq)

case("other estimators", "model y ~ x + z", "remedy smooth = gam { smooth = x }", "remedy levels = mixed { group = unit }",
     "remedy curve = nonlinear { formula = . ~ a * x / (k + x), start = { a = 20, k = 1 } }",
     "estimate gain = predicted(x = 5) - predicted(x = 2)")
gain <- function(m, ...) avg_comparisons(m, variables = list(x = c(2, 5)), newdata = d, ...)
t <- gain(mgcv::gam(y ~ s(x, bs = "cr") + z, data = d))
want("fits/smooth/estimates/gain/rows/*/estimate", t$estimate, 1e-3); rows("smooth", "gain", se = t$std.error)
from("levels", "gain", suppressWarnings(gain(lme4::lmer(y ~ x + z + (1 | unit), d), re.form = NA)))
t <- deltaMethod(nls(y ~ a * x / (k + x), d, list(a = 20, k = 1), nls.control(tol = 1e-7)), "a * (5 / (k + 5) - 2 / (k + 2))")
rows("curve", "gain", estimate = t$Estimate, se = t$SE)

case("clusters", "model y ~ x * z { cluster = unit }", "estimate slope = effect(x)",
     "model second = . ~ . + g + gap { base = original }")
t <- clubSandwich::linear_contrast(lm(y ~ x * z, d), "CR2", cluster = d$unit, contrasts = rbind(c(0, 1, 0, mean(d$z))))
rows("original", "slope", estimate = t$Est, se = t$SE, df = t$df)
e <- subset(d, !is.na(gap)); m <- lm(y ~ x * z + g + gap, e)
t <- clubSandwich::Wald_test(m, clubSandwich::constrain_zero(c("gb", "gc", "gap")), "CR2", cluster = e$unit)
want("fits/second/against_base/statistic", t$Fstat); want("fits/second/against_base/df2", t$df_denom)
want("fits/second/against_base/r_squared_change", summary(m)$r.squared - summary(lm(y ~ x * z, e))$r.squared)

case("nested logits", "model yes ~ x + gap { family = binomial }", "model less = . ~ . - gap { base = original }")
want("fits/less/against_base/statistic", anova(glm(yes ~ x, binomial, e), glm(yes ~ x + gap, binomial, e))$Deviance[2])

case("weights", "model y ~ x * z { weights = w, weight_type = sampling }", "estimate slope = effect(x)",
     "model precise = y ~ x * z { weights = w, weight_type = precision }",
     "model counted = y ~ x * z { weights = w, weight_type = frequency }")
m <- lm(y ~ x * z, d, weights = w)
from("original", "slope", slope(m, variables = "x", wts = d$w, vcov = "HC1"))
from("precise", "slope", slope(m, variables = "x", wts = FALSE))
from("counted", "slope", slope(lm(y ~ x * z, d[rep(seq_len(nrow(d)), d$w), ]), variables = "x"))

case("a scale", "let score = row_mean(x, 20 - z, y, gap)", "model score ~ u + g")
want("scales/score/alpha", suppressMessages(suppressWarnings(psych::alpha(with(e, cbind(x, 20 - z, y, gap)), warnings = FALSE)))$total$raw_alpha)
m <- lm(I((x + 20 - z + y + gap) / 4) ~ u + g, e)
want("fits/original/coefficients/u/standardised", coef(m)[["u"]] * sd(e$u) / sd(m$model[[1]]))

jsonlite::write_json(cases, "estimates.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
