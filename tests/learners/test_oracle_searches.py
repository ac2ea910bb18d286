"""Every search against d-separation."""

from itertools import combinations

import networkx as nx
import pytest
from graphs import (
    TRAPS,
    UnevenOracle,
    dags,
    dags_with_knowledge,
    graph,
    obeys,
    true_blanket,
    true_cpdag,
    true_neighbours,
    v_structures,
)
from hypothesis import Phase, given, settings

import distmb
from distmb.learners.catalog import BLANKETS, LEARNERS, NEED_THE_ROWS

NEIGHBOURS_ONLY = ["mmpc", "hiton-pc", "si-hiton-pc", "hpc"]
WITH_ROLES = ["mmmb", "hiton-mb", "pcmb", "ipc-mb", "mbor", "dos"]
EXACT = sorted(BLANKETS.keys() - NEED_THE_ROWS - {"hybrid"})
NETWORKS = sorted(LEARNERS.keys() - NEED_THE_ROWS - {"hybrid"})

few = settings(max_examples=8, phases=[Phase.generate])  # A seed does not shrink.


def find(dag, target, algorithm, **options):
    return distmb.blanket(distmb.Oracle(dag), target, algorithm=algorithm, threads=1, **options)


def check_blankets(oracle, dag, algorithm, knowledge=None):
    truth = true_neighbours if algorithm in NEIGHBOURS_ONLY else true_blanket
    blankets = distmb.blanket(oracle, algorithm=algorithm, knowledge=knowledge, threads=1)
    assert blankets.keys() == set(dag)
    for v, found in blankets.items():
        rows = list(found.table.itertuples(index=False))
        assert {row.variable for row in rows} == truth(dag, v)
        for name, role, _, via in rows:
            assert role != "parent" or dag.has_edge(name, v)
            assert role != "child" or dag.has_edge(v, name)
            assert role != "spouse" or name not in true_neighbours(dag, v)
            assert set(via) <= dag.succ[v].keys() & dag.succ[name].keys()
        if algorithm in WITH_ROLES:
            roles = {row.variable: (row.role, row.via) for row in rows}
            for pair, child in v_structures(dag):
                assert child != v or all(roles[parent][0] == "parent" for parent in pair)
                if v in pair:
                    assert roles[child][0] == "child"
                    assert child in roles[min(pair - {v})][1]


@pytest.mark.parametrize("algorithm", EXACT)
@few
@given(dags())
def test_blankets_are_exact(algorithm, dag):
    check_blankets(UnevenOracle(dag), dag, algorithm)


@pytest.mark.parametrize("algorithm", EXACT)
@few
@given(dags_with_knowledge())
def test_blankets_are_exact_with_true_knowledge(algorithm, case):
    check_blankets(UnevenOracle(case[0]), case[0], algorithm, case[1])


@pytest.mark.parametrize("algorithm", EXACT)
def test_no_trap_catches_a_blanket(algorithm):
    truth = true_neighbours if algorithm in NEIGHBOURS_ONLY else true_blanket
    for trap, dag in TRAPS.items():
        assert set(find(dag, "T", algorithm).members) == truth(dag, "T"), trap


@pytest.mark.parametrize("algorithm", NETWORKS)
@few
@given(dags(7))
def test_networks_are_exact(algorithm, dag):
    network = distmb.learn(UnevenOracle(dag), algorithm=algorithm, threads=1)
    assert set(network.cpdag.edges) == true_cpdag(dag)
    assert nx.is_directed_acyclic_graph(network.dag)
    assert v_structures(network.dag) == v_structures(dag)


@pytest.mark.parametrize("algorithm", NETWORKS)
@few
@given(dags_with_knowledge())
def test_networks_are_exact_with_true_knowledge(algorithm, case):
    dag, knowledge = case
    network = distmb.learn(UnevenOracle(dag), algorithm=algorithm, knowledge=knowledge, threads=1)
    assert set(network.cpdag.edges) == true_cpdag(dag, knowledge)
    assert obeys(network.dag.edges, knowledge)


@pytest.mark.parametrize("algorithm", ["ibn-mb", "pc-stable", "gsmb", "mmpc", "hpc"])
def test_no_trap_catches_a_network(algorithm):
    for trap, dag in TRAPS.items():
        network = distmb.learn(distmb.Oracle(dag), algorithm=algorithm, threads=1)
        assert set(network.cpdag.edges) == true_cpdag(dag), trap


@pytest.mark.parametrize("algorithm", ["ibn-mb", "pc-stable", "iamb", "mmmb"])
def test_related_parents_that_are_kept_apart_still_collide(algorithm):
    dag = graph("UA UB AC BC")
    knowledge = distmb.Knowledge(forbidden=[("A", "B"), ("B", "A")])
    network = distmb.learn(distmb.Oracle(dag), algorithm=algorithm, knowledge=knowledge)
    assert set(network.cpdag.edges) == true_cpdag(dag)


@pytest.mark.parametrize("algorithm", ["mmpc", "hiton-pc", "si-hiton-pc"])
def test_one_side_alone_keeps_a_descendant(algorithm):
    dag = TRAPS["a descendant that one side keeps"]
    assert set(find(dag, "T", algorithm, symmetry=False).members) == {"Q", "S"}


@pytest.mark.parametrize("algorithm", ["mmmb", "hiton-mb"])
def test_without_symmetry_the_blanket_is_too_large(algorithm):
    dag = TRAPS["a descendant that one side keeps"]
    assert set(find(dag, "T", algorithm, symmetry=False).members) == set("PQRS")


def test_semi_interleaved_hiton_mb_is_exact():
    for dag in TRAPS.values():
        assert set(find(dag, "T", "hiton-mb", interleaved=False).members) == true_blanket(dag, "T")


def test_fbed_needs_a_second_run_for_spouses():
    assert find(TRAPS["one spouse"], "T", "fbed", k=0).members == ["C"]


@pytest.mark.parametrize("k", [0, 1])
def test_kiamb_is_exact_at_both_ends(k):
    for seed, dag in enumerate(TRAPS.values()):
        assert set(find(dag, "T", "kiamb", k=k, seed=seed).members) == true_blanket(dag, "T")


@pytest.mark.parametrize("algorithm", ["iamb", "fast-iamb", "iamb-fdr"])
def test_a_blanket_may_be_larger_than_any_separator(algorithm):
    dag = nx.DiGraph(("T", f"c{i}") for i in range(70))
    assert len(find(dag, "T", algorithm).members) == 70


@pytest.mark.parametrize("algorithm", EXACT)
def test_knowledge_saves_tests(algorithm):
    dag = graph("AT BT CA DB EC FD")
    strangers = [
        pair for pair in combinations(dag, 2) if pair[1] not in true_neighbours(dag, pair[0])
    ]
    knowledge = distmb.Knowledge(
        required=dag.edges, forbidden=strangers + [pair[::-1] for pair in strangers]
    )
    informed = find(dag, "T", algorithm, knowledge=knowledge)
    assert informed.parents == informed.members == ["A", "B"]
    assert informed.stats.tests < find(dag, "T", algorithm).stats.tests


def test_the_default_without_a_score_is_ipc_mb():
    dag = TRAPS["a spouse that is a descendant"]
    default, named = distmb.blanket(distmb.Oracle(dag), "T"), find(dag, "T", "ipc-mb")
    assert default.table.equals(named.table)
    assert default.stats.tests == named.stats.tests


def test_targets_share_their_searches():
    dag = TRAPS["a false member of STMB"]
    alone = sum(find(dag, v, "ipc-mb").stats.tests for v in dag)
    assert find(dag, None, "ipc-mb")["T"].stats.tests < alone / 2
