"""The corners of `tf.contrib` that courses use: slim's layers, the recurrent cells, and the first form of `tf.data`."""

from typing import Any

from tfmini.v1 import data as data
from tfmini.v1 import slim as _slim
from tfmini.v1.framework.namespaces import missing, namespace
from tfmini.v1.framework.variables import global_variables, model_variables, trainable_variables
from tfmini.v1.inner_modules import learn as learn
from tfmini.v1.inner_modules import nest, tree
from tfmini.v1.inner_modules import tensorboard as tensorboard
from tfmini.v1.recurrent import rnn_cell, sequence_losses, unrolling, wrappers
from tfmini.v1.train import get_or_create_global_step


def _names(*modules: Any) -> dict[str, Any]:
    return {name: getattr(module, name) for module in modules for name in module.__all__}


_FRAMEWORK = {"arg_scope": _slim.arg_scope, "add_arg_scope": _slim.add_arg_scope, "nest": nest}
_FRAMEWORK |= {"get_or_create_global_step": get_or_create_global_step, "get_model_variables": model_variables}
_FRAMEWORK |= {"get_variables": global_variables, "get_trainable_variables": trainable_variables}
_LAYERS = _names(_slim)
_LAYER_MODULES = dict.fromkeys(["layers", "initializers", "regularizers"], _LAYERS)

framework = tree("tf.contrib.framework", _FRAMEWORK)
layers = tree("tf.contrib.layers", _LAYERS | {"python": {"layers": _LAYERS | _LAYER_MODULES}})
slim = tree("tf.contrib.slim", _LAYERS | _FRAMEWORK | _LAYER_MODULES)
rnn = namespace(
    "tf.contrib.rnn",
    *(wrappers.InputProjectionWrapper, wrappers.OutputProjectionWrapper, unrolling.stack_bidirectional_dynamic_rnn),
    core_rnn_cell=rnn_cell,
    **_names(unrolling) | {name: value for name, value in vars(rnn_cell).items() if name[0] != "_"},
)
seq2seq = namespace("tf.contrib.seq2seq", sequence_losses.sequence_loss)
legacy_seq2seq = namespace(
    "tf.contrib.legacy_seq2seq",
    *(sequence_losses.sequence_loss_by_example, unrolling.rnn_decoder),
    sequence_loss=sequence_losses.listed_sequence_loss,
)

__getattr__ = missing("tf.contrib")
