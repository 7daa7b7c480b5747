"""Train, score, rank and submit systems for low-resource shared tasks.

The names here are the plugin interface. They load on first use, so that commands which
never meet a plugin start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.core.context import Context, Order
    from harness.core.data import Corpora, Labelled, Pairs, Text, TrainingData
    from harness.core.errors import HarnessError
    from harness.core.system import Options, System

__all__ = [
    "Context",
    "Corpora",
    "HarnessError",
    "Labelled",
    "Options",
    "Order",
    "Pairs",
    "System",
    "Text",
    "TrainingData",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    modules = (import_module(f"harness.core.{home}") for home in ("errors", "data", "context", "system"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
