"""Queries, effects, explanations and checks: are they right, and how fast beside the peers?

    python benchmarks/questions.py [PART]...

Speeds are CPU times on one thread. Needs pgmpy, pyAgrum, Rscript with bnlearn, and ../shared.
"""

import gzip
import subprocess
import tempfile
from pathlib import Path
from time import process_time
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
from harness import SHARED, draw, main, show
from scipy import stats
from threadpoolctl import threadpool_limits

import distmb

import mechanisms  # isort: skip  (in ../shared, which harness puts on the path)

NETWORKS = SHARED / "data" / "networks"


def seconds(work, *arguments):
    start = process_time()
    work(*arguments)
    return process_time() - start


def fitted(frame, truth):
    return distmb.Network.from_edges(truth.edges, frame).fit(frame)


def exact_speed():
    """Each query has a random target and 1 to 10 observed variables."""
    rows = []
    for name in "alarm", "hepar2", "andes":
        tools, rng = exact_tools(NETWORKS / f"{name}.bif.gz"), np.random.default_rng(0)
        model, queries = distmb.load(NETWORKS / f"{name}.bif.gz"), []
        for case in model.sample(1000, seed=1).astype(str).to_dict("records"):
            target, *seen = rng.choice(model.nodes, rng.integers(2, 12), replace=False).tolist()
            queries.append((target, {other: case[other] for other in seen}))
        answers = {
            tool: [*map(start(), *zip(*queries[:20], strict=True))] for tool, start in tools.items()
        }
        gap = max(
            abs(a - b).max() for a, b in zip(answers["distmb"], answers["pgmpy"], strict=True)
        )
        for case, timing in ("first", first_query), ("one", one_query), ("1,000", all_queries):
            times = {tool: 1000 * timing(start, queries) for tool, start in tools.items()}
            ratios = {f"{t} / distmb": times[t] / times["distmb"] for t in ("pgmpy", "pyAgrum")}
            rows.append({"network": name, "queries": case, **times, **ratios, "largest gap": gap})
    show("Exact queries (ms). 'first' includes setting the engine up for the model", rows)


def exact_tools(path):
    """For each tool, a function that sets up its engine and returns one that answers a query."""
    import pyagrum as gum
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    gum.setNumberOfThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        (bif := Path(folder, "net.bif")).write_bytes(gzip.decompress(path.read_bytes()))
        agrum, pgm = gum.loadBN(str(bif)), BIFReader(str(bif)).get_model()
    loaded = distmb.load(path)
    unused = [distmb.Model(loaded, loaded.families) for _ in range(40)]

    def with_distmb():
        model = unused.pop()
        return lambda target, given: model.query(target, given).probabilities

    def with_pgmpy():
        engine = VariableElimination(pgm)
        return lambda target, given: engine.query([target], given, show_progress=False).values

    def with_pyagrum():
        engine = gum.LazyPropagation(agrum)

        def query(target, given):
            engine.setEvidence(given)
            engine.setTargets({target})
            return engine.posterior(target).toarray()

        return query

    return {"distmb": with_distmb, "pgmpy": with_pgmpy, "pyAgrum": with_pyagrum}


def first_query(start, queries):
    return np.median([seconds(lambda query: start()(*query), query) for query in queries[:25]])


def one_query(start, queries):
    answer = start()
    return np.median([seconds(answer, *query) for query in queries[:200]])


def all_queries(start, queries):
    return seconds(lambda: [*map(start(), *zip(*queries, strict=True))])


CPQUERY = """
library(bnlearn)
args <- commandArgs(TRUE)
rows <- read.csv(args[1], stringsAsFactors = TRUE)
graph <- empty.graph(names(rows))
arcs(graph) <- as.matrix(read.csv(args[2]))
fitted <- bn.fit(graph, rows)
set.seed(1)
for (i in 3:length(args)) {
  call <- parse(text = sprintf("cpquery(fitted, %s, n = 2e5)", args[i]))
  time <- system.time(found <- replicate(20, eval(call)))
  cat(time[["user.self"]] / 20, mean(found), sd(found), "\\n")
}
"""


def sampled_speed():
    """Time for a given error goes as time times variance, which repeated runs measure.

    Both tools fit a Gaussian network, and find the chance of a level given two ranges.
    """
    rows = []
    for name in "ecoli70", "magic-niab":
        frame, truth = draw(name)
        frame.columns = [f"v_{column}".replace(".", "_") for column in frame]
        arcs = [[f"v_{v}".replace(".", "_") for v in arc] for arc in truth.edges]
        network = distmb.Network.from_edges(arcs, frame, score="linear")
        model = network.fit(frame)
        target = max(
            frame, key=lambda v: (len(network.blanket(v).parents) > 1, network.dag.degree(v))
        )
        seen = frame.corr()[target].abs().drop(target).nlargest(2).index
        signs = np.sign(frame.corr()[target][seen])
        cases = [
            {v: (cut, None) if signs[v] > 0 else (None, -cut) for v in seen}
            for cut in (0.5, 1.5, 2.5)
        ]
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(data := Path(folder, "rows.csv"), index=False)
            pd.DataFrame(arcs).to_csv(edges := Path(folder, "arcs.csv"), index=False)
            medians = [model.query(target, given).quantile(0.5) for given in cases]
            calls = [f"{target} <= {m}, {in_r(g)}" for m, g in zip(medians, cases, strict=True)]
            command = ["Rscript", "-e", CPQUERY, data, edges, *calls]
            lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        for given, median, line in zip(cases, medians, lines.splitlines(), strict=True):
            time, chance, sd = map(float, line.split())
            start = process_time()
            answers = [model.query(target, given, seed=seed) for seed in range(1, 21)]
            own_time = (process_time() - start) / 20
            own_sd = np.std([share_below(answer, median) for answer in answers], ddof=1)
            rows.append(
                {
                    "network": name,
                    "evidence": in_r(given),
                    "cpquery": chance,
                    "its ms": 1000 * time,
                    "its error": sd,
                    "distmb ms": 1000 * own_time,
                    "distmb error": own_sd,
                    "speed-up": time * sd**2 / (own_time * own_sd**2),
                }
            )
    show("Sampled queries: the chance of lying below distmb's median", rows)


def in_r(given):
    ends = given.items()
    return " & ".join(
        f"{v} >= {low}" if high is None else f"{v} <= {high}" for v, (low, high) in ends
    )


def share_below(answer, value):
    from scipy.optimize import brentq

    return brentq(lambda share: answer.quantile(share) - value, 0.2, 0.8, xtol=1e-6)


def simulation():
    """Random queries with ranges, levels and `do`, against two million rows drawn forwards."""
    rows = []
    for name, (frame, truth) in (
        ("curved40", mechanisms.draw("curved40", 2000, 1)),
        ("mixed20", draw("mixed20", 2000)),
    ):
        model, rng, found = fitted(frame, truth), np.random.default_rng(0), []
        for _ in range(8):
            cause = rng.choice(model.nodes)
            do = {cause: frame[cause].iloc[rng.integers(len(frame))]}
            drawn = model.sample(2_000_000, seed=1, do=do)
            for _ in range(12):
                target, *seen = rng.choice(drawn.columns.drop(cause), rng.integers(2, 5), False)
                given, kept = tail_evidence(drawn, seen, rng)
                if kept.sum() < 200:
                    continue
                start = process_time()
                answer, values = model.query(target, given, do), drawn[target][kept]
                time = process_time() - start
                if values.dtype == "category":
                    got, values = answer.probabilities.iloc[0], values.cat.codes == 0
                else:
                    got = answer.mean
                z = (got - values.mean()) / np.hypot(answer.error, values.sem())
                found.append((abs(z), time, answer.error == 0))
        z, times, exact = np.array(found).T
        figures = {"within 3 errors": (z < 3).mean(), "rms z": np.sqrt((z**2).mean())}
        costs = {
            "exact": exact.mean(),
            "median ms": 1000 * np.median(times),
            "most ms": 1000 * times.max(),
        }
        rows.append({"table": name, "queries": len(z), **figures, **costs})
    show("Queries against forward simulation", rows)


def tail_evidence(drawn, names, rng):
    given, kept = {}, np.ones(len(drawn), bool)
    for name in names:
        if drawn[name].dtype == "category":
            given[name] = drawn[name].iloc[rng.integers(100)]
            kept &= (drawn[name] == given[name]).to_numpy()
        else:
            given[name] = drawn[name][:10_000].quantile(rng.choice([0.5, 0.9, 0.99])), None
            kept &= (drawn[name] >= given[name][0]).to_numpy()
    return given, kept


def rare_evidence():
    """A Gaussian variable far in its tail, where the mean of every other has a closed form."""
    rows = []
    for name in "ecoli70", "gauss50":
        frame, truth = draw(name)
        model = distmb.Network.from_edges(truth.edges, frame, score="linear").fit(frame)
        deepest = sorted(truth, key=lambda v: (-len(nx.ancestors(truth, v)), v))[:5]
        for cut in 2, 4, 8:
            z, errors, start = [], [], process_time()
            for seed, seen in enumerate(deepest * 8):
                target, prior = min(nx.ancestors(truth, seen)), model.query(seen)
                tail_mean = prior.mean + prior.sd * stats.truncnorm.mean(cut, np.inf)
                want = model.query(target, {seen: tail_mean}).mean
                answer = model.query(target, {seen: (prior.mean + cut * prior.sd, None)}, seed=seed)
                z.append((answer.mean - want) / answer.error)
                errors.append(answer.error)
            rows.append(
                {
                    "network": name,
                    "chance of evidence": stats.norm.sf(cut),
                    "median error": np.median(errors),
                    "rms z": np.sqrt(np.mean(np.square(z))),
                    "within 3 errors": np.mean(np.abs(z) < 3),
                    "ms": 1000 * (process_time() - start) / len(z),
                }
            )
    show("Rare evidence: is the standard error honest?", rows)


def explanations():
    """Shift each mechanism in turn in 20 new rows, and rank the columns by their mean surprise."""
    rows = []
    for name in "curved40", "curved40-2", "curved40-3":
        frame, truth = mechanisms.draw(name, 2000 + 20 * 80, seed=1)
        frame, cases = with_incidents(name, frame, truth)
        old, new = frame[:2000], frame[2000:].reset_index(drop=True)
        for graph, model in ("true", fitted(old, truth)), ("learned", distmb.learn(old).fit(old)):
            first = model.explain(new).groupby(new.index // 20).mean().idxmax(axis=1)
            shares = (first == cases["variable"]).groupby(cases["three sds of"]).mean()
            rows.append({"table": name, "graph": graph, **shares})
    show("How often the shifted variable is ranked first", rows)


def with_incidents(name, frame, truth):
    """Draw the table again, with a shift in each block of 20 rows after the first 2,000.

    The generator standardises each column's noise and then the column, by calls of `unit`. A first
    run finds those calls, and a second adds the shifts to what they return.
    """
    unit, calls = mechanisms.unit, []
    with mock.patch.object(mechanisms, "unit", lambda x: calls.append(x.copy()) or unit(x)):
        mechanisms.draw(name, len(frame), seed=1)
    ranks, shifts, cases = stats.rankdata(calls, axis=1), np.zeros((len(calls), len(frame))), []
    for v in sorted(truth):
        is_v = np.array([np.corrcoef(r, frame[v].rank())[0, 1] > 0.99 for r in ranks])
        own = is_v.argmax() + (not truth.in_degree(v))
        for size, call in ("its noise", own - 1), ("the column", own):
            shifts[call, 2000 + 20 * len(cases) :][:20] = 3 * (-1) ** (len(cases) // 2)
            cases.append({"variable": v, "three sds of": size})
    turn = iter(shifts)

    def shifted(x):
        return (x - x[:2000].mean()) / x[:2000].std() + next(turn)

    with mock.patch.object(mechanisms, "unit", shifted):
        return mechanisms.draw(name, len(frame), seed=1)[0], pd.DataFrame(cases)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(__doc__, exact_speed, sampled_speed, simulation, rare_evidence, explanations)
