"""Small models with every kind of family, written out so that no test has to fit them."""

import numpy as np

import distmb
from distmb.data.table import Column
from distmb.parameters.families import Binned, Flexible, Graded, Linear, Logistic, Support, Tabular
from distmb.parameters.noise import Gaussian, Shaped
from distmb.parameters.terms import Curve, Term

KNOTS = np.linspace(-6, 6, 241)
LINE = np.array([0.0, 1.0])


def constant(*values):
    return Term((), np.array(values, float))


def linear(sd, intercept=0.0, **slopes):
    terms = [Term((i,), np.array(w, float)[..., None]) for i, w in enumerate(slopes.values())]
    return Linear(tuple(slopes), (constant(intercept), *terms), sd)


def curved(noise, **curves):
    terms = [Curve(i, KNOTS, f(KNOTS)[:, None], np.zeros(1)) for i, f in enumerate(curves.values())]
    return Flexible(tuple(curves), (constant(0), *terms), LINE, LINE, (constant(0),), (0, 1), noise)


def model_of(families, **levels):
    columns = [
        Column(name, "categorical" if name in levels else "continuous", levels.get(name, ()))
        for name in families
    ]
    return distmb.Model.from_families(columns, families)


def every_family():
    """kind -> x -> bowl -> grade <- visits <- x, and visits -> cost -> flag."""
    skewed = np.exp(-abs(np.arange(64) - 28) / np.where(np.arange(64) < 28, 2, 5))
    classes = Graded(("x",), (constant(0), Term((0,), np.array([1.2]))), np.array([0, 1, 2.5]))
    ends = np.array([[0, 1, 2, 3], [0, 1, 2, 4.5], [0, 1, 2, 9]])
    slopes = constant(0), Term((0,), np.array([0.8])), Term((1,), np.array([-0.5]))
    families = {
        "kind": Tabular((), np.array([0.7, 0.3])),
        "x": linear(0.9, kind=[-0.4, 0.8]),
        "bowl": curved(Shaped(0, 1.2, skewed / skewed.sum(), -40, 40), x=np.square),
        "visits": Binned(classes, *ends, Support(whole=True, non_negative=True)),
        "grade": Graded(("bowl", "visits"), slopes, np.array([-0.5, 1.0])),
        "cost": curved(Gaussian(0.5), visits=np.tanh),
        "flag": Logistic(("cost",), (constant(0, -0.5), Term((0,), np.array([0, 1.5])))),
    }
    return model_of(families, kind=("a", "b"), grade=(1, 2, 3), flag=(False, True))
