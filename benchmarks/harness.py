"""What the benchmarks share: reference data from ../shared, timing, and printing."""

import sys
import warnings
from pathlib import Path
from time import perf_counter

import pandas as pd

import distmb
from distmb.data.messages import DataWarning

SHARED = Path(__file__).resolve().parents[2] / "shared"
REAL = SHARED / "data" / "real"
sys.path.insert(0, str(SHARED))
warnings.simplefilter("ignore", DataWarning)

import mechanisms  # noqa: E402
import yardstick  # noqa: E402


def draw(name, rows=5000, seed=1):
    """A sample of a reference network, and the true graph over its columns."""
    if name.startswith(("curved", "bent", "skewed", "dirty", "sticky", "grouped", "lagged")):
        return mechanisms.draw(name, rows, seed)
    return yardstick.draw(yardstick.load(name), rows, seed)


def judge(net, truth):
    return yardstick.distance(set(net.cpdag.edges), truth)


def judge_arcs(net, truth):
    """Against the true arcs themselves, of any lag. An open edge is half an error."""
    edges, both = net.edges, net.edges[~net.edges.directed]
    arcs = {*zip(edges.source, edges.target), *zip(both.target, both.source)}  # noqa: B905
    return mechanisms.arc_errors({arc for arc in arcs if "group" not in arc}, truth)


def warm_up():
    """Compile or load every kernel, so that no timing includes that."""
    for name in "rand150", "gauss150", "mixed20", "curved20", "sticky20":
        distmb.learn(draw(name, 200)[0], threads=1)


def timed(work, repeat_within=2.0):
    """The result and the wall time; the median of three if the work is short."""
    seconds = []
    while not seconds or (len(seconds) < 3 and seconds[0] < repeat_within):
        start = perf_counter()
        result = work()
        seconds.append(perf_counter() - start)
    return result, sorted(seconds)[len(seconds) // 2]


def show(title, rows):
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)


def main(description, *parts):
    """Run the parts named on the command line, or all of them."""
    by_name = {part.__name__: part for part in parts}
    if set(sys.argv[1:]) - set(by_name):
        sys.exit(f"{description}\nParts: {', '.join(by_name)}")
    warm_up()
    for name in sys.argv[1:] or by_name:
        by_name[name]()
