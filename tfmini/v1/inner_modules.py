"""The modules inside TensorFlow that courses import by their long names."""

from types import ModuleType
from typing import Any

from tfmini.v1 import errors, flags, initializers, input_data, nn, system, train
from tfmini.v1.framework import nests
from tfmini.v1.framework.namespaces import namespace
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.ops.control import smart_cond
from tfmini.v1.summary import writer
from tfmini.v1.train import averages
from tfmini.v1.train.checkpoints import print_tensors_in_checkpoint_file
from tfmini.v1.vocabulary import VocabularyProcessor


def tree(dotted: str, content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    return namespace(dotted, **{name: tree(f"{dotted}.{name}", part) for name, part in content.items()})


def python_modules(tf: ModuleType) -> ModuleType:
    """`tensorflow.python`, which spreads the public names over many modules; here each of those has them all."""
    families = "array_ops math_ops variables variable_scope init_ops random_ops state_ops control_flow_ops clip_ops"
    families += " functional_ops tensor_array_ops"
    content = {
        "framework": {
            **dict.fromkeys(["ops", "dtypes", "constant_op"], tf),
            "errors": errors,
            "tensor_shape": {"TensorShape": TensorShape, "Dimension": tf.Dimension, "scalar": lambda: TensorShape([])},
            "tensor_util": {"constant_value": tf.get_static_value, "is_tensor": tf.is_tensor},
        },
        "layers": {"utils": {"smart_cond": smart_cond, "constant_value": tf.get_static_value}, "core": tf.layers},
        "tools": {"inspect_checkpoint": {"print_tensors_in_checkpoint_file": print_tensors_in_checkpoint_file}},
        "pywrap_tensorflow": {"NewCheckpointReader": train.NewCheckpointReader},
        "ops": {
            **dict.fromkeys(families.split(), tf),
            **dict.fromkeys(["nn", "nn_ops", "rnn", "embedding_ops"], nn),
            **dict.fromkeys(["rnn_cell", "rnn_cell_impl"], nn.rnn_cell),
        },
        "training": dict.fromkeys(["saver", "training"], train) | {"moving_averages": averages},
        "platform": {"gfile": system.gfile, "tf_logging": system.logging, "flags": flags},
        "client": {"device_lib": {"list_local_devices": list}},
        "util": {"nest": nest, "deprecation": {}},  # the second is imported only to silence warnings
    }
    return tree("tf.python", content)


nest = namespace(
    "tf.nest", nests.flatten, nests.is_nested, nests.map_structure, nests.pack_sequence_as, is_sequence=nests.is_nested
)
examples = tree("tf.examples", {"tutorials": {"mnist": {"input_data": input_data}}})
learn = tree(
    "tf.contrib.learn",
    {
        "python": {"learn": {"datasets": {"mnist": input_data}}},
        "datasets": {"mnist": input_data},
        "preprocessing": {"VocabularyProcessor": VocabularyProcessor},
    },
)
_projector = {"ProjectorConfig": writer.new_projector_config, "visualize_embeddings": writer.visualize_embeddings}
tensorboard = tree("tf.contrib.tensorboard", {"plugins": {"projector": _projector}})
# Keras is out of scope, but books on TensorFlow 1 take their digits and their initialisers from it.
_SCALED = [f"{author}_{kind}" for author in ("glorot", "he", "lecun") for kind in ("normal", "uniform")]
keras = tree(
    "tf.keras",
    {
        "datasets": {"mnist": {"load_data": input_data.load_data}},
        "initializers": {name: getattr(initializers, name) for name in _SCALED},
    },
)
