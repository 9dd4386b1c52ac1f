"""Letting `tensorflow`, and the modules under it that courses import, stand for this layer in one process."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tfmini import v1
from tfmini.errors import RunError, UnsupportedError
from tfmini.v1.framework.namespaces import why_missing


class _MissingModuleError(UnsupportedError, ModuleNotFoundError):
    pass


class _Importer:
    """Imports `tensorflow.a.b` as a module with the names of `tfmini.v1.a.b`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, *parts = name.split(".")
        if top != "tensorflow":
            return None
        module: Any = v1
        for part in parts:
            module = getattr(module, part, None)
            if not isinstance(module, ModuleType):
                raise _MissingModuleError(why_missing(name))
        return ModuleSpec(name, self, loader_state=module, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = module.__spec__.loader_state  # type: ignore[union-attr]
        public = vars(source).get("__all__") or [name for name in vars(source) if name[0] != "_"]
        special = [name for name in ("__version__", "__getattr__") if name in vars(source)]
        vars(module).update({name: getattr(source, name) for name in [*public, *special]})


def install() -> None:
    """From now on, in this process alone, `import tensorflow` gives this layer."""
    if any(isinstance(finder, _Importer) for finder in sys.meta_path):
        return
    if "tensorflow" in sys.modules:
        raise RunError("TensorFlow itself is already imported; restart the kernel, and put this line before its import")
    sys.meta_path.insert(0, _Importer())
