"""The classifier beside C4.5 (Weka's J48), on the same ten folds of five tables.

    python benchmarks/classifier.py

Needs `weka` on the PATH and the real tables in ../shared. The F-measure is averaged over the
classes. J48 has its default settings, and is spared the columns that distmb sets aside.
"""

import re
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REAL

import distmb
from distmb.data.encode import encode
from distmb.data.messages import DataWarning
from distmb.front.crossval import deal_folds, scores
from distmb.model.example import qoe_model

FOLDS = 10


def tables():
    yield "qoe (synthetic)", qoe_model().sample(3000, seed=1), "QoE"
    for file, target in [
        ("car-evaluation.csv", "class"),
        ("kr-vs-kp.csv.gz", "class"),
        ("splice.csv.gz", "Class"),
        ("mushroom.csv.gz", "class"),
    ]:
        yield file.split(".")[0], pd.read_csv(REAL / file, na_values="?"), target


def network(algorithm, train, test, target):
    classifier = distmb.BayesianNetworkClassifier(algorithm=algorithm)
    classifier.fit(train.drop(columns=target), train[target])
    return classifier.predict(test.drop(columns=target))


def j48(train, test, target):
    with tempfile.TemporaryDirectory() as folder:
        files = [
            write_arff(rows, Path(folder, f"{i}.arff")) for i, rows in enumerate((train, test))
        ]
        options = f"-t {files[0]} -T {files[1]} -c {train.columns.get_loc(target) + 1} -p 0"
        command = ["weka", "-c", "weka.classifiers.trees.J48", "--", *options.split()]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    codes = re.findall(r"^\s*\d+\s+\d+:\S+\s+\d+:(\d+)", report, re.MULTILINE)
    return test[target].cat.categories[np.array(codes, int)]


def write_arff(rows, path):
    header = ["@relation table"]
    for i, (_, column) in enumerate(rows.items()):
        levels = ",".join(map(str, range(len(column.cat.categories))))
        header.append(f"@attribute a{i} {{{levels}}}")
    codes = rows.apply(lambda column: column.cat.codes).astype(str).replace("-1", "?")
    path.write_text("\n".join([*header, "@data", codes.to_csv(header=False, index=False)]))
    return path


def evaluate(method, frame, target):
    """Mean accuracy and F-measure over the folds."""
    table = encode(frame).table
    frame = frame[[name for name in frame if name in table.names]].astype("category")
    fold_of = deal_folds(table, frame[target].cat.codes.to_numpy(), FOLDS, seed=0)
    splits = ((frame[fold_of != fold], frame[fold_of == fold]) for fold in range(FOLDS))
    found = [scores(test[target].tolist(), method(train, test, target)) for train, test in splits]
    return pd.Series(np.mean(found, axis=0), ["accuracy", "F-measure"])


METHODS = {"J48": j48, "hybrid": partial(network, "hybrid"), "ibn-mb": partial(network, "ibn-mb")}


def main():
    warnings.simplefilter("ignore", DataWarning)
    rows = {
        name: pd.concat({key: evaluate(method, frame, target) for key, method in METHODS.items()})
        for name, frame, target in tables()
    }
    report = pd.DataFrame(rows).T
    report.loc["mean"] = report.mean()
    print(report.to_string(float_format="{:.4f}".format))


if __name__ == "__main__":
    main()
