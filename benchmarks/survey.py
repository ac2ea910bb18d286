"""Repeat the comparisons that the survey by Fu and Minn and the IBN-MB paper report.

    python benchmarks/survey.py [accuracy|rows|density|networks|classifier]...

Alpha is 0.05 and there is no budget, as in the papers, unless a row says otherwise. Each target is
searched alone; figures are means over the targets and three samples. Times are CPU time, after
encoding. Needs the networks in ../shared.
"""

import math
import sys
import warnings
from functools import partial
from itertools import combinations
from time import process_time

import numpy as np
import pandas as pd
from harness import yardstick
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import distmb
from distmb.data.encode import encode
from distmb.data.messages import DataWarning
from distmb.learners.blankets import mmpc
from distmb.learners.blankets.search import find_blankets
from distmb.learners.catalog import BLANKETS
from distmb.local.questions import padded
from distmb.local.separators import Search
from distmb.model.example import qoe_model

SEEDS = (1, 2, 3)
PAPERS = {"alpha": 0.05, "budget": math.inf}
BY_ROWS = ("iamb", "inter-iamb", "iamb-npc", "inter-iamb-npc", "pcmb", "ipc-mb", "dos", "mbor")
NEIGHBOURS_ONLY = ("mmpc", "hiton-pc", "si-hiton-pc", "hpc")
VARIANTS = [
    ("koller-sahami", {"n_keep": 4}),
    ("iamb", {"alpha": 0.01}),
    ("mmmb", {"symmetry": False}),
    ("dmb", {"refine": False}),
    ("rpdmb", {"refine": False}),
    ("rpdmb", {"score": "mit"}),
]


def published_get_pcd(statistics, target, candidates, log_p, limits, required):
    """GetPCD as Peña et al. give it: each step tests every subset, and keeps the weakest test."""
    log_p, separators = log_p.copy(), [()] * len(candidates)

    def survivors(suspects, pool):
        for i in suspects:
            others = [candidates[j] for j in pool if j != i]
            sets = [z for size in range(len(others) + 1) for z in combinations(others, size)]
            xs = np.full((len(sets), 1), candidates[i])
            values = statistics.tests(xs, [target] * len(sets), padded(sets)).log_p
            log_p[i], separators[i] = np.nanmax(values), sets[np.nanargmax(values)]
        return [i for i in suspects if log_p[i] <= limits.log_alpha]

    waiting, admitted = list(range(len(candidates))), []
    while waiting:
        admitted.append(waiting.pop(log_p[waiting].argmin()))
        admitted = survivors(admitted, admitted)
        waiting = survivors(waiting, admitted)
    kept = np.isin(range(len(candidates)), admitted)
    return Search(kept, np.zeros_like(kept), log_p, padded(separators))


def samples(network, rows):
    for seed in SEEDS:
        frame, dag = yardstick.draw(network, rows, seed)
        yield encode(frame), dag


def measure(drawn, algorithm, **options):
    distmb.blanket(drawn[0][0], drawn[0][0].table.names[0], algorithm=algorithm, **options)
    records = []
    for dataset, dag in drawn:
        for target in dataset.table.names:
            truth = {*dag.pred[target], *dag.succ[target]}
            if algorithm not in NEIGHBOURS_ONLY:
                truth = truth.union(*map(dag.pred.get, dag.succ[target])) - {target}
            start = process_time()
            blanket = distmb.blanket(dataset, target, algorithm=algorithm, threads=1, **options)
            seconds, found = process_time() - start, set(blanket.members)
            hits = len(found & truth)
            records.append(
                {
                    "precision": hits / len(found) if found else 1,
                    "recall": hits / len(truth) if truth else 1,
                    "F1": 2 * hits / (len(found) + len(truth)) if found or truth else 1,
                    "exact": found == truth,
                    "false": len(found - truth),
                    "tests": blanket.stats.tests + blanket.stats.scores,
                    "ms": 1000 * seconds,
                }
            )
    return pd.DataFrame(records).mean().to_dict()


def accuracy():
    """The survey's algorithms on alarm, at 5,000 rows."""
    drawn = list(samples(yardstick.load("alarm"), 5000))
    plain = [(name, {}) for name in BLANKETS if name not in ("hybrid", "koller-sahami")]
    for algorithm, own in plain + VARIANTS:
        row = {"algorithm": " ".join([algorithm, *(f"{k}={v}" for k, v in own.items())])}
        row |= measure(drawn, algorithm, **PAPERS | own)
        yield row | {"F1, defaults": measure(drawn, algorithm, **own)["F1"]}


def rows():
    """Accuracy, tests and time against rows, on alarm."""
    for count in 250, 1000, 5000, 20_000:
        drawn = list(samples(yardstick.load("alarm"), count))
        for algorithm in BY_ROWS:
            yield {"rows": count, "algorithm": algorithm, **measure(drawn, algorithm, **PAPERS)}


def density():
    """IAMB and IPC-MB on random networks of 40 variables, at 5,000 rows."""
    for degree in 0.5, 1, 2, 3:
        network = yardstick.random_net(40, seed=1, degree=degree)
        drawn = list(samples(network, 5000))
        for algorithm in "iamb", "ipc-mb":
            row = {"arcs": len(network.dag.edges), "algorithm": algorithm}
            yield row | measure(drawn, algorithm, **PAPERS)


def networks():
    """The tests for a whole network, at 5,000 rows."""
    tables = {"qoe": [encode(qoe_model().sample(5000, seed=seed)) for seed in SEEDS]}
    for name in "alarm", "insurance", "hepar2":
        tables[name] = [dataset for dataset, _ in samples(yardstick.load(name), 5000)]
    for name, datasets in tables.items():
        yield {"network": name} | {
            algorithm: np.mean(
                [distmb.learn(d, algorithm=algorithm, **PAPERS).stats.tests for d in datasets]
            )
            for algorithm in ("ibn-mb", "pc-stable", "ipc-mb")
        }


def classifier():
    """Accuracy on the synthetic QoE table. CART with entropy only approximates C4.5."""
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5, random_state=1)
    models = {
        "ibn-mb": distmb.BayesianNetworkClassifier(algorithm="ibn-mb", alpha=0.05),
        "CART": make_pipeline(OneHotEncoder(handle_unknown="ignore"), tree),
    }
    for count, folds in (300, 10), (1000, 10), (3000, 10), (1000, 5), (1000, 3):
        tables = [qoe_model().sample(count, seed=seed) for seed in SEEDS]
        row = {"rows": count, "folds": folds}
        for name, model in models.items():
            results = [_cross_validate(model, table, folds) for table in tables]
            row |= {f"{name}, {k}": v for k, v in pd.concat(results).mean().items()}
        yield row


def _cross_validate(model, table, folds):
    scoring, cv = {"accuracy": "accuracy", "F": "f1_macro"}, KFold(folds)
    result = cross_validate(model, table.drop(columns="QoE"), table["QoE"], cv=cv, scoring=scoring)
    return pd.DataFrame({name: result[f"test_{name}"] for name in scoring})


def main():
    warnings.simplefilter("ignore", DataWarning)
    published = partial(mmpc.pcmb, search=published_get_pcd)
    BLANKETS["pcmb as published"] = partial(find_blankets, published)
    parts = {part.__name__: part for part in (accuracy, rows, density, networks, classifier)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            table = pd.DataFrame(parts[name]()).round(3)
            print(
                parts[name].__doc__, table.to_string(index=False), sep="\n", end="\n\n", flush=True
            )


if __name__ == "__main__":
    main()
