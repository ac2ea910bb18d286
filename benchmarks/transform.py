"""Errors of the default learner when continuous columns are ranked never, always or if wild.

    python benchmarks/transform.py

Needs the reference networks and real tables in ../shared. A figure is the structural Hamming
distance between equivalence classes, summed over the seeds, at 2,000 rows.
"""

from unittest.mock import patch

import networkx as nx
import numpy as np
import pandas as pd
from harness import SHARED, yardstick

import distmb
from distmb.data import grid
from distmb.graph.distance import compare

ROWS = 2000
SEEDS = (1, 2)
RULES = {
    "never": lambda codes: np.zeros(len(codes), bool),
    "always": lambda codes: np.ones(len(codes), bool),
    "if wild": grid.is_wild,
}
DISTORTIONS = {
    "as drawn": lambda x, rng: x,
    "exp": lambda x, rng: np.exp(x),
    "mild exp": lambda x, rng: np.exp(x / 4),
    "cube": lambda x, rng: x**3,
    "1% outliers": lambda x, rng: x.mask(rng.random(x.shape) < 0.01, 10 * x),
}


def samples(name, distort):
    for seed in SEEDS:
        frame, truth = yardstick.draw(yardstick.load(name), ROWS, seed)
        distorted = distort(frame.select_dtypes("number"), np.random.default_rng(seed))
        yield frame.assign(**distorted), set(truth.edges)


def skewed_noise(name):
    """Linear relations with exponential noise: the case that ranks can only harm."""
    truth = yardstick.load(name)
    for seed in SEEDS:
        rng, values = np.random.default_rng(seed), {}
        for node in nx.lexicographical_topological_sort(truth):
            signal = sum(arc["weight"] * values[p] for p, arc in truth.pred[node].items())
            values[node] = signal + rng.exponential(truth.nodes[node]["sd"], ROWS)
        yield pd.DataFrame(values), set(truth.edges)


def cases():
    for name in "gauss200", "mixed100", "ecoli70":
        for label, distort in DISTORTIONS.items():
            yield f"{name}, {label}", list(samples(name, distort))
    for name in "gauss200", "ecoli70":
        yield f"{name}, skewed noise", list(skewed_noise(name))
    real = SHARED / "data" / "real"
    truth = pd.read_csv(real / "sachs-consensus-edges.csv").itertuples(index=False, name=None)
    yield "sachs-continuous", [(real / "sachs-continuous.tsv.gz", set(truth))]


def errors(data, truth, rule):
    with patch.object(grid, "is_wild", rule):
        return compare(set(distmb.learn(data, threads=1).cpdag.edges), truth)["shd"]


if __name__ == "__main__":
    print("| Table |", " | ".join(RULES), "|")
    for label, draws in cases():
        totals = (sum(errors(*draw, rule) for draw in draws) for rule in RULES.values())
        print(f"| {label} |", " | ".join(map(str, totals)), "|", flush=True)
