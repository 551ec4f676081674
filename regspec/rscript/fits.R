# A basis that is learnt from the rows where its variable is known, and is missing in the rest.
where_known <- function(d, known, basis) {
  eval(basis, d[known, ], parent.frame())[match(seq_along(known), which(known)), , drop = FALSE]
}

# The design matrix, with the levels and contrasts of the rows `like`. A factor with one level is a column of ones.
all_columns <- function(terms, d, like = d, keep_levels = FALSE) {
  frame <- model.frame(terms, d, na.action = na.pass)
  coded <- model.frame(terms, like)
  for (name in names(frame)) {
    if (is.logical(coded[[name]]) && !keep_levels) coded[[name]] <- factor(coded[[name]])
    if (!is.factor(coded[[name]])) next
    contrasts <- if (nlevels(coded[[name]]) == 1) matrix(1) else attr(coded[[name]], "contrasts")
    frame[[name]] <- structure(factor(frame[[name]], levels(coded[[name]])), contrasts = contrasts)
  }
  model.matrix(terms, frame)
}

# The design matrix, less each column that earlier ones determine.
design <- function(terms, d, keep_levels = FALSE) {
  X <- all_columns(terms, d, keep_levels = keep_levels)
  decomposed <- qr(X)
  kept <- seq_len(ncol(X)) %in% decomposed$pivot[seq_len(decomposed$rank)]
  size <- sqrt(colSums(X^2))
  shares <- abs(qr.coef(decomposed, X)[kept, !kept, drop = FALSE]) * size[kept]
  structure(X[, kept, drop = FALSE], absorbs = sweep(shares, 2, 1e-7 * size[!kept], `>`))
}

# Estimates, named for the columns of such a matrix.
by_column <- function(b, X) structure(unname(b), names = colnames(X), absorbs = attr(X, "absorbs"))

# 1 / exp of the regression of the log squared residuals on `on`, times any weights that the fit has.
# A case that is fitted exactly says nothing about its variance.
variance_weights <- function(m, on) {
  prior <- if (is.null(weights(m))) 1 else weights(m)
  squares <- prior * as.vector(resid(m, type = "response"))^2
  informative <- squares > 1e-20 * mean(squares)
  on <- cbind(1, on)
  if (ncol(on) == 2 && sd(on[, 2]) < 1e-10 * sqrt(mean(squares / prior))) on[, 2] <- 0  # a constant fit, but for rounding
  slopes <- lm.fit(on[informative, , drop = FALSE], log(squares[informative]))$coefficients
  prior / exp(drop(on %*% replace(slopes, is.na(slopes), 0)))
}

# The power that maximises the profile likelihood. It is car::powerTransform's, to more digits.
box_cox <- function(m) {
  y <- model.response(model.frame(m))
  root <- if (is.null(weights(m))) 1 else sqrt(weights(m))
  squares <- function(power) sum(qr.resid(m$qr, root * car::bcPower(y, power, jacobian.adjusted = TRUE))^2)
  optimize(function(power) log(squares(power)), c(-5, 5), tol = 1e-10)$minimum
}

# GCV can have several minima, and mgcv stops at the first. This fits a gam(fit = FALSE) at the lowest from many starts.
lowest_gcv <- function(G) {
  levels <- exp(seq(-4, 16, 4))
  starts <- if (length(G$sp) == 2) as.matrix(expand.grid(levels, levels)) else outer(levels, rep(1, length(G$sp)))
  control <- list(tol = 1e-10, step.half = 25, rank.tol = 1e-12)
  ends <- apply(starts, 1, function(sp) mgcv::magic(G$y, G$X, sp, G$S, G$off, rank = G$rank, w = sqrt(G$w), control = control))
  best <- ends[[which.min(sapply(ends, `[[`, "score"))]]
  mgcv::gam(G = G, sp = pmin(best$sp, 1e11), control = list(rank.tol = 1e-12))
}

# Times as whole steps from the start of their series. A step is the shortest gap, and other gaps are rounded to it.
steps <- function(time, series = 0 * time) {
  gaps <- ave(time, series, FUN = function(t) diff(c(min(t), sort(t)))[rank(t)])
  gaps <- round(gaps / min(gaps[gaps > 0]))
  structure(ave(seq_along(time), series, FUN = function(i) cumsum(gaps[i][order(time[i])])[rank(time[i])]), series = series)
}

# Runs the code of a fit that R may not be able to give. If it stops, that fit and those built on it are left out.
attempt <- function(fit, code, base = "") {
  tryCatch(if (base %in% names(left_out)) stop("it needs ", base) else code,
           error = function(e) left_out[[fit]] <<- conditionMessage(e))
  invisible()
}

# Rounding decides on which side of a rule a tied case falls. regspec kept `count` rows, whose numbers add up to `total`.
confirm_rows <- function(d, count, total) {
  if (nrow(d) != count || sum(d$.row) != total) stop("its rule leaves out other rows in R")
}

# A search can end at another solution than regspec's, such as another local minimum or one of several equal ones.
# `estimates` and `errors` are regspec's. They are never printed: R's own are, if they are within 0.001 errors of them.
confirm <- function(b, V, estimates, errors) {
  if (length(b) != length(estimates) || anyNA(b)) stop("R found other columns to be redundant")
  apart <- max(abs(b - estimates) / errors, abs(sqrt(diag(as.matrix(V)))[seq_along(b)] / errors - 1))
  if (!isTRUE(apart < 0.001)) stop("R's solution is ", signif(apart, 2), " standard errors from regspec's")
}
