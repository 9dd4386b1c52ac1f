"""Letting `tensorflow`, and the modules under it that courses import, stand for this layer in one process."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tfmini import v1
from tfmini.errors import RunError, UnsupportedError
from tfmini.v1 import mnist
from tfmini.v1.framework.namespaces import namespace, why_missing


class _MissingModuleError(UnsupportedError, ModuleNotFoundError):
    pass


def _private_modules() -> dict[str, ModuleType]:
    """TensorFlow spreads its public names over many inner modules; here each of those has all the names."""
    inner = {
        "framework": dict.fromkeys(["ops", "dtypes", "constant_op", "tensor_shape", "random_seed"], v1),
        "ops": {
            **dict.fromkeys(["array_ops", "math_ops", "variables", "init_ops", "random_ops", "state_ops"], v1),
            **dict.fromkeys(["control_flow_ops", "clip_ops", "gradients", "gradients_impl"], v1),
            **dict.fromkeys(["nn", "nn_ops", "nn_impl"], v1.nn),
            "variable_scope": v1,
        },
        "training": dict.fromkeys(["saver", "optimizer", "training", "moving_averages"], v1.train),
        "platform": {"gfile": v1.gfile, "flags": v1.flags, "app": v1.app, "tf_logging": v1.logging},
    }
    inner["framework"]["errors"] = v1.errors
    digits = namespace("tf.examples.tutorials.mnist", input_data=mnist)
    return {
        "python": namespace(
            "tf.python", **{key: namespace(f"tf.python.{key}", **names) for key, names in inner.items()}
        ),
        "examples": namespace("tf.examples", tutorials=namespace("tf.examples.tutorials", mnist=digits)),
    }


class _Importer:
    """Imports `tensorflow.a.b` as a module with the names of `tfmini.v1.a.b`."""

    def __init__(self) -> None:
        self._root = namespace("tf", **{name: getattr(v1, name) for name in [*v1.__all__, "__version__"]})
        vars(self._root).update(_private_modules())

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, *parts = name.split(".")
        if top != "tensorflow":
            return None
        module = self._root
        for part in parts:
            module = getattr(module, part, None)  # type: ignore[assignment]
            if not isinstance(module, ModuleType):
                raise _MissingModuleError(why_missing(name))
        return ModuleSpec(name, self, loader_state=module, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(module.__spec__.loader_state)  # type: ignore[union-attr]
        vars(module).update(
            {key: names[key] for key in names if key[0] != "_" or key in ("__version__", "__getattr__")}
        )


def install() -> None:
    """From now on, in this process alone, `import tensorflow` gives this layer."""
    if any(isinstance(finder, _Importer) for finder in sys.meta_path):
        return
    if "tensorflow" in sys.modules:
        raise RunError("TensorFlow itself is already imported; restart the kernel, and put this line before its import")
    sys.meta_path.insert(0, _Importer())
