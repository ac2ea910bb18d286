"""The speed of the blanket algorithms, and what selecting by blanket costs a random forest.

    python benchmarks/blankets.py [peer|own [NETWORK]... | wide|forest [ALGORITHM]...]

peer    beside bnlearn, one thread each, for one target (the mean of a few) and for all
own     every algorithm, with or without a peer
wide    one target among 20,000 columns and among 2,000
forest  accuracy on the selected columns and on all, with selection inside the folds

Times are CPU time, from a table in memory, with each tool's defaults. bnlearn has no call for all
blankets, so "all" is its whole skeleton. Needs Rscript with bnlearn on the PATH, and ../shared.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from harness import REAL, yardstick
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import distmb
from distmb.data.encode import encode
from distmb.learners.catalog import BLANKETS

ROWS = 5000
TARGETS = 5
NETWORKS = ("andes", "rand1000")
OPTIONS = {"koller-sahami": {"n_keep": 6}}
PEERS = {
    "gsmb": "gs",
    "iamb": "iamb",
    "inter-iamb": "inter.iamb",
    "fast-iamb": "fast.iamb",
    "iamb-fdr": "iamb.fdr",
    "mmpc": "mmpc",
    "si-hiton-pc": "si.hiton.pc",
    "hpc": "hpc",
}
BNLEARN = """
library(bnlearn)
args <- commandArgs(TRUE)
rows <- read.csv(args[1], colClasses = "factor", check.names = FALSE)
targets <- strsplit(args[2], ",")[[1]]
cpu <- function(work) sum(system.time(suppressWarnings(work))[1:2])
for (method in args[-(1:2)]) {
  one <- if (method %in% c("mmpc", "si.hiton.pc", "hpc")) learn.nbr else learn.mb
  cat(cpu(for (target in targets) one(rows, target, method)) / length(targets),
      cpu(get(method)(rows, undirected = TRUE)), "\\n")
}
"""


def draw(network, rows=ROWS):
    return yardstick.draw(yardstick.load(network), rows, seed=1)[0]


def seconds(data, targets, algorithm):
    """The mean over these calls, once the kernels are loaded. A target of None is all."""
    options = {"algorithm": algorithm, "threads": 1, **OPTIONS.get(algorithm, {})}
    distmb.blanket(draw("child", 500), **options)
    start = process_time()
    for target in targets:
        distmb.blanket(data, target, **options)
    return (process_time() - start) / len(targets)


def bnlearn_seconds(frame, targets):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(rows := Path(folder, "rows.csv"), index=False)
        (script := Path(folder, "peer.R")).write_text(BNLEARN)
        command = ["Rscript", script, rows, ",".join(targets), *PEERS.values()]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [map(float, line.split()) for line in lines.splitlines()]


def peer(*networks):
    for network in networks or NETWORKS:
        frame = draw(network)
        dataset, targets = encode(frame), list(frame.columns[:TARGETS])
        for algorithm, (one, every) in zip(PEERS, bnlearn_seconds(frame, targets), strict=True):
            yield {
                "network": network,
                "algorithm": algorithm,
                "bnlearn, one (s)": one,
                "times as fast": one / seconds(frame, targets, algorithm),
                "if encoded": one / seconds(dataset, targets, algorithm),
                "bnlearn, all (s)": every,
                "times as fast, all": every / seconds(frame, [None], algorithm),
            }


def own(*networks):
    for network in networks or NETWORKS:
        frame = draw(network)
        for algorithm in BLANKETS:
            one = seconds(frame, frame.columns[:TARGETS], algorithm)
            every = seconds(frame, [None], algorithm)
            yield {"network": network, "algorithm": algorithm, "one (s)": one, "all (s)": every}


def wide(*algorithms):
    """The wider table is the narrower one and nine shuffles of it, so the blankets are the same."""
    narrow, rng = draw("rand2000", 2000), np.random.default_rng(1)
    shuffles = [narrow.iloc[rng.permutation(len(narrow))].add_suffix(f"-{i}") for i in range(9)]
    broad = pd.concat([part.reset_index(drop=True) for part in (narrow, *shuffles)], axis=1)
    encoded = encode(narrow), encode(broad)
    for algorithm in algorithms or BLANKETS:
        row = {"algorithm": algorithm}
        for start, tables in ("table", (narrow, broad)), ("encoded", encoded):
            few, many = (seconds(table, narrow.columns[:2], algorithm) for table in tables)
            row |= {f"{start}, 20,000 (s)": many, f"{start}, ratio": many / few}
        yield row


def forest(*algorithms):
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    for file, target in ("splice.csv.gz", "Class"), ("kr-vs-kp.csv.gz", "class"):
        features = pd.read_csv(REAL / file)
        labels = features.pop(target)
        features = features.loc[:, features.nunique() < 100]  # Without the row's name.
        for algorithm in "all columns", *(algorithms or ("hybrid", "ipc-mb", "mbor", "iamb")):
            selector = distmb.MarkovBlanketSelector(algorithm, threads=1)
            pipeline = make_pipeline(
                selector if algorithm in BLANKETS else "passthrough",
                OneHotEncoder(handle_unknown="ignore", sparse_output=False),
                RandomForestClassifier(random_state=1),
            )
            result = cross_validate(pipeline, features, labels, cv=folds, return_estimator=True)
            yield {
                "table": file.split(".")[0],
                "selection": algorithm,
                "columns": np.mean([fit[1].n_features_in_ for fit in result["estimator"]]),
                "accuracy (%)": 100 * result["test_score"].mean(),
            }


def main():
    parts = {part.__name__: part for part in (peer, own, wide, forest)}
    with threadpool_limits(1):
        for name in sys.argv[1:2] or parts:
            table = pd.DataFrame(parts[name](*sys.argv[2:]))
            print(table.to_string(index=False, float_format="{:.4g}".format), end="\n\n")


if __name__ == "__main__":
    main()
