"""Small tables that commonly break structure learners, from the table to the graph."""

import numpy as np
import pandas as pd
import pytest

import distmb
from distmb.data.encode import encode
from distmb.data.messages import DataWarning
from distmb.stats.statistics import TableStatistics

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")
ROWS = 1000


@pytest.fixture(params=["hybrid", "ibn-mb", "pc-stable"])
def learn(request):
    return lambda data, **options: distmb.learn(data, algorithm=request.param, threads=1, **options)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def real(shared):
    return shared / "data" / "real"


def pairs(network):
    return set(map(frozenset, zip(network.edges.source, network.edges.target, strict=True)))


def arcs(network):
    return set(network.cpdag.edges)


def chain(rng):
    return pd.DataFrame(rng.normal(size=(ROWS, 3)).cumsum(axis=1), columns=list("ABC"))


def test_a_constant_column_is_an_isolated_node(learn, real):
    frame = pd.read_csv(real / "mushroom.csv.gz").iloc[::8, 10:]
    with pytest.warns(DataWarning, match="veil-type"):
        network = learn(frame)
    assert network.dag.degree["veil-type"] == 0
    assert arcs(network) == arcs(learn(frame.drop(columns="veil-type")))


@pytest.mark.parametrize(
    ("file", "id_column"),
    [
        ("splice.csv.gz", "Instance_name"),
        ("myocardial-infarction.tsv.gz", "C1"),
        ("ames-housing.csv.gz", "PID"),
    ],
)
def test_ids_are_set_aside_and_incomplete_rows_are_used(real, file, id_column):
    network = distmb.learn(real / file, algorithm="ibn-mb", threads=1)
    assert network.dag.degree[id_column] == 0
    assert len(network.edges) > 30
    assert network.stats.rows >= 1700


def test_far_more_columns_than_rows(real):
    frame = pd.read_csv(real / "riboflavin.csv.gz", usecols=range(500))
    network = distmb.learn(frame, algorithm="ibn-mb", threads=1)
    assert len(network.dag) == 500
    assert len(network.edges) > 100
    assert np.isfinite(network.edges.strength).all()


def test_a_child_of_two_copies_stays_joined_to_one(learn, rng):
    x = rng.normal(size=ROWS)
    with pytest.warns(DataWarning, match="W.*X|X.*W"):
        network = learn(pd.DataFrame({"X": x, "W": 0.5 * x, "T": x + rng.normal(size=ROWS)}))
    assert pairs(network) & {frozenset("TX"), frozenset("TW")}


def test_units_do_not_change_the_graph(learn, rng):
    frame = chain(rng)
    scaled = learn(frame.assign(B=frame.B * 1e-9))
    assert pairs(scaled) == {frozenset("AB"), frozenset("BC")}
    assert arcs(scaled) == arcs(learn(frame))


@pytest.mark.parametrize("discrete", [False, True])
def test_given_its_copy_a_column_is_independent_of_all(rng, discrete):
    frame = chain(rng) > 0 if discrete else chain(rng)
    statistics = TableStatistics(encode(frame.assign(C=0.5 * frame.A)).table)
    assert statistics.tests([[0]], [1], [[2]]).log_p == pytest.approx([0], abs=1e-6)


def test_a_forbidden_pair_makes_no_collider(learn, rng):
    network = learn(chain(rng), knowledge=distmb.Knowledge(forbidden=[("A", "C"), ("C", "A")]))
    assert arcs(network) == {("A", "B"), ("B", "A"), ("B", "C"), ("C", "B")}


def test_a_required_arc_needs_no_evidence(learn, rng):
    frame = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["A", "B"])
    assert arcs(learn(frame, knowledge=distmb.Knowledge(required=[("A", "B")]))) == {("A", "B")}


def test_library_size_weaves_no_web(learn, rng):
    rates = rng.lognormal(0, 0.7, (ROWS, 1)) * rng.lognormal(-1.8, 0.7, 200)
    assert len(learn(rng.poisson(rates)).edges) <= 10
