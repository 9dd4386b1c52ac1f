"""TensorFlow 1's API over tfmini's engine: `import tfmini.v1 as tf`. docs/tensorflow1.md tells how to use it.

It computes nothing that tfmini can: it turns TensorFlow's arguments into the engine's, and gives the results
TensorFlow's names. In reading order:

framework/      a Tensor is a view of a node, and `tensor_op` makes a TensorFlow function of one on nodes
ops/            the functions of `tf` itself, by family
the rest        one for each of TensorFlow's modules: nn, layers, losses, train/, data/, summary/ and so on
aliasing        lets `import tensorflow` give all this
pictures        draws what a program has built
"""

import builtins as _builtins
import importlib as _importlib
import sys as _sys
import typing as _typing

from tfmini.ops.text import as_bytes as _as_bytes
from tfmini.v1 import errors, flags, initializers, losses, nn, summary, train
from tfmini.v1.errors import OpError
from tfmini.v1.framework import dtypes as _dtypes
from tfmini.v1.framework.dtypes import *
from tfmini.v1.framework.graph import *
from tfmini.v1.framework.messages import *
from tfmini.v1.framework.namespaces import missing as _missing
from tfmini.v1.framework.namespaces import namespace as _namespace
from tfmini.v1.framework.nests import nest
from tfmini.v1.framework.scopes import *
from tfmini.v1.framework.session import *
from tfmini.v1.framework.shapes import *
from tfmini.v1.framework.tensor import *
from tfmini.v1.framework.variables import *
from tfmini.v1.ops import arithmetic as _arithmetic
from tfmini.v1.ops import grouping as _grouping
from tfmini.v1.ops import resampling as _resampling  # a saved graph may have its op
from tfmini.v1.ops.arithmetic import *
from tfmini.v1.ops.arrays import *
from tfmini.v1.ops.control import *
from tfmini.v1.ops.effects import *
from tfmini.v1.ops.grouping import *
from tfmini.v1.ops.loops import *
from tfmini.v1.ops.matrices import *
from tfmini.v1.ops.random import *
from tfmini.v1.ops.random import _categorical
from tfmini.v1.ops.slices import IndexedSlices
from tfmini.v1.ops.sources import *
from tfmini.v1.ops.tensor_array import TensorArray
from tfmini.v1.ops.text import *
from tfmini.v1.ops.while_loops import while_loop

if _typing.TYPE_CHECKING:
    from tfmini.v1 import contrib, data, image, input_data, layers, metrics
    from tfmini.v1.system import get_logger, gfile, logging

__version__ = VERSION = "1.15.0"  # the release whose behaviour this follows, for programs that check
newaxis = None

zeros_initializer, ones_initializer = initializers.zeros, initializers.ones
constant_initializer, variance_scaling_initializer = initializers.constant, initializers.variance_scaling
random_normal_initializer, random_uniform_initializer = initializers.random_normal, initializers.random_uniform
glorot_normal_initializer, glorot_uniform_initializer = initializers.glorot_normal, initializers.glorot_uniform
truncated_normal_initializer, orthogonal_initializer = initializers.truncated_normal, initializers.orthogonal
uniform_unit_scaling_initializer = initializers.uniform_unit_scaling
scalar_summary, histogram_summary = summary.scalar, summary.histogram
merge_summary, merge_all_summaries, Summary = summary.merge, summary.merge_all, summary.Summary


def disable_v2_behavior() -> None:
    """Asks for what this layer always does: graphs, and not eager execution."""


def executing_eagerly() -> _builtins.bool:
    """Always false."""
    return False


disable_eager_execution = disable_resource_variables = disable_v2_behavior

math = _namespace(
    "tf.math",
    *(nn.softmax, nn.log_softmax, nn.softplus, nn.softsign, nn.top_k, nn.in_top_k, nn.l2_normalize),
    **{name: getattr(module, name) for module in (_arithmetic, _grouping) for name in module.__all__},
)
linalg = _namespace(
    "tf.linalg",
    *(matmul, tensordot, norm, eye, trace, cholesky, cross, global_norm, nn.l2_normalize, einsum, svd, qr),
    diag=matrix_diag,
    diag_part=matrix_diag_part,
    matrix_transpose=matrix_transpose,
    transpose=matrix_transpose,
    inv=matrix_inverse,
    det=matrix_determinant,
    solve=matrix_solve,
    eigh=self_adjoint_eig,
    eigvalsh=self_adjoint_eigvals,
    tensor_diag=diag,
    tensor_diag_part=diag_part,
)
random = _namespace(
    "tf.random",
    *(set_random_seed, truncated_normal, multinomial),
    normal=random_normal,
    uniform=random_uniform,
    shuffle=random_shuffle,
    categorical=_categorical,
    set_seed=set_random_seed,
)
debugging = _namespace("tf.debugging", Assert, assert_equal, check_numerics, is_nan, is_inf, is_finite)
dtypes = _namespace("tf.dtypes", cast, **{name: getattr(_dtypes, name) for name in _dtypes.__all__})
app = _namespace("tf.app", flags.run, flags=flags)
strings = _namespace("tf.strings", substr, to_number=string_to_number)
version = _namespace("tf.version", VERSION=VERSION)
test = _namespace(
    "tf.test", is_gpu_available=lambda *_, **__: False, is_built_with_cuda=lambda: False, gpu_device_name=str
)
compat = _namespace(
    "tf.compat",
    _as_bytes,
    v1=_sys.modules[__name__],
    **dict.fromkeys(["as_str", "as_text"], lambda text: _as_bytes(text).decode()),
)

# What many programs never use is imported on first use, so that they start sooner. Each name has its module here.
_LAZY = {name: name for name in ("contrib", "data", "image", "input_data", "layers", "metrics")}
_LAZY |= dict.fromkeys(["examples", "io", "keras", "python"], "inner_modules")
_LAZY |= dict.fromkeys(["get_logger", "gfile", "logging"], "system")


def __getattr__(name: str) -> _typing.Any:
    if name not in _LAZY:
        _missing("tf")(name)
    module = _importlib.import_module(f"{__name__}.{_LAZY[name]}")
    return module if _LAZY[name] == name else getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_OWN_MODULES = ("framework", "ops", "recurrent", "sampling")
__all__ = sorted(name for name in {*globals(), *_LAZY} if name[0] != "_" and name not in _OWN_MODULES)
