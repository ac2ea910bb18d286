"""Small tables with a known graph, and ways to read a result."""

import numpy as np
import pandas as pd

import distmb

CHAIN = {frozenset(pair) for pair in ("ab", "bc", "cd")}


def skeleton(data, **options):
    net = data if isinstance(data, distmb.Network) else distmb.learn(data, **options)
    return set(map(frozenset, zip(net.edges.source, net.edges.target, strict=True)))


def pairs(*texts):
    return {frozenset(text.split()) for text in texts}


def arcs(net):
    edges = net.edges[net.edges.directed]
    return set(zip(edges.source, edges.target, strict=True))


def chain(noise, slope=0.7):
    """a -> b -> c -> d on these columns of noise; any further ones stay apart."""
    values = np.array(noise, float)
    for v in 1, 2, 3:
        values[:, v] += slope * values[:, v - 1]
    return pd.DataFrame(values, columns=list("abcdefghijklmnopqrstuvwxyz"[: values.shape[1]]))


def chain_of_labels(rng, rows, size=4):
    flips = rng.random((rows, size)) < [0.5] + [0.2] * (size - 1)
    return pd.DataFrame(
        np.array(["no", "yes"])[flips.cumsum(axis=1) % 2], columns=list("abcdefgh"[:size])
    )


def drifting(rng, rows, columns, memory=0.95):
    values = rng.normal(size=(rows, columns))
    for row in range(1, rows):
        values[row] += memory * values[row - 1]
    return values * np.sqrt(1 - memory**2)
