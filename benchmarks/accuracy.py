"""Errors against known networks: the structural Hamming distance between equivalence classes."""

import networkx as nx
import numpy as np
import pandas as pd
import peers
from harness import REAL, draw, judge, main, show, yardstick

import distmb
from distmb.model.network import Network

SMALL = ["child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes"]
HARD = ["barley", "pathfinder", "diabetes"]
LARGE = ["pigs", "link", "munin", "rand1000"]
GAUSSIAN = ["ecoli70", "magic-niab", "magic-irri", "arth150", "gauss200"]


def errors(name, rows=5000, seed=1, **options):
    frame, truth = draw(name, rows, seed)
    return judge(distmb.learn(frame, **options), truth)["shd"]


def discrete():
    rows = [
        {"network": name}
        | {f"seed {seed}": errors(name, seed=seed) for seed in (1, 11, 12)}
        | {algorithm: errors(name, algorithm=algorithm) for algorithm in ("ibn-mb", "pc-stable")}
        for name in SMALL
    ]
    show("5,000 rows", rows)
    hard = [{"network": n} | {f"seed {s}": errors(n, seed=s) for s in (1, 11, 12)} for n in HARD]
    show("Many levels, or a hub", hard)
    cases = [(name, 5000) for name in LARGE]
    cases += [("alarm", 10**6), ("andes", 10**5), ("gauss1000", 1000), ("mixed100", 2000)]
    show("Larger", [{"network": n, "rows": r, "errors": errors(n, r)} for n, r in cases])


def unseen():
    """A seed and networks that no setting was chosen on, beside the peers that install."""
    rows = []
    for name in [*SMALL, "rand100-21", "rand150-22"]:
        frame, truth = draw(name, seed=11)
        found = {
            "tabu": peers.bnlearn(frame, "tabu(d)"),
            "tabu, BDeu": peers.bnlearn(frame, 'tabu(d, score = "bde")'),
            "h2pc": peers.bnlearn(frame, "h2pc(d)"),
            "MIIC": peers.pyagrum(frame),
        }
        theirs = {peer: yardstick.distance(arcs, truth)["shd"] for peer, (arcs, _) in found.items()}
        rows.append({"network": name, "distmb": errors(name, seed=11), **theirs})
    show("Seed 11", rows)


def gaussian():
    rows = []
    for seed in 1, 11:
        for name in GAUSSIAN:
            frame, truth = draw(name, 1000, seed)
            flop = yardstick.distance(peers.flop(frame, restarts=20)[0], truth)["shd"]
            ours = errors(name, 1000, seed)
            rows.append({"network": name, "seed": seed, "distmb": ours, "FLOP, 20 restarts": flop})
    show("Gaussian, 1,000 rows", rows)


def noise():
    rng, shape = np.random.default_rng(5), (2000, 500)
    tables = {
        "categorical": pd.DataFrame(rng.integers(0, 3, shape)),
        "ordinal": pd.DataFrame(rng.integers(1, 8, shape)),
        "continuous": pd.DataFrame(rng.normal(size=shape)),
    }
    tables["mixed"] = tables["continuous"].iloc[:, :250].join(tables["categorical"].iloc[:, 250:])
    show(
        "Edges among 500 independent columns",
        [{k: len(distmb.learn(t).edges) for k, t in tables.items()}],
    )


def blanks():
    rows = []
    for seed in 1, 11, 12:
        frame, truth = draw("alarm", seed=seed)
        chance = np.random.default_rng(seed).random(frame.shape)
        nets = {f"{s:.0%}": distmb.learn(frame.mask(chance < s)) for s in (0, 0.1, 0.3)}
        rows.append({"seed": seed} | {s: judge(net, truth)["f1"] for s, net in nets.items()})
    show("Skeleton F1 on alarm, by the share of cells blanked", rows)


def blankets():
    rows = []
    for name in SMALL[1:]:
        frame, truth = draw(name)
        moral = nx.moral_graph(truth)
        scores = []
        for target, blanket in distmb.blanket(frame, None).items():
            found, true = set(blanket.members), set(moral[target])
            scores.append(2 * len(found & true) / (len(found) + len(true)) if found | true else 1)
        rows.append({"network": name, "F1": np.mean(scores)})
    show(
        "Blankets of all targets", [*rows, {"network": "mean", "F1": pd.DataFrame(rows).F1.mean()}]
    )


def confidence():
    rows = []
    for name in "alarm", "hepar2":
        frame, truth = draw(name)
        sure = distmb.learn(frame, bootstrap=100).edges.query("confidence >= 0.9")
        true = [truth.to_undirected().has_edge(*arc) for arc in sure[["source", "target"]].values]
        rows.append({"network": name, "edges": len(true), "true": np.mean(true)})
    show("Edges with a confidence of 0.9 or more, of 100 replicates", rows)


def add_one_likelihood(train, test, arcs):
    """The mean log-likelihood of the test rows under tables with add-one smoothing."""
    total = 0.0
    for child in train:
        parents = [a for a, b in arcs if b == child]
        cells, lines = (_counts(train, test, columns) for columns in ([*parents, child], parents))
        levels = pd.concat([train[child], test[child]]).nunique()
        total += np.log((cells + 1) / (lines + levels)).mean()
    return total


def _counts(train, test, columns):
    if not columns:
        return len(train)
    seen = train.value_counts(columns).rename("rows seen").reset_index()
    return test[columns].merge(seen, how="left")["rows seen"].fillna(0).to_numpy()


def real():
    rows = []
    for file in "mushroom.csv.gz", "kr-vs-kp.csv.gz", "splice.csv.gz", "college-plans.tsv":
        frame = pd.read_csv(REAL / file, sep="\t" if "tsv" in file else ",", dtype=str)
        frame = frame.loc[:, frame.nunique().between(2, 100)].replace("?", "unknown")
        frame = frame.sample(frac=1, random_state=0)
        train, test = frame[len(frame) // 5 :], frame[: len(frame) // 5]
        net = distmb.learn(train, types="categorical")
        row = {"table": file}
        for name, arcs in {
            "distmb": net.dag.edges,
            "tabu": peers.bnlearn(train, "tabu(d)")[0],
        }.items():
            smoothed = Network.from_arcs(net.columns, list(arcs)).fit(train)
            row[f"{name}, add-one"] = add_one_likelihood(train, test, list(arcs))
            row[f"{name}, net.fit"] = np.mean(smoothed.log_likelihood(test))
        rows.append(row)
    show("Held-out log-likelihood a row, on a fifth of the rows", rows)

    truth = nx.DiGraph(pd.read_csv(REAL / "sachs-consensus-edges.csv").values.tolist())
    measured = pd.read_csv(REAL / "sachs-continuous.tsv.gz", sep="\t")
    binned = pd.read_csv(REAL / "sachs-interventional.tsv", sep="\t").drop(columns="INT")
    binned = binned.rename(columns=str.lower).rename(columns={"plcg": "plc"})
    rows = []
    for name, frame in {"continuous": measured, "in three levels": binned}.items():
        for algorithm in "hybrid", "ibn-mb":
            result = judge(distmb.learn(frame, algorithm=algorithm), truth)
            rows.append({"table": name, "learner": algorithm, **result})
        result = yardstick.distance(peers.bnlearn(frame, "tabu(d)")[0], truth)
        rows.append({"table": name, "learner": "tabu", **result})
    show("Sachs, against its consensus graph", rows)


if __name__ == "__main__":
    main(__doc__, discrete, unseen, gaussian, noise, blanks, blankets, confidence, real)
