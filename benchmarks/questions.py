"""Queries, effects, explanations and checks: are they right, and how fast beside the peers?

    python benchmarks/questions.py [PART]...

Speeds are CPU times on one thread. Needs pgmpy, pyAgrum, Rscript with bnlearn, and ../shared.
"""

import gzip
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from time import process_time
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
from harness import REAL, SHARED, draw, main, show
from scipy import stats
from threadpoolctl import threadpool_limits

import distmb
from distmb.data.encode import encode
from distmb.stats.statistics import TableStatistics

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
    def answer_all():
        answer = start()
        for query in queries:
            answer(*query)

    return np.median([seconds(answer_all) for _ in range(3)])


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


CURVES = [np.tanh, lambda x: np.sqrt(1 + 2 * x**2), lambda x: np.sin(1.5 * x), lambda x: x]
ARCS = [
    *[(z, v) for z in ("z1", "z2", "kind") for v in ("x", "y")],
    *[("z1", "z2"), ("instrument", "x"), ("x", "m"), ("z1", "m"), ("m", "y"), ("x", "y")],
    *[("other", "y"), ("x", "after"), ("y", "after")],
]
MECHANISMS = ("curved", "weak", "groups", "weights", "binary", "risk")
TIERS = [["z1", "kind", "instrument", "other"], ["z2"], ["x"], ["m"], ["y"], ["after"]]


def study(seed, rows, flaws, x=None):
    """Confounders, an instrument, a mediator and a collider, with mechanisms drawn by the seed."""
    shape, rng = np.random.default_rng([seed, 0]), np.random.default_rng([seed, rows])
    group = rng.integers(40, size=rows) if x is None else np.arange(rows)
    kind = rng.integers(3, size=rows)
    values = {"kind": np.array([0, 1.0, -1])[kind]}
    for v in (v for tier in TIERS for v in tier if v != "kind"):
        parents, total = [values[u] for u, w in ARCS if w == v], rng.normal(size=rows)
        if "curved" in flaws and parents:
            total *= 1 + 0.4 * np.tanh(parents[0])
            total += 0.5 * np.tanh(parents[0]) * np.tanh(parents[-1])
        for parent in parents:
            curve = CURVES[shape.integers(4)] if "curved" in flaws else CURVES[-1]
            size = shape.uniform(0.03, 0.4) if "weak" in flaws else shape.uniform(0.4, 1)
            total += size * shape.choice([-1, 1]) * curve(parent)
        if "groups" in flaws and v in ("x", "y"):  # What a group shares confounds.
            total += np.random.default_rng([seed, 1]).normal(size=group.max() + 1)[group]
        if "groups" in flaws and v == "y":
            total += 0.3 * rng.normal(size=group.max() + 1)[group] * values["x"]
        if "weights" in flaws and v == "y":
            total += values["x"] * np.tanh(values["other"] + 0.5)
        if v == "x":
            total = total if x is None else np.full(rows, x)
            total = (total > 0.5) * 1.0 if "binary" in flaws else total
        values[v] = (total > 0) * 1.0 if v == "y" and "risk" in flaws else total
    return pd.DataFrame(values | {"kind": np.array(list("abc"))[kind], "group": group})


@cache
def true_effect(seed, flaws):
    before, after = (study(seed, 100_000, flaws, x)["y"].mean() for x in (0, 1))
    return after - before


def collected(frame, flaws, rng):
    """The study as it reaches the analyst, and the options that say how it was collected."""
    options = {"groups": "group"} if "groups" in flaws else {}
    frame = frame if options else frame.drop(columns="group")
    if "weights" in flaws:
        chance = 0.15 + 0.7 * stats.norm.cdf(frame["other"] + frame["y"] / 3)
        frame = frame.assign(weight=1 / chance)[rng.random(len(frame)) < chance]
        options["weights"] = "weight"
    if "blanks" in flaws:
        frame[list(frame)] = frame.mask(rng.random(frame.shape) < 0.1)
    if "telling" in flaws:
        high = stats.norm.cdf(stats.zscore(frame["y"]))
        frame["z1"] = frame["z1"].mask(rng.random(len(frame)) < 0.6 * high)
    return frame, options


def coverage(replicates=200):
    rows = []
    for case in COVERAGE:
        graph, count, *flaws = case.split()
        found, start = [], process_time()
        for seed in range(replicates):
            truth = true_effect(seed, tuple(flaw for flaw in flaws if flaw in MECHANISMS))
            frame, options = collected(
                study(seed, int(count), flaws), flaws, np.random.default_rng(seed)
            )
            if graph == "true":
                net = distmb.Network.from_edges(ARCS, frame, **options)
            else:
                net = distmb.learn(frame, knowledge=distmb.Knowledge(tiers=TIERS), threads=1)
            effect = net.effect(frame, "x", "y", values=(0, 1))
            found.append((effect.estimate - truth, (effect.high - effect.low) / 2))
        errors, margins = np.array(found).T
        figures = {"covered": (abs(errors) <= margins).mean(), "margin": np.median(margins)}
        figures |= {
            "rms error": np.sqrt(np.mean(errors**2)),
            "s": (process_time() - start) / replicates,
        }
        rows.append({"graph": graph, "rows": count, "flaws": " ".join(flaws), **figures})
    show(f"Coverage of 95% intervals, over {replicates} networks each", rows)


COVERAGE = [
    *["true 2000", "true 2000 binary", "true 2000 curved", "true 2000 curved binary"],
    *["true 200 curved", "true 20000 curved", "true 2000 curved binary risk"],
    *[
        "true 4000 weights",
        "true 2000 groups",
        "true 2000 blanks",
        "true 2000 curved blanks",
        "true 2000 telling",
    ],
    *["learned 2000", "learned 2000 curved", "learned 2000 curved binary", "learned 1000 weak"],
]


def discrete_coverage(replicates=300):
    """A random cause with a parent, and one of its descendants, in random networks of tables."""
    rows = []
    for count in 1000, 10_000:
        covered = []
        for seed in range(replicates):
            model, rng = distmb.example.random_model(15, seed), np.random.default_rng(seed)
            causes = [v for v in model.nodes if model.dag.in_degree(v)]
            pairs = [(x, y) for x in causes for y in sorted(nx.descendants(model.dag, x))]
            if not pairs:
                continue
            (cause, outcome), frame = pairs[rng.integers(len(pairs))], model.sample(count, seed)
            values = frame[cause].value_counts().index[:2]
            before, after = (model.query(outcome, do={cause: value}).mean for value in values)
            effect = model.effect(frame, cause, outcome, values)
            covered.append(effect.low <= after - before <= effect.high)
        rows.append({"rows": count, "networks": len(covered), "covered": np.mean(covered)})
    show("Coverage in discrete networks", rows)


def nhefs():
    before = [
        "sex",
        "race",
        "age",
        "education",
        "smokeintensity",
        "smokeyrs",
        "exercise",
        "active",
        "wt71",
    ]
    frame = pd.read_csv(REAL / "nhefs.csv.gz")[[*before, "qsmk", "wt82_71"]]
    net = distmb.learn(frame, knowledge=distmb.Knowledge(tiers=[before, ["qsmk"], ["wt82_71"]]))
    print(f"\n{net.effect(frame, 'qsmk', 'wt82_71', values=(0, 1))}")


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


def checks(replicates=10):
    """Check the true graph, and then the same without one of its stronger half of edges."""
    rows = []
    for case in CHECKS:
        name, count, *flaws = case.split()
        found, time = [], 0.0
        for seed in range(1, replicates + 1):
            frame, truth, options = check_table(name, int(count), flaws, seed)
            start = process_time()
            report = distmb.Network.from_edges(truth.edges, frame, **options).check(frame)
            time += process_time() - start
            edge = strong_edge(frame, truth, np.random.default_rng(seed))
            rest = [other for other in truth.edges if other != edge]
            missing = distmb.Network.from_edges(rest, frame, **options).check(frame).missing
            first = set(missing[["source", "target"]][:1].to_numpy().ravel())
            found.append((report.passed, first == set(edge), len(report.unsupported)))
        figures = zip(("passed", "named first", "unsupported"), np.mean(found, axis=0), strict=True)
        rows.append({"table": case, **dict(figures), "s": time / replicates})
    show(f"Checks, over {replicates} samples each", rows)


CHECKS = [
    *["alarm 5000", "insurance 5000", "hepar2 5000", "ecoli70 2000", "mixed20 2000"],
    *["curved40 300", "curved40 2000", "grouped40 2000"],
    *["curved40 2000 blanks", "mixed20 2000 weights"],
]


def check_table(name, count, flaws, seed):
    source = mechanisms.draw if name.startswith(("curved", "grouped")) else draw
    (frame, truth), rng = source(name, count, seed), np.random.default_rng(seed)
    options = {"groups": "group"} if "group" in frame else {}
    if "blanks" in flaws:
        frame = frame.mask(rng.random(frame.shape) < 0.1)
    if "weights" in flaws:
        frame, options = frame.assign(weight=rng.lognormal(size=count)), {"weights": "weight"}
    return frame, truth, options


def strong_edge(frame, truth, rng):
    """One of the half that the search's own score values most."""
    statistics = TableStatistics(encode(frame[list(truth)]).table)
    number, gains = {name: v for v, name in enumerate(statistics.names)}, {}
    for source, target in sorted(truth.edges):
        others = [number[u] for u in truth.pred[target] if u != source]
        gains[source, target] = statistics.gains(number[target], [number[source]], others).item()
    return sorted(gains, key=gains.get, reverse=True)[rng.integers(len(gains) // 2)]


if __name__ == "__main__":
    with threadpool_limits(1):
        main(
            __doc__,
            exact_speed,
            sampled_speed,
            simulation,
            rare_evidence,
            coverage,
            discrete_coverage,
            nhefs,
            explanations,
            checks,
        )
