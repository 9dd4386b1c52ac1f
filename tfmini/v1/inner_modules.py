"""The modules inside TensorFlow that courses import by their long names."""

from types import ModuleType
from typing import Any

from tfmini.v1 import errors, flags, input_data, nn, system, train
from tfmini.v1.framework.namespaces import namespace


def _tree(dotted: str, content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    return namespace(dotted, **{name: _tree(f"{dotted}.{name}", part) for name, part in content.items()})


def python_modules(tf: ModuleType) -> ModuleType:
    """`tensorflow.python`, which spreads the public names over many modules; here each of those has them all."""
    families = "array_ops math_ops variables variable_scope init_ops random_ops state_ops control_flow_ops clip_ops"
    content = {
        "framework": dict.fromkeys(["ops", "dtypes", "constant_op", "tensor_shape"], tf) | {"errors": errors},
        "ops": dict.fromkeys(families.split(), tf) | dict.fromkeys(["nn", "nn_ops"], nn),
        "training": dict.fromkeys(["saver", "training"], train),
        "platform": {"gfile": system.gfile, "tf_logging": system.logging, "flags": flags},
        "client": {"device_lib": {"list_local_devices": list}},
        "util": {"deprecation": {}},  # imported only to silence warnings
    }
    return _tree("tf.python", content)


examples = _tree("tf.examples", {"tutorials": {"mnist": {"input_data": input_data}}})
learn = _tree("tf.contrib.learn", {"python": {"learn": {"datasets": {"mnist": input_data}}}})
# Keras is out of scope, but books on TensorFlow 1 fetch their digits through it.
keras = _tree("tf.keras", {"datasets": {"mnist": {"load_data": input_data.load_data}}})
