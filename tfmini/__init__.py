"""tfmini: a small computational graph engine that draws neural networks as the lecture does."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tfmini.autodiff import gradients
from tfmini.errors import Error
from tfmini.graph import (
    Graph,
    Node,
    Op,
    Variable,
    control_dependencies,
    get_default_graph,
    name_scope,
    op,
    reset_default_graph,
    topological_order,
)
from tfmini.graph.dtypes import bool_ as bool
from tfmini.graph.dtypes import float32, float64, int32, int64
from tfmini.graph.queries import ancestors, generations, paths, to_networkx
from tfmini.ops import *
from tfmini.runtime import Session

if TYPE_CHECKING:
    from tfmini import datasets, draw, layers
    from tfmini.draw import plots as plot
    from tfmini.draw.equations import equations
    from tfmini.draw.opview.digraph import to_graphviz
    from tfmini.draw.playground import playground
    from tfmini.draw.summary import summary
    from tfmini.io.onnx_export import to_onnx
    from tfmini.io.sessions import save
    from tfmini.layers.dense import dense
    from tfmini.layers.dropout import dropout
    from tfmini.layers.initializers import glorot_uniform, he_normal, variance_scaling
    from tfmini.network import History, Network
    from tfmini.network.estimators import NetworkClassifier, NetworkRegressor
    from tfmini.network.storage import load
    from tfmini.runtime.gradient_check import check_gradients
    from tfmini.train import *

__version__ = "0.5.0"

# Names that load on first use, to keep `import tfmini` quick: "module" or "module:name".
_LAZY = {
    "check_gradients": "tfmini.runtime.gradient_check:check_gradients",
    "layers": "tfmini.layers",
    "dense": "tfmini.layers.dense:dense",
    "dropout": "tfmini.layers.dropout:dropout",
    "glorot_uniform": "tfmini.layers.initializers:glorot_uniform",
    "he_normal": "tfmini.layers.initializers:he_normal",
    "variance_scaling": "tfmini.layers.initializers:variance_scaling",
    "Network": "tfmini.network:Network",
    "History": "tfmini.network:History",
    "datasets": "tfmini.datasets",
    "draw": "tfmini.draw",
    "to_graphviz": "tfmini.draw.opview.digraph:to_graphviz",
    "to_onnx": "tfmini.io.onnx_export:to_onnx",
    "equations": "tfmini.draw.equations:equations",
    "summary": "tfmini.draw.summary:summary",
    "plot": "tfmini.draw.plots",
    "playground": "tfmini.draw.playground:playground",
    "save": "tfmini.io.sessions:save",
    "load": "tfmini.network.storage:load",
}
# These are left out of `dir` and `import *`, which must work without scikit-learn.
_WITH_SKLEARN = {name: f"tfmini.network.estimators:{name}" for name in ("NetworkClassifier", "NetworkRegressor")}


def _lazy_names() -> dict[str, str]:
    """Those above, and the losses, optimisers and schedules, which a program that only builds graphs never needs."""
    return _LAZY | {name: f"tfmini.train:{name}" for name in importlib.import_module("tfmini.train").__all__}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return [name for name in __dir__() if not name.startswith("_")]
    if not (place := _LAZY.get(name) or _WITH_SKLEARN.get(name) or _lazy_names().get(name)):
        raise AttributeError(f"module 'tfmini' has no attribute {name!r}")
    module, _, member = place.partition(":")
    loaded = importlib.import_module(module)
    globals()[name] = getattr(loaded, member) if member else loaded
    return globals()[name]


def __dir__() -> list[str]:
    inner = {name for name, value in globals().items() if isinstance(value, ModuleType)} - {"errors"}
    return sorted({*globals()} - inner - {"Any", "ModuleType", "TYPE_CHECKING"} | {*_lazy_names()})
