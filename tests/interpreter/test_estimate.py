from regspec import interpreter
from regspec.parallel.work import Work
from tests.support import job


def test_one_frame_serves_many_analyses():
    whole = job("let x = x * 2\nmodel y ~ x + z\nremedy w = wls")
    frame, smaller = whole.frame(), job("keep z > 10\nmodel y ~ z")
    for one in (whole, smaller, whole):
        fits = one.analyse(Work(1)).results.fits
        wanted = {name: {label: row.estimate for label, row in fit.quantities.items()} for name, fit in fits.items()}
        assert interpreter.estimate(one.spec, frame) == wanted
