"""Letting `tensorflow`, and the modules under it that courses import, stand for this layer in one process."""

import sys
from functools import reduce
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn, cast

from tfmini import v1
from tfmini.errors import RunError
from tfmini.v1.framework.namespaces import MissingNameError, missing, why_missing


class _Absent(ModuleType):
    """What importing a part that this layer lacks gives. Programs import more than they use, so only use fails."""

    def __getattr__(self, name: str) -> NoReturn:
        missing(self.__name__)(name)

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise MissingNameError(why_missing(self.__name__))

    __mro_entries__ = __call__


class _Importer:
    """Imports `tensorflow.a.b` as a module with the names of `tfmini.v1.a.b`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, *parts = name.split(".")
        if top != "tensorflow":
            return None
        source = reduce(lambda module, part: getattr(module, part, None), parts, cast(Any, v1))
        is_module = isinstance(source, ModuleType | None)
        return ModuleSpec(name, self, loader_state=source, is_package=True) if is_module else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return None if spec.loader_state else _Absent(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if source := module.__spec__.loader_state:  # type: ignore[union-attr]
            own = vars(source)
            public = own.get("__all__") or [name for name in own if name[0] != "_"]
            special = ["__all__", "__version__", "__getattr__", "__dir__"]  # which also give the names that load later
            vars(module).update({name: own[name] for name in [*public, *special] if name in own})


def install() -> None:
    """From now on, in this process alone, `import tensorflow` gives this layer."""
    if any(isinstance(finder, _Importer) for finder in sys.meta_path):
        return
    if "tensorflow" in sys.modules:
        raise RunError("TensorFlow itself is already imported; restart the kernel, and put this line before its import")
    sys.meta_path.insert(0, _Importer())
