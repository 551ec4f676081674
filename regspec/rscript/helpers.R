# A number, or NA for an empty cell or a code for "missing".
number <- function(x, decimal = ".", missing = NULL) {
  if (is.character(x) || is.factor(x)) {
    x <- gsub("\u2212", "-", trimws(x))
    x[x %in% missing] <- NA
    x <- chartr(",", ".", gsub(if (decimal == ".") "[, '\u00a0\u202f]" else "[. '\u00a0\u202f]", "", x))
  }
  x <- suppressWarnings(as.numeric(x))
  replace(x, x %in% suppressWarnings(as.numeric(missing)), NA)
}

# Days since 1970-01-01, in the first format that reads the most values.
days <- function(x, formats = c("%Y-%m-%d %H:%M:%OS", "%Y-%m-%dT%H:%M:%OS", "%Y-%m-%d %H:%M", "%Y-%m-%d",
                                outer(c("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%b/%Y"), c("/", "-", ".", " "),
                                      Vectorize(function(form, mark) gsub("/", mark, form))), "%d%b%Y", "%b %d, %Y")) {
  if (inherits(x, c("Date", "POSIXt"))) return(as.numeric(as.POSIXct(x, tz = "UTC")) / 86400)
  if (is.numeric(x) && length(formats) > 1) return(x)
  read <- lapply(formats, function(form) as.numeric(as.POSIXct(as.character(x), "UTC", format = form)) / 86400)
  read[[which.min(sapply(read, function(one) sum(is.na(one)) + 1e6 * any(one < -4e5, na.rm = TRUE)))]]
}

calendar <- function(x, part) as.numeric(format(as.Date(floor(x), origin = "1970-01-01"), part))

# A statistic of the values that are present, for each row or for each row's group.
by_group <- function(x, statistic, ...) {
  present <- function(v) if (all(is.na(v))) NA else statistic(v[!is.na(v)])
  ave(as.numeric(x), ..., FUN = function(v) rep(present(v), length(v))) + 0 * as.numeric(interaction(0 * seq_along(x), ...))
}

center <- function(x, ...) x - by_group(x, mean, ...)

standardise <- function(x, ...) center(x, ...) / by_group(x, sd, ...)

ranks <- function(x, ...) ave(x, ..., FUN = function(v) rank(v, na.last = "keep"))

winsorize <- function(x, lower, upper, ...) {
  pmin(pmax(x, by_group(x, function(v) quantile(v, lower), ...)), by_group(x, function(v) quantile(v, upper), ...))
}

across <- function(statistic, min_valid, ...) {
  values <- cbind(...)
  ifelse(rowSums(!is.na(values)) >= min_valid, statistic(values, na.rm = TRUE), NA)
}

coalesce <- function(...) Reduce(function(a, b) ifelse(is.na(a), b, a), list(...))

# The first value whose condition is true. The default is only for rows where every condition is false.
case_when <- function(..., default = NA) {
  given <- list(...)
  conditions <- given[c(TRUE, FALSE)]
  result <- ifelse(is.na(Reduce(`+`, conditions)), NA, default)
  for (i in rev(seq_along(conditions))) result <- ifelse(conditions[[i]] %in% 1, given[[2 * i]], result)
  result
}

# 1 / exp of the regression of the log squared residuals on `on`, times any weights that the fit has.
variance_weights <- function(m, on = fitted(m)) {
  prior <- if (is.null(weights(m))) 1 else weights(m)
  prior / exp(fitted(lm(log(prior * as.vector(resid(m))^2) ~ on)))
}

estimates <- function(m) {
  if (inherits(m, "merMod")) lme4::fixef(m) else if (inherits(m, "gam")) summary(m)$p.coeff else coef(m)
}

# t intervals, or z intervals where df is Inf.
wald <- function(fit, m, V, df) {
  estimate <- estimates(m)
  se <- sqrt(diag(as.matrix(V)))[if (is.null(rownames(V))) TRUE else names(estimate)]
  half <- qt((1 + confidence) / 2, df) * se
  data.frame(fit, column = names(estimate), estimate, se, p = 2 * pt(-abs(estimate / se), df),
             low = estimate - half, high = estimate + half, row.names = NULL)
}

# The draws are R's, so the limits agree with regspec's only to Monte Carlo error.
bootstrap <- function(fit, refit, d, replicates, interval, cluster = seq_len(nrow(d)), strata = rep(1, nrow(d)), group = NULL) {
  units <- split(seq_len(nrow(d)), cluster, drop = TRUE)
  estimate <- estimates(m <- refit(d))
  statistic <- function(units, drawn) {
    rows <- d[unlist(units[drawn]), ]
    if (!is.null(group)) rows[[group]] <- paste(rows[[group]], rep(seq_along(drawn), lengths(units[drawn])))
    tryCatch(suppressMessages(estimates(refit(rows)))[names(estimate)], error = function(e) NA * estimate)
  }
  draws <- boot::boot(units, statistic, replicates, strata = factor(strata)[sapply(units, `[`, 1)])
  jackknife <- if (length(units) == nrow(d) && class(m)[1] == "lm") dfbeta(m) else
    -do.call(rbind, lapply(seq_along(units), function(i) statistic(units, seq_along(units)[-i])))
  limits(fit, draws, interval, jackknife)
}

# Keeps the design, and draws the residuals again or flips their signs.
residual_bootstrap <- function(fit, refit, d, replicates, interval, wild, cluster = NULL, strata = rep(1, nrow(d))) {
  m <- refit(d)
  root <- if (is.null(d$.weight)) 1 else sqrt(d$.weight)
  e <- root * as.vector(resid(m))
  if (is.null(cluster) && class(m)[1] == "lm") e <- e / sqrt(1 - hatvalues(m))
  if (!wild && class(m)[1] == "lm") e <- e - ave(e, strata)
  unit <- as.integer(factor(if (is.null(cluster)) seq_along(e) else cluster))
  draw <- function(d, mle) {
    new <- if (wild) e * sample(c(-1, 1), max(unit), TRUE)[unit] else ave(e, strata, FUN = function(v) v[sample.int(length(v), replace = TRUE)])
    d$.outcome <- as.vector(fitted(m)) + new / root
    d
  }
  draws <- boot::boot(d, function(d) estimates(refit(d)), replicates, sim = "parametric", ran.gen = draw)
  draws$sim <- "ordinary"
  jackknife <- -do.call(rbind, lapply(seq_len(max(unit)), function(i) estimates(refit(d[unit != i, ]))))
  limits(fit, draws, interval, jackknife)
}

limits <- function(fit, draws, interval, jackknife) {
  ends <- sapply(seq_along(draws$t0), function(j) {
    if (is.na(draws$t0[j])) return(c(NA, NA))
    influence <- jackknife[, if (is.null(colnames(jackknife))) j else names(draws$t0)[j]]
    tail(c(boot::boot.ci(draws, confidence, interval, j, L = influence - mean(influence))[[4]]), 2)
  })
  data.frame(fit, column = names(draws$t0), estimate = draws$t0, se = apply(draws$t, 2, sd, na.rm = TRUE), p = NA,
             low = ends[1, ], high = ends[2, ], row.names = NULL)
}

# Freedman and Lane: shuffle the residuals of the model without each column in turn.
permutation <- function(fit, m, replicates) {
  root <- if (is.null(weights(m))) 1 else sqrt(weights(m))
  X <- model.matrix(m)[, !is.na(coef(m)), drop = FALSE] * root
  y <- model.response(model.frame(m)) * root
  size <- function(y, j) { f <- .lm.fit(X, y); abs(f$coefficients[j]) / sqrt(sum(f$residuals^2)) }
  p <- sapply(colnames(X), function(name) {
    if (name == "(Intercept)") return(NA)
    j <- match(name, colnames(X))
    e <- .lm.fit(X[, -j, drop = FALSE], y)$residuals
    (1 + sum(replicate(replicates, size(sample(e), j)) >= size(y, j))) / (1 + replicates)
  })
  data.frame(fit, column = names(coef(m)), estimate = coef(m), se = NA, p = p[names(coef(m))], low = NA, high = NA, row.names = NULL)
}

test_row <- function(fit, check, test, result) {
  data.frame(fit, check, test, statistic = unname(result[[1]]), p = unname(if (is.list(result)) result$p.value else result[[2]]))
}

# The F test of adding columns to a least-squares fit.
added <- function(m, columns, given = NULL) {
  X <- cbind(model.matrix(m), given)
  y <- model.response(model.frame(m))
  table <- anova(lm(y ~ 0 + X, weights = weights(m)), lm(y ~ 0 + X + columns, weights = weights(m)))
  c(table$F[2], table$`Pr(>F)`[2])
}

reset <- function(m) {
  if (is.null(weights(m))) lmtest::resettest(m) else added(m, outer(fitted(m), 2:3, `^`))
}

curvature <- function(m, columns) {
  tests <- na.omit(t(sapply(columns, function(x) added(m, x^2))))
  c(sqrt(max(tests[, 1])), min(1, nrow(tests) * min(tests[, 2])))
}

spread <- function(e, on, studentize = TRUE) lmtest::bptest(unname(e) ~ 0, ~ unname(on), studentize = studentize)

white <- function(e, X) spread(e, poly(as.matrix(X), degree = 2, raw = TRUE))

jarque_bera <- function(e) {
  z <- (e - mean(e)) / sqrt(mean((e - mean(e))^2))
  statistic <- length(e) / 6 * (mean(z^3)^2 + (mean(z^4) - 3)^2 / 4)
  c(statistic, pchisq(statistic, 2, lower.tail = FALSE))
}

bonferroni <- function(m) {
  found <- car::outlierTest(m, cutoff = Inf, n.max = 1)
  c(abs(found$rstudent), min(1, found$bonf.p, na.rm = TRUE))
}

icc <- function(e, cluster) unlist(anova(lm(e ~ factor(cluster)))[1, c("F value", "Pr(>F)")])

vifs <- function(fit, m) {
  found <- as.matrix(car::vif(m))[, 1]
  data.frame(fit, check = "collinearity", test = paste("vif", names(found)), statistic = found, p = NA, row.names = NULL)
}
