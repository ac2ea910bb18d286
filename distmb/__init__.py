"""Learn Markov blankets and Bayesian networks from tables, on a laptop or a Dask cluster."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that `distmb --help` and workers import only what they need.
_HOMES = {
    "BayesianNetworkClassifier": "front.classifier",
    "Blanket": "model.blanket",
    "Job": "front.job",
    "Knowledge": "data.knowledge",
    "MarkovBlanketSelector": "front.selector",
    "Model": "model.network",
    "Network": "model.network",
    "Oracle": "stats.oracle",
    "blanket": "front.blanket",
    "compare": "graph.distance",
    "cross_validate": "front.crossval",
    "learn": "front.learn",
    "load": "export.formats",
    "submit": "front.job",
}
__all__ = [*_HOMES, "example"]


def __getattr__(name: str) -> Any:
    if name == "example":
        return import_module("distmb.model.example")
    if name not in _HOMES:
        raise AttributeError(f"module 'distmb' has no attribute {name!r}")
    return getattr(import_module(f"distmb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
