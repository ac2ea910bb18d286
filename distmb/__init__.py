"""Learn Markov blankets and Bayesian networks from tables, on a laptop or a Dask cluster."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `distmb --help` and workers import only what they need.
_HOMES = {
    "BayesianNetworkClassifier": "front.classifier",
    "Blanket": "model.blanket",
    "Job": "front.job",
    "Knowledge": "data.knowledge",
    "MarkovBlanketSelector": "front.selector",
    "Model": "model.fitted",
    "Network": "model.network",
    "Oracle": "stats.oracle",
    "blanket": "front.blanket",
    "learn": "front.learn",
    "load": "model.files",
    "submit": "front.job",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'distmb' has no attribute {name!r}")
    return getattr(import_module(f"distmb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
