"""The modules inside TensorFlow that courses import by their long names."""

from typing import Any

from tfmini import v1 as tf
from tfmini.v1 import errors, flags, image, initializers, input_data, layers, nn, system, train
from tfmini.v1.framework.namespaces import namespace, tree
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.ops.control import smart_cond
from tfmini.v1.train import averages
from tfmini.v1.train.checkpoints import print_tensors_in_checkpoint_file

# `tensorflow.python` spreads the public names over many modules. Here each of those has them all.
_FAMILIES = """array_ops math_ops variables variable_scope init_ops random_ops state_ops control_flow_ops clip_ops
functional_ops tensor_array_ops"""
_PYTHON: dict[str, Any] = {
    "framework": {
        **dict.fromkeys(["ops", "dtypes", "constant_op"], tf),
        "errors": errors,
        "tensor_shape": {"TensorShape": TensorShape, "Dimension": tf.Dimension, "scalar": lambda: TensorShape([])},
        "tensor_util": {"constant_value": tf.get_static_value, "is_tensor": tf.is_tensor},
    },
    "layers": {"utils": {"smart_cond": smart_cond, "constant_value": tf.get_static_value}, "core": layers},
    "tools": {"inspect_checkpoint": {"print_tensors_in_checkpoint_file": print_tensors_in_checkpoint_file}},
    "pywrap_tensorflow": {"NewCheckpointReader": train.NewCheckpointReader},
    "ops": {
        **dict.fromkeys(_FAMILIES.split(), tf),
        **dict.fromkeys(["nn", "nn_ops", "rnn", "embedding_ops"], nn),
        **dict.fromkeys(["rnn_cell", "rnn_cell_impl"], nn.rnn_cell),
    },
    "training": dict.fromkeys(["saver", "training"], train) | {"moving_averages": averages},
    "platform": {"gfile": system.gfile, "tf_logging": system.logging, "flags": flags},
    "client": {"device_lib": {"list_local_devices": list}},
    "util": {"nest": tf.nest, "deprecation": {}},  # the second is imported only to silence warnings
}
python = tree("tf.python", _PYTHON)
io = namespace("tf.io", tf.decode_csv, tf.read_file, decode_image=image.decode_image, gfile=system.gfile)
examples = tree("tf.examples", {"tutorials": {"mnist": {"input_data": input_data}}})
# Keras is out of scope, but books on TensorFlow 1 take their digits and their initialisers from it.
_SCALED = [f"{author}_{kind}" for author in ("glorot", "he", "lecun") for kind in ("normal", "uniform")]
keras = tree(
    "tf.keras",
    {
        "datasets": {"mnist": {"load_data": input_data.load_data}},
        "initializers": {name: getattr(initializers, name) for name in _SCALED},
    },
)
