"""Synthetic networks: a video quality-of-experience example, and random ones of any size."""

from __future__ import annotations

import numpy as np

from distmb.data.table import Column
from distmb.model.network import Model
from distmb.parameters.families import Family, Tabular

# Each variable's levels; the cuts between them on a hidden score; and what each level of each
# parent adds to that score. The numbers are invented to be plausible: nothing here was measured.
_QOE: dict[str, tuple[list, list[float], dict[str, list[float]]]] = {
    "Connection": (["mobile", "wifi", "fibre"], [-0.6, 0.9], {}),
    "Congestion": (["low", "high"], [0.3], {}),
    "Device": (["phone", "laptop", "tv"], [-0.6, 0.7], {}),
    "Content": (["talk", "film", "sport"], [-0.8, 0.7], {}),
    "Bandwidth": (
        ["low", "medium", "high"],
        [-1.1, 1.1],
        {"Connection": [-2.0, 0.0, 2.0], "Congestion": [1.0, -1.2]},
    ),
    "PacketLoss": (
        ["rare", "frequent"],
        [0.4],
        {"Connection": [1.4, 0.0, -1.6], "Congestion": [-1.0, 1.2]},
    ),
    "Resolution": (
        ["SD", "HD", "UHD"],
        [-1.3, 1.3],
        {"Bandwidth": [-2.0, 0.0, 2.0], "Device": [-1.5, 0.0, 1.5]},
    ),
    "Stalling": (
        ["never", "brief", "long"],
        [-0.7, 1.5],
        {"Bandwidth": [1.6, 0.0, -1.6], "PacketLoss": [-1.1, 1.1]},
    ),
    "Artefacts": (
        ["unnoticed", "visible"],
        [0.2],
        {"PacketLoss": [-1.4, 1.4], "Content": [-1.4, 0.0, 1.4]},
    ),
    "QoE": (
        [1, 2, 3, 4, 5],
        [-5.4, -1.8, 1.8, 5.4],
        {"Resolution": [-2.6, 0.4, 2.4], "Stalling": [3.4, 0.0, -3.8], "Artefacts": [1.6, -1.8]},
    ),
}


def qoe_model() -> Model:
    """A synthetic network of nine factors of a video stream and the viewer's rating, `QoE`.

    The network decides the bandwidth and the packet loss. With the device and the content, these
    decide the resolution, the stalling and the artefacts, which the viewer rates from 1 to 5.
    """
    columns, families = [], {}
    for name, (levels, cuts, effects) in _QOE.items():
        score = sum(np.ix_(*effects.values()), np.zeros(()))
        below = 1 / (1 + np.exp(score[..., None] - cuts))
        families[name] = Tabular(tuple(effects), np.diff(below, prepend=0, append=1))
        columns.append(Column(name, "categorical", tuple(levels), reason="synthetic"))
    return Model.from_families(columns, families)


def random_model(size: int, seed: int = 0) -> Model:
    """A sparse random network: 2 to 4 levels a variable, and 1.5 parents on average, 4 at most."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(2, 5, size)
    order = rng.permutation(size)
    families: dict[str, Family] = {}
    for place, child in enumerate(order):
        parents = order[rng.choice(place, min(place, 4, rng.poisson(1.5)), replace=False)]
        table = rng.dirichlet([0.5] * levels[child], tuple(levels[parents]))
        families[f"v{child}"] = Tabular(tuple(f"v{parent}" for parent in parents), table)
    columns = (Column(f"v{v}", "categorical", tuple(range(n))) for v, n in enumerate(levels))
    return Model.from_families(columns, families)
