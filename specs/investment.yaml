# Do firms invest more when the market values them more?
# Data: 11 US firms from 1935 to 1954 (Grunfeld, 1958). See data/README.md.

title: Investment and market value

data: data/grunfeld.csv

# The original treats 220 firm-years as 220 independent observations.
model:
  formula: log(invest) ~ log(value) + log(capital)
  focus: log(value)

checks:
  # Independence can be judged only once you say how the rows are related.
  independence:
    cluster: firm

remedies:
  # Three ways to allow for the firms. The first two keep the estimate. With
  # only 11 clusters, CR2 and its small degrees of freedom are the safer.
  clustered:
    method: robust_se
    cluster: firm
  resampled:
    method: bootstrap
    cluster: firm
  # This one changes the estimate, as it leans on comparisons within a firm.
  by_firm:
    method: mixed
    group: firm

claims:
  - log(value) > 0
