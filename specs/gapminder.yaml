# How much longer do people live in richer countries?
# Data: Gapminder, 142 countries every five years. See data/README.md.

title: Life expectancy and income in 2007

# Cases are named by their row in the file, since each country has twelve.
data: data/gapminder.csv

transformations:
  - keep: year == 2007
    reason: The latest year

# A straight line is the wrong shape, and the linearity check says so. It also
# names the power of income that straightens the relation best: the log.
model: lifeExp ~ gdpPercap

checks:
  linearity:
    against: continent

remedies:
  # The dots stand for the two sides of the original formula. The new slope
  # measures something else, so it gets a block of its own and no shift.
  logged:
    method: respecify
    formula: . ~ . - gdpPercap + log(gdpPercap)
  # Mend the form first and the errors second: this builds on the logged fit.
  logged_hc3:
    method: robust_se
    base: logged
  # A smooth assumes no shape, so it is a check on the log.
  smooth:
    method: gam
    smooth: gdpPercap

claims:
  - claim: log(gdpPercap) > 0
    fits: [logged, logged_hc3]
