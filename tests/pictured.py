"""Results made by hand, for the tests of figures and of the page."""

import random

import numpy as np
import pandas as pd

from distmb.data.table import Column
from distmb.model.network import Model, Network
from distmb.model.stats import Stats
from distmb.parameters.families import Flexible, Linear
from distmb.parameters.noise import Gaussian
from distmb.parameters.terms import Curve, Term

MINUS = "\N{MINUS SIGN}"
AWKWARD = {
    name: name
    for name in [
        "</script>",
        "<!--<script>",
        "<img src=x onerror=alert(1)>",
        "<b>",
        "=1+1",
        "$x$",
        "$data",
        "say \"hi\" 'there'",
        "a&amp;b",
        "\\N\\",
        "très bon",
        "日本語",
        "Привет",
        "__proto__",
    ]
} | {"bell\x07\x00": "bell\\x07\\x00", "two\nlines": "two\\nlines", "\u202eflip": "\\u202eflip"}


def network(arcs, lone=(), **fields):
    names = sorted({name for arc in arcs for name in arc} | set(lone))
    built = Network.from_arcs([Column(name, "categorical", (0, 1)) for name in names], arcs)
    built.edges = built.edges.assign(**fields)
    return built


def random_network(size):
    draw = random.Random(1)
    arcs = sorted({(f"v{draw.randrange(i)}", f"v{i}") for i in range(1, size) for _ in range(2)})
    return network(arcs, strength=[draw.uniform(1, 100) for _ in arcs])


LAWN = network(
    [("cloudy", "rain"), ("rain", "wet"), ("sprinkler", "wet"), ("wet", "slippery")],
    ["lone"],
    directed=[False, True, True, True],
    strength=[5, 40, 20, np.inf],
)
STAR_OF_AWKWARD = network([("hub", name) for name in AWKWARD])

# A pair at two lags, a column on itself at two, and loops of two and of three columns.
SERIES = network(
    [
        *[("load", "cpu")] * 2,
        *[("cpu", "cpu")] * 2,
        ("cpu", "delay"),
        ("delay", "cpu"),
        ("delay", "load"),
        ("cache", "delay"),
    ],
    lag=[0, 1, 1, 2, 0, 3, 2, 0],
    strength=[250.0, 28.0, 112.0, 7.0, 175.0, 300.0, 63.0, 90.0],
    effect=[0.6, 0.2, 0.4, -0.1, 0.5, 0.1, -0.3, -0.4],
    rows=900,
)


def resampled(size=9, seed=0):
    """A dense network with every column that `edges` can have but the lag."""
    rng, edges = np.random.default_rng(seed), random_network(size).edges
    arcs = list(zip(edges["source"], edges["target"], strict=True))
    return network(
        arcs,
        directed=rng.random(len(arcs)) < 0.7,
        strength=rng.normal(200, 200, len(arcs)),
        effect=np.where(rng.random(len(arcs)) < 0.8, rng.normal(0, 0.3, len(arcs)), np.nan),
        rows=rng.integers(500, 5000, len(arcs)),
        confidence=rng.integers(15, 30, len(arcs)) / 29,
        direction_confidence=rng.integers(15, 30, len(arcs)) / 29,
    )


def u_shaped(lag=0):
    """Demand is 100, plus 5 for each degree that the heat is off 20, plus the hours."""
    heat = f"heat (t-{lag})" if lag else "heat"
    knots = np.array([-20.0, 20.0, 60.0])
    curve = Curve(0, knots, 5 * abs(knots - 20)[:, None], np.zeros(1))
    terms = Term((), np.array([100.0])), curve, Term((1,), np.ones(1))
    line, no_spread = np.array([0.0, 1.0]), (Term((), np.zeros(1)),)
    weather = Linear((), (Term((), np.array([20.0])),), 5.0)
    families = {
        "heat": weather,
        heat: weather,
        "hours": Linear((), (Term((), np.array([8.0])),), 1.0),
        "demand": Flexible((heat, "hours"), terms, line, line, no_spread, (0, 1), Gaussian(1.0)),
    }
    edges = pd.DataFrame({"source": ["heat", "hours"], "target": "demand", "lag": [lag, 0]})
    edges = edges.assign(directed=True, strength=50.0, untested=False, effect=[np.nan, 0.1])
    columns = [Column(name, "continuous") for name in ("heat", "hours", "demand")]
    graph = Network(columns, edges, Stats(), {})
    model = Model(graph, {"heat": weather})
    model.families = families  # A lagged parent is a family, but no column.
    return model


def without_libraries(folder, monkeypatch):
    """Child processes then fail to import pygraphviz as they do on a system without GLib."""
    failure = "libglib-2.0.so.0: cannot open shared object file: No such file or directory"
    (folder / "pygraphviz.py").write_text(f"raise ImportError({failure!r})")
    monkeypatch.setenv("PYTHONPATH", str(folder))
