# The rows of `d` as an earlier step met them, but for the columns that have `changed`.
as_met <- function(before, d, changed) replace(before[match(d$.row, before$.row), ], changed, d[changed])

# f(x, known) within each group, where `known` are the values that a centre, a rank or another summary was learnt from.
as_learnt <- function(f, x, known, group = "", known_group = "") {
  group <- rep_len(group, length(x))
  result <- rep(NA_real_, length(x))
  for (one in unique(group)) {
    result[group %in% one] <- f(x[group %in% one], known[known_group %in% one & !is.na(known)])
  }
  result
}

# A value that was not there falls halfway between its neighbours' ranks.
rank_among <- function(x, known) (findInterval(x, sort(known), left.open = TRUE) + findInterval(x, sort(known)) + 1) / 2
