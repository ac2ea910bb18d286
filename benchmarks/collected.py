"""Rows as they were collected: drift, groups, series, experiments, weights and genes."""

import resource
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import peers
import scipy.sparse
from harness import REAL, draw, judge_arcs, main, mechanisms, show, timed, yardstick

import distmb

SERIES = ["finance_20_1_3", "netsim_3", "it_web_1", "it_antivirus_1", "it_mom_1", "dream4_100_ts_1"]


def unasked():
    rows = []
    for name, options in ("sticky40", {}), ("grouped40", {}), ("grouped40", {"groups": "group"}):
        row = {"table": name, "option": "".join(options)}
        for seed in 1, 11, 12, 13, 14:
            frame, truth = draw(name, 2000, seed)
            row[f"seed {seed}"] = judge_arcs(distmb.learn(frame, **options), truth)["errors"]
        rows.append(row)
    show("Errors at 2,000 rows", rows)


def lags():
    rows = []
    for name, seed in ("lagged40", 1), ("lagged40", 11), ("lagged40-7", 12):
        frame, truth = draw(name, 2000, seed)
        net, ours = timed(partial(distmb.learn, frame, time=True, lags=3, threads=1))
        arcs, theirs = peers.pcmci_plus(frame, lags=3)
        found = [
            edge for edge in net.edges.itertuples() if truth.has_edge(edge.source, edge.target)
        ]
        right = np.mean(
            [edge.lag in truth.edges[edge.source, edge.target]["lags"] for edge in found]
        )
        row = {
            "table": name,
            "seed": seed,
            "errors": judge_arcs(net, truth)["errors"],
            "lags right": right,
        }
        row |= {"PCMCI+": mechanisms.arc_errors(arcs, truth)["errors"]}
        rows.append(row | {"seconds": ours, "theirs": theirs, "ratio": theirs / ours})
    show("Three lags", rows)


def public_series():
    rows = []
    for name in SERIES:
        frame, truth = mechanisms.field(name)
        groups = "series" if "series" in frame else None
        net = distmb.learn(frame, time=True, lags=3, groups=groups)
        rows.append({"table": name, **judge_arcs(net, truth)})
    show("Public series", [*rows, {"table": "mean", "arc_f1": pd.DataFrame(rows).arc_f1.mean()}])


def mbde(call):
    """R code that runs `call` with the table `x` and the rows `exp` where each column was set."""
    rows = "exp <- sapply(names(x), function(v) which(d$intervened == v), simplify = FALSE)"
    return f'{{x <- d[names(d) != "intervened"]; {rows}; exp <- Filter(length, exp); {call}}}'


def experiments():
    rows = []
    for seed in 1, 11:
        for name in "insurance", "alarm", "hepar2", "ecoli70", "gauss50":
            frame, truth = mechanisms.experiments(yardstick.load(name), 5000, seed)
            net, seconds = timed(
                partial(distmb.learn, frame, interventions="intervened", threads=1)
            )
            untold = distmb.learn(frame.drop(columns="intervened"))
            row = {
                "network": name,
                "seed": seed,
                "errors": judge_arcs(net, truth)["errors"],
                "seconds": seconds,
            }
            row["column ignored"] = judge_arcs(untold, truth)["errors"]
            if frame.dtypes.iloc[0].kind != "f":
                arcs, row["its seconds"] = peers.bnlearn(
                    frame.replace("", "none"), mbde('tabu(x, score = "mbde", exp = exp)')
                )
                row["mbde"] = mechanisms.arc_errors(arcs, truth)["errors"]
            rows.append(row)
    show("Experiments, 5,000 rows", rows)


def sachs():
    truth = nx.DiGraph(pd.read_csv(REAL / "sachs-consensus-edges.csv").values.tolist())
    frame = pd.read_csv(REAL / "sachs-interventional.tsv", sep="\t")
    frame = frame.rename(columns=str.lower).rename(columns={"plcg": "plc"})
    frame["intervened"] = [frame.columns[i - 1] if i else "" for i in frame.pop("int")]
    averaged = """
        set.seed(1)
        starts <- random.graph(names(x), num = 100, method = "melancon", burn.in = 1e5, every = 100)
        nets <- lapply(starts, function(g)
            tabu(x, score = "mbde", exp = exp, iss = 1, start = g, tabu = 50))
        averaged.network(custom.strength(nets, names(x), cpdag = FALSE))"""
    arcs, _ = peers.bnlearn(frame.replace("", "none"), mbde(averaged))
    ours = judge_arcs(distmb.learn(frame, interventions="intervened"), truth)
    show(
        "Sachs",
        [
            {"learner": "distmb", **ours},
            {"learner": "averaged mbde", **mechanisms.arc_errors(arcs, truth)},
        ],
    )


def weights():
    frame = pd.read_csv(REAL / "nhanes.csv.gz", low_memory=False).query("Age >= 20")
    frame = frame.drop(columns=["ID", "WTINT2YR", "SDMVPSU", "SDMVSTRA"])
    drawn = distmb.learn(frame, weights="WTMEC2YR").fit(frame).sample(500_000, seed=0)
    seen = frame.dropna(subset="Diabetes")
    row = {"model": (drawn.Diabetes == "Yes").mean(), "unweighted": (seen.Diabetes == "Yes").mean()}
    show(
        "Adults with diabetes",
        [row | {"weighted": np.average(seen.Diabetes == "Yes", weights=seen.WTMEC2YR)}],
    )


def regulators():
    rows = []
    for name in "sergio_ds4", "dream4_100_mf_1":
        frame, truth = mechanisms.field(name)
        sources = [gene for gene in frame if gene in truth and truth.out_degree(gene)]
        knowledge = distmb.Knowledge(parents_from=sources)
        net, ours = timed(partial(distmb.learn, frame, knowledge=knowledge, threads=1))
        importances, theirs = peers.boosted_trees(frame, sources, frame)
        top = sorted(importances, key=importances.get)[-len(net.edges) :]
        row = {
            "table": name,
            "arcs": len(top),
            "true": sum(truth.has_edge(*arc) for arc in net.dag.edges),
        }
        row["trees"] = sum(truth.has_edge(*arc) for arc in top)
        rows.append(row | {"seconds": ours, "theirs": theirs, "ratio": theirs / ours})
    show("With the true regulators", rows)


def many_genes(genes=20_000, sources=1500, cells=20_000):
    """Counts with a library size, in which each other gene follows two of the regulators."""
    rng = np.random.default_rng(0)
    activity, depth = (
        rng.normal(size=(sources, cells)).astype(np.float32),
        rng.normal(0, 0.5, cells),
    )
    columns, arcs = (
        [
            scipy.sparse.csr_array(rng.poisson(np.exp(row + depth)).astype(np.int16)[None])
            for row in activity
        ],
        set(),
    )
    for gene in range(sources, genes):
        pair = rng.choice(sources, 2, replace=False)
        rate = np.exp(rng.normal(-3, 1) + depth + rng.choice([-0.5, 0.5], 2) @ activity[pair])
        columns.append(scipy.sparse.csr_array(rng.poisson(rate).astype(np.int16)[None]))
        arcs |= {(str(source), str(gene)) for source in pair}
    matrix = scipy.sparse.vstack(columns).T
    del columns, activity
    names = list(map(str, range(sources)))
    net, seconds = timed(
        partial(distmb.learn, matrix, knowledge=distmb.Knowledge(parents_from=names)), 0
    )
    row = {"filled": matrix.nnz / genes / cells, "seconds, two threads": seconds}
    row["GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    hits = len(arcs & set(net.dag.edges))
    sample = [*range(sources), *rng.choice(range(sources, genes), 5)]
    frame = pd.DataFrame(matrix[:, sample].toarray(), columns=list(map(str, sample)))
    row["trees, one thread, scaled from 5"] = (
        peers.boosted_trees(frame, names, frame.columns[sources:])[1] * genes / 5
    )
    show("20,000 genes", [row | {"precision": hits / len(net.edges), "recall": hits / len(arcs)}])


if __name__ == "__main__":
    main(__doc__, unasked, lags, public_series, experiments, sachs, weights, regulators, many_genes)
