"""Known graphs to test searches against: random DAGs, the traps, and what is true of them."""

import zlib
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
from hypothesis import strategies as st

import distmb


def graph(arcs):
    """A DAG from text such as "AB BC", for A -> B -> C."""
    return nx.DiGraph(tuple(arc) for arc in arcs.split())


# In each, the target is T.
TRAPS = {
    "a descendant that one side keeps": graph("TQ PQ PR RS QS"),
    "an ancestor that passes for a spouse": graph("PQ QT TR PS SR"),
    "a spouse that is a descendant": graph("TQ PQ PY QY TC YC"),
    "admitted and pruned for ever": graph("TA ZA ZB XB"),
    "one spouse": graph("TC SC"),
    "a level without removals": graph("AB BT"),
    "a false member of STMB": graph("CG FG TG FA DA DE TE"),
    "three spouses of one child": graph("TC XC YC ZC"),
    "a separator of four": graph("TA TB TC TD AZ BZ CZ DZ"),
}


def random_dag(rng, size, density):
    """The order of the names says nothing about that of the arcs."""
    names = [f"v{i}" for i in rng.permutation(size)]
    dag = nx.DiGraph(arc for arc in combinations(names, 2) if rng.random() < density)
    dag.add_nodes_from(names)
    return dag


_generators = st.integers(0, 2**32).map(np.random.default_rng)


def dags(largest=8):
    return st.builds(
        random_dag, _generators, st.integers(4, largest), st.sampled_from([0.25, 0.4, 0.55])
    )


def true_knowledge(rng, dag):
    """Some of each kind of statement, all true of the DAG."""
    required, one_way, apart, tiered = rng.choice([0, 0.25, 0.6], 4)
    order = list(nx.lexicographical_topological_sort(dag))
    strangers = [(a, b) for a, b in combinations(order, 2) if not dag.has_edge(a, b)]
    forbidden = [arc for pair in strangers if rng.random() < apart for arc in (pair, pair[::-1])]
    absent = [arc for arc in permutations(order, 2) if not dag.has_edge(*arc)]
    return distmb.Knowledge(
        required=[arc for arc in dag.edges if rng.random() < required],
        forbidden=forbidden + [arc for arc in absent if rng.random() < one_way],
        tiers=[[v for v in tier if rng.random() < tiered] for tier in np.array_split(order, 3)],
    )


@st.composite
def dags_with_knowledge(draw, largest=7):
    dag = draw(dags(largest))
    return dag, true_knowledge(draw(_generators), dag)


class UnevenOracle(distmb.Oracle):
    """Gives each dependence an arbitrary strength, so that no search is right by its ties."""

    def log_p(self, x, y, given):
        if not super().log_p(x, y, given):
            return 0.0
        return -20.0 - zlib.crc32(repr((sorted([x, y]), sorted(given))).encode()) % 500


def true_neighbours(dag, v):
    return {*dag.pred[v], *dag.succ[v]}


def true_blanket(dag, v):
    return true_neighbours(dag, v).union(*(dag.pred[child] for child in dag.succ[v])) - {v}


def v_structures(dag):
    return {
        (frozenset([a, b]), child)
        for child in dag
        for a, b in combinations(dag.pred[child], 2)
        if b not in true_neighbours(dag, a)
    }


def obeys(arcs, knowledge):
    arcs = set(arcs)
    tier = {name: rank for rank, names in enumerate(knowledge.tiers) for name in names}
    in_order = all(tier[a] <= tier[b] for a, b in arcs if a in tier and b in tier)
    return in_order and arcs >= set(knowledge.required) and arcs.isdisjoint(knowledge.forbidden)


def true_cpdag(dag, knowledge=None):
    """The arcs of all equivalent DAGs that obey the knowledge.

    Reversing covered arcs, one at a time, reaches every equivalent DAG (Chickering 1995).
    """
    found = [frozenset(dag.edges)]
    seen = set(found)
    for arcs in found:
        for a, b in arcs:
            if {x for x, y in arcs if y == b} == {x for x, y in arcs if y == a} | {a}:
                other = arcs - {(a, b)} | {(b, a)}
                if other not in seen:
                    seen.add(other)
                    found.append(other)
    return set().union(*(arcs for arcs in found if not knowledge or obeys(arcs, knowledge)))


def sample(dag, rows, seed=0, kind="categorical"):
    """Rows in which every arc matters clearly. "mixed" makes every other column continuous."""
    rng, values, shown = np.random.default_rng(seed), {}, {}
    for i, v in enumerate(nx.lexicographical_topological_sort(dag)):
        x = rng.normal(size=rows) + sum(0.9 * values[u] for u in sorted(dag.pred[v]))
        values[v] = shown[v] = x / x.std()
        if kind == "categorical" or (kind == "mixed" and i % 2):
            values[v], shown[v] = np.sign(x), np.where(x > 0, "high", "low")
    return pd.DataFrame(shown)
