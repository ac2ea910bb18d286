"""Curves, odd noise, blanks and real tables: errors, directions, fit and speed."""

from functools import partial

import numpy as np
import pandas as pd
import peers
from harness import REAL, SHARED, draw, judge_arcs, main, mechanisms, show, timed

import distmb

KINDS = ["curved40", "bent40", "skewed40", "dirty40"]
PUBLIC = ["sachs_real", "syntren_1", "syntren_2", "syntren_3", "causalassembly", "sergio_ds4"]
PUBLIC += ["dream4_100_mf_1", "petshop_high"]


def errors(name, rows=2000, seed=1, **options):
    frame, truth = draw(name, rows, seed)
    return judge_arcs(distmb.learn(frame, **options), truth)["errors"]


def generated():
    rows = []
    for name in KINDS + [f"{kind}-7" for kind in KINDS]:
        frame, truth = draw(name, 2000, 11)
        theirs = {"FLOP": peers.flop(frame), "DirectLiNGAM": peers.direct_lingam(frame)}
        rows.append(
            {
                "table": name,
                "seeds 11 to 15": np.mean([errors(name, seed=s) for s in range(11, 16)]),
            }
            | {"seed 11": errors(name, seed=11), "linear": errors(name, seed=11, score="linear")}
            | {
                peer: mechanisms.arc_errors(arcs, truth)["errors"]
                for peer, (arcs, _) in theirs.items()
            }
        )
    show("Errors at 2,000 rows", rows)


def more_rows():
    sizes = 2000, 20_000, 200_000
    show("Errors by rows", [{"table": n} | {r: errors(n, r) for r in sizes} for n in KINDS[:2]])


def public():
    rows = []
    for name in PUBLIC:
        frame, truth = mechanisms.field(name)
        net = distmb.learn(frame.select_dtypes("number"))
        rows.append({"table": name, "edges": len(net.edges), **judge_arcs(net, truth)})
    show("Public tables", [*rows, {"table": "mean", "arc_f1": pd.DataFrame(rows).arc_f1.mean()}])


def tiers():
    rows = []
    for folder in sorted((SHARED / "data" / "field").glob("tiers_*")):
        frame, truth = mechanisms.field(folder.name)
        net = distmb.learn(frame)
        forward, directed = mechanisms.with_tiers(set(net.cpdag.edges), truth)
        edges = mechanisms.with_tiers(set(net.dag.edges), truth)[1]
        rows.append(
            {"table": folder.name, "forward": forward, "directed": directed, "edges": edges}
        )
    show("Arcs between tiers", [*rows, {**pd.DataFrame(rows).sum(), "table": "all"}])


def real_table(name):
    if name == "qoe_poqemon":
        return mechanisms.field(name)[0]
    if name == "myocardial-infarction":
        return pd.read_csv(REAL / f"{name}.tsv.gz", sep="\t", na_values="?")
    return pd.read_csv(REAL / f"{name}.csv.gz", low_memory=False)


def held_out():
    targets = {
        "nhanes": "BPSys1",
        "nhefs": "sbp",
        "ames-housing": "SalePrice",
        "qoe_poqemon": "MOS",
    }
    rows = []
    for name, target in targets.items():
        frame = real_table(name)
        test = frame.sample(min(len(frame) // 5, 1000), random_state=0)
        train, known = frame.drop(test.index), test.dropna(subset=target)
        for score in "flexible", "linear":
            net = distmb.learn(train, score=score)
            model = net.fit(train)
            misses = model.predict(known, target).astype(float) - known[target]
            row = {
                "table": name,
                "score": score,
                "edges": len(net.edges),
                "seconds": net.stats.seconds,
            }
            row |= {"log-likelihood": model.log_likelihood(test).mean(), "target": target}
            rows.append(row | {"mean miss": misses.abs().mean()})
    show("Held-out rows", rows)


def marginals():
    rows = []
    for name in "nhanes", "myocardial-infarction", "ames-housing":
        frame = real_table(name)
        model = distmb.learn(frame).fit(frame)
        drawn, shares, means = model.sample(100_000, seed=0), {}, {}
        for column in model.columns:
            ours, theirs = drawn[column.name], frame[column.name]
            if column.missing or column.kind == "ignored":
                continue
            if column.levels:
                gaps = [
                    abs((ours == level).mean() - (theirs == level).mean())
                    for level in column.levels
                ]
                shares[column.name] = max(gaps)
            else:
                means[column.name] = abs(ours.mean() - theirs.mean()) / theirs.std()
        row = {"table": name}
        for what, gaps in ("share", shares), ("mean, in sd", means):
            row |= {
                what: max(gaps.values(), default=0),
                f"{what}: where": max(gaps, key=gaps.get, default=""),
            }
        rows.append(row)
    show("The largest gap between a fitted marginal and the data's", rows)


def noise():
    rng, rows = np.random.default_rng(3), []
    real = real_table("nhefs")[["age", "sex", "race", "wt71", "ht", "smokeyrs", "sbp", "education"]]
    for share in 0, 0.5, 0.9, 0.95:
        shape = len(real), 10
        kinds = [rng.choice(list("abc"), shape), rng.integers(1, 6, shape), rng.normal(size=shape)]
        kinds += [rng.lognormal(size=shape), rng.poisson(0.3, shape)]
        extra = pd.concat(map(pd.DataFrame, kinds), axis=1, ignore_index=True).add_prefix("noise")
        edges = distmb.learn(real.join(extra.mask(rng.random(extra.shape) < share))).edges
        rows.append(
            {"blank": share, "edges": (edges.source + edges.target).str.contains("noise").sum()}
        )
    show("Edges of 50 columns of noise beside a survey", rows)
    values = rng.normal(size=(2000, 500))
    tables = {"normal": values, "skewed": np.exp(2 * values), "rare": np.maximum(values - 2, 0)}
    show(
        "Edges among 500 independent columns",
        [{k: len(distmb.learn(t).edges) for k, t in tables.items()}],
    )


def smoothness():
    answers = real_table("bfi").iloc[:, :25]
    show(
        "Edges on bfi, by rows",
        [{n: len(distmb.learn(answers.head(n)).edges) for n in range(200, 2801, 200)}],
    )
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(1000, 200))
    signal[:, 1::2] += signal[:, ::2]
    counts = rng.poisson(np.exp(1 + 0.5 * signal + rng.normal(0, 0.5, (1000, 1))))
    widths = 10, 14, 18, 20, 22, 30, 50, 100, 200
    show(
        "Edges among counts in pairs, with a library size",
        [{w: len(distmb.learn(counts[:, :w]).edges) for w in widths}],
    )


def speed():
    rows = []
    for name, size in [("curved40", n) for n in (2000, 20_000, 200_000)] + [
        (f"curved{p}", 2000) for p in (200, 2000)
    ]:
        frame, truth = draw(name, size)
        net, seconds = timed(partial(distmb.learn, frame, threads=1))
        rows.append(
            {
                "table": name,
                "rows": size,
                "seconds": seconds,
                "errors": judge_arcs(net, truth)["errors"],
            }
        )
    rows[0]["DirectLiNGAM"] = peers.direct_lingam(draw("curved40", 2000)[0])[1]
    show("One thread", rows)


if __name__ == "__main__":
    main(
        __doc__, generated, more_rows, public, tiers, held_out, marginals, noise, smoothness, speed
    )
