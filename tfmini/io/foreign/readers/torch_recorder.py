"""Recording a PyTorch model while it runs. PyTorch tells of each function that it calls, and of each module."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch.nn.modules import module as hooks
from torch.utils.weak import WeakIdKeyDictionary

from tfmini.io.architecture.description import Weights
from tfmini.io.foreign.readers.borrowing import keeping_attributes
from tfmini.io.foreign.readers.torch_functions import step_for
from tfmini.io.foreign.trace import Scope, Step, Tensor, leaves_of, map_leaves

_QUESTIONS = ("shape", "size", "dim", "dtype", "device", "ndim", "__set__", "_version")  # they make no tensor
_IN_PLACE = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__idiv__")
_ONLY_SIZES = {"zeros_like", "ones_like", "full_like", "empty_like"}  # they ignore the values of their tensors
_ONLY_SIZES |= {"new_zeros", "new_ones", "new_full", "new_empty", "new_tensor"}
_ONLY_FIRST = ("to", "type_as", "view_as", "reshape_as", "expand_as")  # of the second, they take the dtype or the shape


class StandIns:
    """While a model is borrowed, it has stand-ins for its tensors. Closing `cleanup` gives it back its own."""

    def __init__(self, model: Any) -> None:
        self.model, self.cleanup = model, ExitStack()
        self.paths: dict[Any, str] = {}  # of each module
        self.weights: WeakIdKeyDictionary = WeakIdKeyDictionary()  # of each parameter's stand-in
        self.tensors: dict[int, Any] = {}  # by the id of the model's own

    def borrow(self, model: Any) -> None:
        """Give it stand-ins for its tensors: copies of buffers, and parameters that keep no gradients."""
        modules = {module: path for path, module in model.named_modules() if module not in self.paths}
        self.paths |= modules if model is self.model else dict.fromkeys(modules, "")
        self.cleanup.enter_context(keeping_attributes(modules))
        for module in (one for one in modules if not isinstance(one, torch.jit.ScriptModule)):
            for tensors in (module._parameters, module._buffers, vars(module)):
                for name, tensor in tensors.items():
                    if isinstance(tensor, torch.Tensor) and not torch.nn.parameter.is_lazy(tensor):
                        path = f"{self.paths[module]}.{name}".lstrip(".")
                        tensors[name] = self._stand_in(tensor, path, bool(getattr(module, "max_norm", None)))

    def _stand_in(self, tensor: Any, path: str, is_rewritten: bool) -> Any:
        if tensor in self.weights:
            return tensor
        if id(tensor) not in self.tensors:
            is_parameter = isinstance(tensor, torch.nn.Parameter)
            data = tensor.data if is_parameter and not is_rewritten else tensor.detach().clone()
            stand_in = self.tensors[id(tensor)] = torch.nn.Parameter(data, False) if is_parameter else data
            if is_parameter:
                self.weights[stand_in] = Weights(path, tuple(tensor.shape), tensor.requires_grad, id(tensor))
        return self.tensors[id(tensor)]

    def protect(self, tensor: Any) -> None:
        """Before a tensor is changed in place: if it is part of a parameter, arrange to put that back."""
        place = tensor.untyped_storage().data_ptr()
        for parameter in [one for one in self.weights.keys() if one.untyped_storage().data_ptr() == place]:  # noqa: SIM118
            self.cleanup.callback(parameter.data.copy_, parameter.data.clone())


class Recorder(torch.overrides.TorchFunctionMode):
    """Notes a step for each call of a function such as F.conv2d or Tensor.view, but not for the calls inside that."""

    def __init__(self, stand_ins: StandIns, keeps_values: bool) -> None:
        super().__init__()
        self.stand_ins, self.keeps_values, self.thread = stand_ins, keeps_values, threading.get_ident()
        self.steps: list[Step] = []
        self.open: list[tuple[Any, Scope]] = []  # the modules that are being called
        self.tensors: WeakIdKeyDictionary = WeakIdKeyDictionary()  # each one's Tensor, and its version then
        self.values: dict[Any, Array] = {}
        self.without_gradient: set[Tensor] = set()
        self.escaped: list[Tensor] = []  # went to NumPy or Python
        self.count, self.calls, self.eps = 0, 0, 0.0
        self.problem: tuple[str, str] | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        with (
            hooks.register_module_forward_pre_hook(self._enter),
            hooks.register_module_forward_hook(self._leave, always_call=True),
            self,
        ):
            yield

    def _enter(self, module: Any, _: Any) -> None:
        if threading.get_ident() == self.thread:
            with torch._C.DisableTorchFunction():
                if module not in self.stand_ins.paths:  # it is kept in a plain list, or made on the spot
                    self.stand_ins.borrow(module)
            is_leaf = isinstance(module, torch.nn.MultiheadAttention | torch.jit.ScriptModule)
            is_leaf = is_leaf or module._modules.keys() <= {"parametrizations"}
            title = getattr(module, "original_name", type(module).__name__.removeprefix("Parametrized"))
            self.calls += 1
            self.open.append((module, Scope(self.stand_ins.paths[module], title, is_leaf, self.calls)))

    def _leave(self, module: Any, args: Any, result: Any) -> None:
        if threading.get_ident() == self.thread and self.open:
            if isinstance(module, torch.jit.ScriptModule) and result is not None:
                with torch._C.DisableTorchFunction():
                    problem = "it is compiled to TorchScript; give the module that it was made from"
                    step = Step.unknown(self._known([args, [*module.parameters()]]), problem)
                    self._add(step, self.open[-1][1].title, _tensors_in(result), is_data=True)
            self.open.pop()

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, _name_of(function)
        if name in _QUESTIONS:
            return function(*args, **kwargs)
        is_in_place = (name.endswith("_") and not name.endswith("__")) or name in _IN_PLACE or kwargs.get("inplace")
        if is_in_place and args and isinstance(args[0], torch.Tensor) and not self.known(args[0]).is_data:
            self.stand_ins.protect(args[0])
        given = self._known((args, kwargs))
        operands = leaves_of(given, Tensor)
        result = function(*args, **kwargs)
        if "dropout" in name and not is_in_place and args and result is args[0]:
            result = result.view_as(result)  # or else a skip connection would seem to pass through it
        results = [args[0]] if name == "__setitem__" else _tensors_in(result)
        operands = operands[: 0 if name in _ONLY_SIZES else 1 if name in _ONLY_FIRST else None]
        is_data = any(one.is_data for one in operands) or name in ("randn_like", "rand_like")
        if results:
            step = step_for(name, *given) or Step("", operands)
            if not torch._C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled():
                step.problem = "it is part of an autograd.Function, which has a gradient of its own"
            self._add(step, name.strip("_"), results, is_data)
        elif is_data and name == "__bool__":
            self.problem = self.problem or (self._part(name), "it decides what to do by the values of its input")
        elif is_data and name in ("numpy", "__array__", "tolist"):
            self.escaped = operands
        return result

    def _known(self, value: Any) -> Any:
        return map_leaves(lambda one: self.known(one) if isinstance(one, torch.Tensor) else one, value)

    def known(self, tensor: Any) -> Tensor:
        """What a tensor stands for now."""
        if tensor not in self.tensors:
            if isinstance(tensor, torch.nn.Parameter) and tensor not in self.stand_ins.weights:  # of no module
                self.stand_ins.weights[tensor] = Weights(
                    "weight", tuple(tensor.shape), tensor.requires_grad, id(tensor)
                )
            if not self._comes_from_numpy(tensor):
                return self.new(tensor, is_data=False)
            self._add(Step("", self.escaped), "NumPy", [tensor], is_data=True)
            self.steps[-1].part = "what the model does in NumPy"
            self.steps[-1].within = tuple(scope for scope in self.steps[-1].within if not scope.is_leaf)
        found, version = self.tensors[tensor]
        if found.is_data and version != _version(tensor):
            step = Step("", [found], problem="a view of its input was changed in place")
            self._add(step, "change in place", [tensor], is_data=True)
        elif found in self.without_gradient and torch.is_grad_enabled() and self.open:
            self._add(Step("detach", [found]), "detach", [tensor], found.is_data)
        return self.tensors[tensor][0]

    def _comes_from_numpy(self, tensor: Any) -> bool:
        """A tensor that no step made is a constant, unless data with as many rows has gone out to NumPy."""
        if not any(one.shape[:1] == tensor.shape[:1] for one in self.escaped):
            return False
        return tensor not in self.stand_ins.weights and all(
            tensor is not one for one in self.stand_ins.tensors.values()
        )

    def new(self, tensor: Any, is_data: bool) -> Tensor:
        self.count += is_data
        dtype = _array(torch.empty(0, dtype=tensor.dtype)).dtype if not tensor.is_quantized else np.dtype("i1")
        shape = None if tensor.is_nested else tuple(tensor.shape)
        found = Tensor(self.count if is_data else None, shape, dtype)
        if not is_data:
            found.read, found.weights = partial(_array, tensor), self.stand_ins.weights.get(tensor)
        elif self.keeps_values:
            self.values[found.key] = _array(tensor)
        if tensor.is_floating_point():
            self.eps = max(self.eps, torch.finfo(tensor.dtype).eps)
        self.tensors[tensor] = (found, _version(tensor))
        return found

    def _add(self, step: Step, title: str, results: list[Any], is_data: bool) -> None:
        step.outputs = [self.new(tensor, is_data) for tensor in results]
        step.title, step.part = title, self._part(title)
        step.within = tuple(
            scope for at, (module, scope) in enumerate(self.open) if at or _is_torch_layer(module, scope)
        )
        if not torch.is_grad_enabled():
            self.without_gradient.update(step.outputs)
        self.steps.append(step)

    def _part(self, title: str) -> str:
        """How errors call the step that is being noted."""
        if not self.open:
            return f"the call of {title}"
        module, scope = self.open[-1]
        if _is_torch_layer(module, scope):
            return "the PyTorch module " + (f"{scope.name!r} ({scope.title})" if scope.name else f"({scope.title})")
        return f"the call of {title.strip('_')} in {scope.title}.forward" + (
            f" of {scope.name!r}" if scope.name else ""
        )


def _is_torch_layer(module: Any, scope: Scope) -> bool:
    return scope.is_leaf and type(module).__module__.startswith("torch.")


def _name_of(function: Any) -> str:
    """That of an attribute such as x.T too."""
    name = getattr(function, "__name__", repr(function))
    return str(getattr(function.__self__, "__name__", name) if name == "__get__" else name.partition(".")[0])


def _version(tensor: Any) -> int:
    """How often its memory has been changed in place."""
    return 0 if tensor.is_inference() else int(tensor._version)


def _tensors_in(value: Any) -> list[Any]:
    return leaves_of(value, torch.Tensor)


def _array(tensor: Any) -> Array:
    is_narrow = tensor.is_floating_point() and tensor.dtype != torch.float64
    return np.array((tensor.float() if is_narrow else tensor).detach().cpu().numpy())
