"""Seconds for each feature through each interface, and for awkward shapes beside every peer."""

import math
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from distributed import Client, LocalCluster
from harness import draw, main, show, timed

import distmb

PEERS = {
    "bnlearn hc": lambda frame, limit: peers.bnlearn(frame, "hc(d)", limit),
    "bnlearn mmhc": lambda frame, limit: peers.bnlearn(frame, "mmhc(d)", limit),
    "bnlearn si.hiton.pc": lambda frame, limit: peers.bnlearn(frame, "si.hiton.pc(d)", limit),
    "FLOP": peers.flop,
    "pyAgrum": peers.pyagrum,
    "pgmpy": peers.pgmpy,
    "causal-learn": peers.causal_learn,
}
BY_TESTS = {"bnlearn si.hiton.pc", "causal-learn"}  # these stand beside ibn-mb


def noisy_copies(rng, source, count, levels):
    shape = count, len(source)
    return np.where(rng.random(shape) < 0.4, source, rng.integers(0, levels, shape))


def tables():
    rng = np.random.default_rng(31)
    yield "small", draw("rand20-31", 1000)[0]
    yield "20 columns, 1,000,000 rows", draw("rand20-32", 10**6)[0]
    yield "2,000 continuous columns, 100 rows", draw("gauss2000-31", 100)[0]
    weights = np.triu(rng.uniform(0.2, 0.6, (60, 60)) * (rng.random((60, 60)) < 0.2), 1)
    weights *= rng.choice([-1, 1], weights.shape)
    yield "dense", pd.DataFrame(rng.normal(size=(2000, 60)) @ np.linalg.inv(np.eye(60) - weights))
    hub = rng.integers(0, 3, 5000)
    yield "a hub with 300 children", pd.DataFrame(noisy_copies(rng, hub, 300, 3).T).assign(hub=hub)
    yield "one hidden factor, categorical", pd.DataFrame(noisy_copies(rng, hub, 60, 3).T)
    factor = rng.normal(size=(2000, 1))
    yield "one hidden factor, continuous", pd.DataFrame(factor + rng.normal(size=(2000, 60)))
    tree = [rng.integers(0, 50, 20000)]
    while len(tree) < 60:
        tree += [*noisy_copies(rng, tree[rng.integers(len(tree))], 1, 50)]
    yield "50 levels", pd.DataFrame(np.transpose(tree))
    frame = draw("rand150-31")[0]
    yield "30% missing", frame.astype("Int16").mask(rng.random(frame.shape) < 0.3)
    yield "mixed", draw("mixed150-31", 3000)[0]


def can_take(peer, frame):
    kinds = {dtype.kind == "f" for dtype in frame.dtypes}
    plain = len(kinds) == 1 and not frame.isna().any(axis=None)
    needs = {"FLOP": kinds == {True}, "pyAgrum": kinds == {False}}
    return peer.startswith("bnlearn") or (plain and needs.get(peer, True))


def shapes():
    """A peer is stopped once it has taken five times as long as distmb, and over a second."""
    for algorithm in "hybrid", "ibn-mb":
        rows = []
        for name, frame in tables():
            frame = frame.rename(columns=lambda column: f"c{column}")
            _, ours = timed(partial(distmb.learn, frame, algorithm=algorithm, threads=1), 0.5)
            fastest, least = "none finished within", max(1, 5 * ours)
            for peer, learn in PEERS.items():
                if (peer in BY_TESTS) == (algorithm == "ibn-mb") and can_take(peer, frame):
                    seconds = learn(frame, least)[1]
                    if math.isnan(seconds):
                        print(f"{peer} refused: {name}", file=sys.stderr)
                    elif seconds < least:
                        fastest, least = peer, seconds
            rows.append({"table": name, algorithm: ours, "fastest peer": fastest, "seconds": least})
        show(f"{algorithm}, one thread", rows)


def jobs(frame, folder, client):
    target, path, saved = frame.nunique().idxmin(), folder / "data.csv", folder / "net.json"
    frame.to_csv(path, index=False)
    net, x, y = distmb.learn(frame), frame.drop(columns=target), frame[target]
    model = net.fit(frame)
    model.save(saved)

    def command(*arguments):
        arguments = [sys.executable, "-m", "distmb", *arguments]
        return partial(subprocess.run, arguments, check=True, capture_output=True)

    return {
        "learn": partial(distmb.learn, frame),
        "blanket": partial(distmb.blanket, frame, target),
        "bootstrap=4": partial(distmb.learn, frame, bootstrap=4),
        "fit": partial(net.fit, frame),
        "predict": partial(model.predict, frame, target),
        "sample": partial(model.sample, len(frame)),
        "load": partial(distmb.load, saved),
        **{
            f"save .{kind}": partial(model.save, folder / f"out.{kind}")
            for kind in ("json", "graphml", "svg", "png", "html")
        },
        "distmb inspect": command("inspect", path),
        "distmb learn": command("learn", path),
        "distmb blanket": command("blanket", path, "--target", target),
        "distmb predict": command("predict", saved, path, "--target", target),
        "distmb crossval": command("crossval", path, "--target", target, "--folds", "3"),
        "selector": partial(distmb.MarkovBlanketSelector().fit, x, y),
        "classifier": partial(distmb.BayesianNetworkClassifier().fit, x, y),
        "learn, running cluster": partial(distmb.learn, frame, client=client),
        "submit, running cluster": lambda: distmb.submit(frame, client=client).result(),
        "learn, workers=2": partial(distmb.learn, frame, workers=2),
    }


def interfaces():
    seconds = {}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        for name, rows in ("rand20-31", 1000), ("rand500-31", 5000), ("mixed150-31", 3000):
            todo = jobs(draw(name, rows)[0], Path(folder), client)
            seconds[f"{name} x {rows:,}"] = {job: timed(work, 1)[1] for job, work in todo.items()}
    show("Two cores", pd.DataFrame(seconds).reset_index(names="job"))


if __name__ == "__main__":
    main(__doc__, shapes, interfaces)
