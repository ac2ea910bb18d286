"""The classifier beside C4.5 (Weka's J48), on the same ten folds.

    python benchmarks/classifier.py [tables] [qoe]

Needs `weka` on the PATH and the real tables in ../shared. The F-measure is averaged over the
classes. J48 has its default settings, and is spared the columns that distmb sets aside.
"""

import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REAL, SHARED, main, show
from sklearn.model_selection import GroupKFold

import distmb
from distmb.data.encode import encode
from distmb.front.crossval import deal_folds, scores
from distmb.model.example import qoe_model

FOLDS = 10


def categorical_tables():
    yield "qoe (synthetic)", qoe_model().sample(3000, seed=1), "QoE"
    for file, target in [
        ("car-evaluation.csv", "class"),
        ("kr-vs-kp.csv.gz", "class"),
        ("splice.csv.gz", "Class"),
        ("mushroom.csv.gz", "class"),
    ]:
        yield file.split(".")[0], pd.read_csv(REAL / file, na_values="?"), target


def network(algorithm, train, test, target, **options):
    classifier = distmb.BayesianNetworkClassifier(algorithm=algorithm, **options)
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
    header, cells = ["@relation table"], {}
    for i, (name, column) in enumerate(rows.items()):
        if column.dtype == "category":
            levels = ",".join(map(str, range(len(column.cat.categories))))
            header.append(f"@attribute a{i} {{{levels}}}")
            cells[name] = column.cat.codes.astype("Int64").mask(column.isna())
        else:
            header.append(f"@attribute a{i} numeric")
            cells[name] = column
    body = pd.DataFrame(cells).to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*header, "@data", body]))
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


def tables():
    rows = {
        name: pd.concat({key: evaluate(method, frame, target) for key, method in METHODS.items()})
        for name, frame, target in categorical_tables()
    }
    report = pd.DataFrame(rows).T
    report.loc["mean"] = report.mean()
    print(report.to_string(float_format="{:.4f}".format))


def commonest(train, test, target):
    return np.full(len(test), train[target].mode()[0])


def without_users(method, train, test, target):
    return method(train.drop(columns="user_id"), test.drop(columns="user_id"), target)


QOE_METHODS = {
    "commonest rating": commonest,
    **{name: partial(without_users, method) for name, method in METHODS.items()},
    "hybrid, groups=": partial(network, "hybrid", groups="user_id"),
}


def qoe():
    """Real viewers' ratings of videos, from 1 to 5. No viewer is both learned from and scored.

    The data are PoQeMoN's, by Amour, Souihi and Mellouk. The columns QoF_* are the viewer's other
    ratings of the same video, which an operator would not have.
    """
    frame = pd.read_csv(SHARED / "data" / "field" / "qoe_poqemon" / "data.csv.gz")
    labels = ["QoS_type", "QoS_operator", "QoD_model", "QoD_os-version", "QoU_sex", "MOS"]
    frame = frame.astype(dict.fromkeys(labels, "category"))
    measured = frame.drop(columns=frame.filter(like="QoF_").columns)
    folds = list(GroupKFold(FOLDS, shuffle=True, random_state=0).split(frame, groups=frame.user_id))
    rows = []
    for columns, table in {"without other ratings": measured, "all": frame}.items():
        splits = [(table.iloc[train], table.iloc[test]) for train, test in folds]
        for name, method in QOE_METHODS.items():
            found = [
                scores(test.MOS.tolist(), method(train, test, "MOS")) for train, test in splits
            ]
            accuracy, f_measure = np.mean(found, axis=0)
            error = np.std(found, axis=0, ddof=1)[0] / np.sqrt(FOLDS)
            figures = {"accuracy": accuracy, "its standard error": error, "F-measure": f_measure}
            rows.append({"columns": columns, "method": name, **figures})
    show(
        f"Quality of experience: {len(frame):,} ratings by {frame.user_id.nunique()} viewers", rows
    )


if __name__ == "__main__":
    main(__doc__, tables, qoe)
