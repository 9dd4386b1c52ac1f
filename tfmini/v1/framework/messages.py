"""TensorFlow's protocol buffers, as plain objects with the fields and methods that programs use."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, ClassVar

__all__ = ["ConfigProto", "GPUOptions", "GraphOptions", "OptimizerOptions", "RunMetadata", "RunOptions"]


class Repeated(list[Any]):
    """A repeated field of one of TensorFlow's messages: a list that can `add` a new item of its kind."""

    def __init__(self, kind: type, items: Iterable[Any] = ()) -> None:
        super().__init__(items)
        self._kind = kind

    def add(self, **fields: Any) -> Any:
        self.append(self._kind(**fields))
        return self[-1]


@dataclass(repr=False)
class NodeDef:
    """An operation's name, type and inputs."""

    name: str = ""
    op: str = ""
    input: list[str] = field(default_factory=list)
    # Notebooks strip large constants from a graph before they show it. Here there are never any values to strip.
    attr: ClassVar = {"value": SimpleNamespace(tensor=SimpleNamespace(tensor_content=b""))}

    def MergeFrom(self, other: NodeDef) -> None:
        """Become a copy of `other`."""
        vars(self).update(vars(other))

    def __repr__(self) -> str:
        return f'name: "{self.name}"\nop: "{self.op}"\n' + "".join(f'input: "{name}"\n' for name in self.input)


class ConfigProto:
    """Accepts any setting, at any depth, and changes nothing: tfmini has no devices or thread pools to set up."""

    FULL_TRACE = ON_1 = ON_2 = L0 = L1 = NO_TRACE = 0

    def __init__(self, **settings: Any) -> None:
        vars(self).update(settings)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, ConfigProto())


GPUOptions = GraphOptions = OptimizerOptions = RunOptions = RunMetadata = ConfigProto
