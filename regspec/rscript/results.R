table_of <- function(fit, b, se = NA, p = NA, low = NA, high = NA) {
  data.frame(fit, column = names(b), estimate = as.vector(b), se, p, low, high, row.names = NULL)
}

# t intervals, or z intervals where df is Inf.
wald <- function(fit, b, V, df) {
  se <- sqrt(diag(as.matrix(V)))[seq_along(b)]
  df <- rep_len(df, length(b))
  half <- qt((1 + confidence) / 2, df) * se
  table_of(fit, b, se, 2 * pt(-abs(c(b) / se), df), c(b) - half, c(b) + half)
}

show_all <- function(tables) if (length(tables)) print(do.call(rbind, unname(tables)), digits = 7, row.names = FALSE)

# `rows` gives the claim's rows in each fit that tests it. It fails where there is no limit.
judge <- function(claim, rows, holds, random = FALSE) {
  absent <- names(Filter(is.null, rows))
  if (!length(rows)) return(writeLines(paste0(claim, ": not judged, as no fit tests it")))
  if (length(absent)) return(writeLines(paste0(claim, ": not judged, for want of ", toString(absent))))
  met <- sapply(rows, function(row) isTRUE(all(holds(row))))
  writeLines(paste0(claim, ": ", if (all(met)) "holds" else "fails", if (random) ", on R's own random draws"))
}
