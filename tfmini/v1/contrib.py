"""The corners of `tf.contrib` that courses use: slim's layers, the recurrent cells, and the first form of `tf.data`."""

import inspect
from typing import Any

from tfmini.v1 import data as data
from tfmini.v1 import input_data as _input_data
from tfmini.v1 import losses as _losses
from tfmini.v1 import slim as _slim
from tfmini.v1.framework.namespaces import missing, namespace, tree
from tfmini.v1.framework.nests import nest
from tfmini.v1.framework.variables import global_variables, model_variables, trainable_variables
from tfmini.v1.recurrent import legacy_seq2seq as legacy_seq2seq
from tfmini.v1.recurrent import rnn_cell, sequence_losses, unrolling, wrappers
from tfmini.v1.summary.writer import new_projector_config, visualize_embeddings
from tfmini.v1.train import get_or_create_global_step
from tfmini.v1.vocabulary import VocabularyProcessor


def _names(*modules: Any) -> dict[str, Any]:
    return {name: getattr(module, name) for module in modules for name in module.__all__}


def _predictions_first(loss: Any) -> Any:
    """contrib's losses take the predictions before the labels."""
    labels, predictions, *others = inspect.signature(loss).parameters

    def swapped(*args: Any, **kwargs: Any) -> Any:
        return loss(**dict(zip([predictions, labels, *others][: len(args)], args, strict=True)), **kwargs)

    return swapped


_LOSSES = {
    name: _predictions_first(getattr(_losses, name))
    for name in ("mean_squared_error", "sigmoid_cross_entropy", "softmax_cross_entropy", "sparse_softmax_cross_entropy")
}
_LOSSES |= {name: getattr(_losses, name) for name in ("add_loss", "get_losses", "get_regularization_losses")}
_LOSSES |= {"get_total_loss": _losses.get_total_loss}
_FRAMEWORK = {"arg_scope": _slim.arg_scope, "add_arg_scope": _slim.add_arg_scope, "nest": nest}
_FRAMEWORK |= {"get_or_create_global_step": get_or_create_global_step, "get_model_variables": model_variables}
_FRAMEWORK |= {"get_variables": global_variables, "get_trainable_variables": trainable_variables}
_LAYERS = _names(_slim)
_LAYER_MODULES = dict.fromkeys(["layers", "initializers", "regularizers"], _LAYERS)
_CELLS = {name: value for name, value in vars(rnn_cell).items() if name[0] != "_"}
_RNN = _names(unrolling) | _CELLS | {"OutputProjectionWrapper": wrappers.OutputProjectionWrapper}
_RNN |= {"stack_bidirectional_dynamic_rnn": unrolling.stack_bidirectional_dynamic_rnn}
_RNN_MODULES = dict.fromkeys(["core_rnn", "core_rnn_cell", "core_rnn_cell_impl", "rnn_cell"], _RNN)
_DATASETS = {"datasets": {"mnist": _input_data}}
_PREPROCESSING = {"VocabularyProcessor": VocabularyProcessor}
_PROJECTOR = {"ProjectorConfig": new_projector_config, "visualize_embeddings": visualize_embeddings}

framework = tree("tf.contrib.framework", _FRAMEWORK | {"python": {"ops": _FRAMEWORK}})
layers = tree("tf.contrib.layers", _LAYERS | {"python": {"layers": _LAYERS | _LAYER_MODULES}})
losses = tree("tf.contrib.losses", _LOSSES)
slim = tree("tf.contrib.slim", _LAYERS | _FRAMEWORK | _LAYER_MODULES | {"losses": losses})
rnn = tree("tf.contrib.rnn", _RNN | _RNN_MODULES | {"python": {"ops": _RNN_MODULES}})
seq2seq = namespace("tf.contrib.seq2seq", sequence_losses.sequence_loss)
learn = tree("tf.contrib.learn", _DATASETS | {"python": {"learn": _DATASETS}, "preprocessing": _PREPROCESSING})
tensorboard = tree("tf.contrib.tensorboard", {"plugins": {"projector": _PROJECTOR}})

__getattr__ = missing("tf.contrib")
