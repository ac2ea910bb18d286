"""Fit alarm's tables and predict one variable in 100,000 complete rows, beside two peers.

    python benchmarks/prediction.py

Each tool starts from a table in its own memory and the true graph, on one thread, and gives the
most probable level given the rest of the row. The peers predict fewer rows, and their times are
scaled. bnlearn does this by likelihood weighting. Its default method is listed too, though it looks
only at the parents and so is less often right.

Needs pyAgrum, Rscript with bnlearn on the PATH, and the networks in ../shared.
"""

import gzip
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

import pandas as pd
import pyagrum as gum
from harness import SHARED
from threadpoolctl import threadpool_limits

import distmb

ALARM = SHARED / "data/networks/alarm.bif.gz"
ROWS = 100_000
PEER_ROWS = 2_000
TARGET = "VENTLUNG"

BNLEARN = """
library(bnlearn)
args <- commandArgs(TRUE)
graph <- bn.net(read.bif(args[1]))
rows <- read.csv(args[2], colClasses = "factor")
fitting <- system.time(fitted <- bn.fit(graph, rows, method = "bayes"))[["elapsed"]]
for (method in c("bayes-lw", "parents")) {
  some <- if (method == "parents") rows else head(rows, as.integer(args[4]))
  seconds <- system.time(got <- predict(fitted, args[3], some, method = method))[["elapsed"]]
  cat(method, fitting, seconds * nrow(rows) / nrow(some), mean(got == some[[args[3]]]), "\\n")
}
"""


def timed(function, *arguments):
    start = perf_counter()
    return function(*arguments), perf_counter() - start


def with_distmb(truth, rows):
    truth.fit(rows[:500]).predict(rows[:500], TARGET)  # Imports are not timed, for any tool.
    with threadpool_limits(1):
        model, fitting = timed(truth.fit, rows)
        predicted, predicting = timed(model.predict, rows, TARGET)
    return {"distmb": (fitting, predicting, (predicted == rows[TARGET].astype(str)).mean())}


def with_pyagrum(bif, rows, blanket):
    gum.setNumberOfThreads(1)
    template = gum.loadBN(str(bif))

    def fit():
        learner = gum.BNLearner(rows, template)
        learner.useSmoothingPrior(1)
        return learner.learnParameters(template.dag())

    def predict(network):
        """Its quickest exact way: one engine, one target, and only the blanket as evidence."""
        engine = gum.LazyPropagation(network)
        engine.addTarget(TARGET)
        for evidence in rows[blanket][:PEER_ROWS].to_dict("records"):
            engine.updateEvidence(evidence)
            yield network[TARGET].label(int(engine.posterior(TARGET).toarray().argmax()))

    network, fitting = timed(fit)
    predicted, predicting = timed(list, predict(network))
    accuracy = (rows[TARGET][:PEER_ROWS] == predicted).mean()
    return {"pyAgrum": (fitting, predicting * ROWS / PEER_ROWS, accuracy)}


def with_bnlearn(bif, csv):
    command = ["Rscript", "-e", BNLEARN, bif, csv, TARGET, str(PEER_ROWS)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    found = map(str.split, lines.splitlines())
    return {f"bnlearn {method}": tuple(map(float, figures)) for method, *figures in found}


def main():
    truth = distmb.load(ALARM)
    rows = truth.sample(ROWS, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        bif, csv = Path(folder, "alarm.bif"), Path(folder, "rows.csv")
        bif.write_bytes(gzip.decompress(ALARM.read_bytes()))
        rows.to_csv(csv, index=False)
        found = with_distmb(truth, rows)
        found |= with_pyagrum(bif, rows, truth.blanket(TARGET).members)
        found |= with_bnlearn(bif, csv)
    report = pd.DataFrame(found, ["fit (s)", "predict (s)", "accuracy"]).T
    total = report["fit (s)"] + report["predict (s)"]
    report["time / distmb's"] = total / total["distmb"]
    print(report.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
