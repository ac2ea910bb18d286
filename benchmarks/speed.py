"""Seconds beside the peers: one thread each, from a table in memory, kernels compiled."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import peers
from blankets import PEERS
from harness import draw, main, show, timed

import distmb
from distmb.data.encode import encode

ROWS = {"gauss200": 1000, "gauss1000": 1000, "mixed100": 2000}


def race(name, peer, **options):
    frame, _ = draw(name, ROWS.get(name.split("-")[0], 5000))
    _, ours = timed(partial(distmb.learn, frame, threads=1, **options))
    _, theirs = peers.flop(frame) if peer == "FLOP" else peers.bnlearn(frame, f"{peer}(d)")
    return {"network": name, "distmb": ours, "peer": peer, "theirs": theirs, "ratio": theirs / ours}


def ibn_mb():
    names = "andes", "pigs", "rand1000", "link", "munin", "gauss200", "mixed100"
    show("ibn-mb", [race(name, "si.hiton.pc", algorithm="ibn-mb") for name in names])


def hybrid():
    races = [(name, "tabu") for name in ("alarm", "hailfinder", "hepar2", "win95pts", "andes")]
    races += [(name, "tabu") for name in ("barley", "pathfinder", "diabetes")]
    races += [("andes", "h2pc"), ("pigs", "mmhc"), ("rand1000-7", "mmhc"), ("gauss1000-7", "FLOP")]
    show("hybrid", [race(*pair) for pair in races])


def bootstrap():
    frame, _ = draw("andes")
    _, ours = timed(partial(distmb.learn, frame, bootstrap=100, threads=1))
    theirs = 50 * peers.bnlearn(frame, 'boot.strength(d, R = 2, algorithm = "tabu")')[1]
    row = {"distmb": ours, "bnlearn, scaled from 2": theirs, "ratio": theirs / ours}
    show("100 replicates on andes", [row])


def all_blankets():
    """bnlearn needs minutes here, so it is stopped at eleven times distmb's time."""
    frame, _ = draw("rand1000")
    rows = []
    for algorithm, peer in PEERS.items():
        _, ours = timed(partial(distmb.blanket, frame, None, algorithm=algorithm, threads=1), 0)
        _, theirs = peers.bnlearn(frame, f"{peer}(d, undirected = TRUE)", 11 * ours)
        rows.append({"algorithm": algorithm, "distmb": ours, "bnlearn (inf: stopped)": theirs})
    show("All targets of rand1000", rows)


def threads():
    frame, _ = draw("rand5000")
    rows = []
    for algorithm in "ibn-mb", "hybrid":
        (first, one), (second, two) = (
            timed(partial(distmb.learn, frame, algorithm=algorithm, threads=n), 5) for n in (1, 2)
        )
        same = first.edges.equals(second.edges)
        rows.append({"algorithm": algorithm, "1": one, "2": two, "ratio": one / two, "same": same})
    show("Threads, on rand5000", rows)


def start_up():
    def python(*arguments, **environment):
        command = [sys.executable, *arguments]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)

    with tempfile.TemporaryDirectory() as folder:
        small, wide = Path(folder, "alarm.csv"), Path(folder, "wide.csv")
        draw("alarm")[0].to_csv(small, index=False)
        draw("rand5000")[0].to_csv(wide, index=False)
        demo = partial(python, "-m", "distmb", "demo", NUMBA_CACHE_DIR=folder)
        jobs = {
            "import pandas, numba, networkx": partial(python, "-c", "import pandas,numba,networkx"),
            "distmb --help": partial(python, "-m", "distmb", "--help"),
            "distmb learn alarm.csv": partial(python, "-m", "distmb", "learn", small),
            "distmb demo, first": demo,
            "distmb demo, later": demo,
            "pandas.read_csv, 5,000 x 5,000": partial(pd.read_csv, wide),
            "reading and typing the same": partial(encode, wide),
        }
        show("Start-up", [{"job": k, "seconds": timed(job, 5)[1]} for k, job in jobs.items()])


if __name__ == "__main__":
    main(__doc__, ibn_mb, hybrid, bootstrap, all_blankets, threads, start_up)
