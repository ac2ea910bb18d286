"""Other learners, on one thread. Each gives its arcs and its seconds, reading excluded.

bnlearn needs Rscript on the PATH. The rest come from `pip install ".[benchmarks]"`.
"""

import math
import multiprocessing
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

UNFINISHED = set(), math.inf

_R = """
suppressMessages(library(bnlearn))
d <- read.csv("data.csv", check.names = FALSE, colClasses = c({classes}), na.strings = "")
cat("read\\n")
seconds <- system.time(result <- suppressWarnings({call}), gcFirst = FALSE)[["elapsed"]]
write.csv(if (is(result, "bn")) arcs(result) else result[, 1:2], "arcs.csv", row.names = FALSE)
cat(seconds)
"""


def bnlearn(frame, call, limit=None):
    """`call` is R code on the table `d`. Columns of floats are numeric, and the rest factors."""
    classes = ",\n".join('"numeric"' if d.kind == "f" else '"factor"' for d in frame.dtypes)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame.to_csv(folder / "data.csv", index=False)
        (folder / "run.R").write_text(_R.format(classes=classes, call=call))
        with subprocess.Popen(
            ["env", "OPENBLAS_NUM_THREADS=1", "Rscript", "run.R"],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process:
            process.stdout.readline()
            try:
                if process.wait(limit):
                    if limit is None:  # An empty graph would be judged as if it were the answer.
                        raise RuntimeError(f"bnlearn failed on {call}")
                    return set(), math.nan
            except subprocess.TimeoutExpired:
                process.kill()
                return UNFINISHED
            seconds = float(process.stdout.read())
        arcs = pd.read_csv(folder / "arcs.csv", dtype=str, keep_default_na=False)
    return set(arcs.itertuples(index=False, name=None)), seconds


def _in_child(prepare):
    """A Python peer runs in a forked process, so that a time limit can end it."""

    def run(frame, limit=None, **options):
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()

        def work():
            learn = prepare(frame, **options)
            with threadpool_limits(1):
                theirs.send("ready")
                start = perf_counter()
                theirs.send((learn(), perf_counter() - start))

        child = context.Process(target=work)
        child.start()
        theirs.close()
        try:
            ours.recv()
            return ours.recv() if ours.poll(limit) else UNFINISHED
        except EOFError:  # It refused the table.
            return set(), math.nan
        finally:
            child.kill()
            child.join()

    return run


@_in_child
def flop(frame, restarts=0):
    import flopsearch

    def learn():
        matrix, names = flopsearch.flop(frame.to_numpy(), 2.0, restarts=restarts), frame.columns
        arcs = np.nonzero((matrix != 0) | (matrix.T == 2))  # 2 marks an open edge
        return {(names[a], names[b]) for a, b in zip(*arcs, strict=True)}

    return learn


@_in_child
def pyagrum(frame):
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    learner = pyagrum.BNLearner(frame)
    learner.setNumberOfThreads(1)
    learner.useMIIC()
    return lambda: {tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()}


@_in_child
def pgmpy(frame):
    from pgmpy.causal_discovery import HillClimbSearch

    numeric = all(dtype.kind == "f" for dtype in frame.dtypes)
    score, table = ("bic-g", frame) if numeric else ("bic-d", frame.astype("category"))
    search = HillClimbSearch(scoring_method=score, return_type="dag", show_progress=False)
    return lambda: set(search.fit(table).causal_graph_.edges)


@_in_child
def causal_learn(frame):
    from causallearn.search.ConstraintBased.PC import pc

    def learn():
        test = "fisherz" if all(dtype.kind == "f" for dtype in frame.dtypes) else "gsq"
        marks = pc(frame.to_numpy(), indep_test=test, show_progress=False).G.graph
        return {(frame.columns[a], frame.columns[b]) for a, b in np.argwhere(marks == -1)}

    return learn


@_in_child
def direct_lingam(frame):
    import lingam

    def learn():
        matrix = lingam.DirectLiNGAM().fit(frame.to_numpy()).adjacency_matrix_
        return {(frame.columns[a], frame.columns[b]) for b, a in np.argwhere(matrix)}

    return learn


@_in_child
def pcmci_plus(frame, lags):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    def learn():
        marks = PCMCI(DataFrame(frame.to_numpy()), ParCorr()).run_pcmciplus(tau_max=lags)["graph"]
        links = np.argwhere(np.isin(marks, ["-->", "o-o", "x-x"]))
        return {(frame.columns[a], frame.columns[b]) for a, b, _ in links}

    return learn


def boosted_trees(frame, regulators, genes):
    """Each arc's importance in the manner of GRNBoost2 (Moerman et al. 2019), and the seconds."""
    from sklearn.ensemble import GradientBoostingRegressor

    def has_stalled(stage, trees, _):
        return stage >= 24 and trees.oob_improvement_[stage - 24 : stage + 1].mean() < 0

    importances, start = {}, perf_counter()
    for gene in genes:
        sources = [name for name in regulators if name != gene]
        trees = GradientBoostingRegressor(
            learning_rate=0.01, n_estimators=5000, max_features=0.1, subsample=0.9, random_state=0
        ).fit(frame[sources].to_numpy(np.float32), frame[gene].to_numpy(float), monitor=has_stalled)
        scaled = trees.feature_importances_ * len(trees.estimators_)
        importances |= {
            (source, gene): value for source, value in zip(sources, scaled, strict=True)
        }
    return importances, perf_counter() - start
