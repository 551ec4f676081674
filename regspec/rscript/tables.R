# The path of a file's unpacked copy. `member` is its name in a zip.
unpacked <- function(path, suffix, member = NULL) {
  if (!is.null(member)) return(unzip(path, member, exdir = tempfile(), junkpaths = TRUE))
  packed <- gzfile(path, "rb")
  copy <- file(name <- tempfile(fileext = suffix), "wb")
  while (length(bytes <- readBin(packed, "raw", 2^24))) writeBin(bytes, copy)
  close(packed)
  close(copy)
  name
}

saved <- function(path, name) {
  load(path, objects <- new.env())
  objects[[name]]
}

# A workbook's column of numbers and text, as text with one decimal mark.
cells_as_text <- function(cells, decimal) {
  one <- function(cell) if (is.numeric(cell)) chartr(".", decimal, as.character(cell)) else as.character(cell)
  vapply(cells, one, "")
}

# Days since 1970-01-01, also from the date formats that haven leaves as numbers.
stored_days <- function(x) {
  if (!is.numeric(x)) return(days(x))
  form <- paste0("", attr(x, "format.stata"), attr(x, "format.sas"))
  if (!is.null(attr(x, "format.spss"))) return(as.numeric(x) / 86400 - 141428)
  if (grepl("^%-?t[cC]", form)) return(as.numeric(x) / 864e5 - 3653)
  if (!grepl("^%-?t[wmqh]", form)) return(as.numeric(x) / (if (grepl("^DT|DATM|8601D[TNZX]", form)) 86400 else 1) - 3653)
  a_year <- c(w = 52, m = 12, q = 4, h = 2)[[sub("^%-?t(.).*", "\\1", form)]]
  year <- 1960 + as.numeric(x) %/% a_year
  within <- as.numeric(x) %% a_year
  if (a_year == 52) days(ISOdate(year, 1, 1, 0)) + 7 * within else days(ISOdate(year, 1 + within * 12 / a_year, 1, 0))
}

# A duration in days. readxl gives one as a time after the end of 1899, and haven a Stata one as a time in 1960.
duration <- function(x) {
  if (inherits(x, "difftime")) return(as.numeric(x) / c(secs = 86400, mins = 1440, hours = 24, days = 1)[[units(x)]])
  if (!inherits(x, "POSIXt")) return(as.numeric(x) / 86400)
  if (is.null(attr(x, "format.stata"))) days(x) + 25568 + (days(x) >= -25508) else days(x) + 3653
}

# Text without its outer spaces, and missing if nothing is left.
trimmed <- function(x) replace(x <- trimws(x), x %in% "", NA)

pasted <- function(..., sep) replace(paste(..., sep = sep), !complete.cases(data.frame(...)), NA)

# One text for each row's key, or NA if a part of it is missing.
row_key <- function(...) {
  exact <- function(x) if (is.numeric(x) || is.logical(x)) ifelse(is.na(x), NA, sprintf("%.17g", x + 0)) else as.character(x)
  Reduce(function(a, b) pasted(a, b, sep = "\r"), lapply(list(...), exact))
}

# For each group, in the order of their first rows, its first value that is not missing.
one_each <- function(x, group) x[!is.na(x)][match(unique(group), group[!is.na(x)])]
