"""PyTorch: any module that runs. PyTorch tells of each function that it calls, and of each module around those."""

import copy
import inspect
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch.nn.modules import module as hooks
from torch.utils import _pytree as pytree
from torch.utils.weak import WeakIdKeyDictionary

from tfmini.errors import ArgumentError
from tfmini.io.architecture.description import Weights
from tfmini.io.foreign.source import Source, are_several, as_numbers, keeping_attributes, refusal
from tfmini.io.foreign.torch_functions import step_for
from tfmini.io.foreign.trace import Run, Scope, Step, Tensor, Trace, leaves_of, map_leaves

_ONLY_SIZES = ("zeros_like", "ones_like", "full_like", "empty_like", "new_zeros", "new_ones", "new_full", "new_empty")
_ONLY_FIRST = ("to", "type_as", "view_as", "reshape_as", "expand_as")  # of the second, they take the dtype or the shape
_GUESSED_LENGTH = 12


def source_for(model: Any) -> Source:
    if not isinstance(model, torch.nn.Module):
        raise ArgumentError(f"expected a PyTorch module, but got {type(model).__name__}")
    return TorchSource(model)


class TorchSource(Source):
    def __init__(self, model: Any) -> None:
        wrappers = (torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel)
        while isinstance(model, wrappers) or "_orig_mod" in model._modules:
            model = model.module if isinstance(model, wrappers) else model._orig_mod
        self.is_lazy = any(map(torch.nn.parameter.is_lazy, model.parameters()))
        blank = {id(one): torch.nn.UninitializedBuffer() for one in model.buffers() if torch.nn.parameter.is_lazy(one)}
        self.model = copy.deepcopy(model, blank) if self.is_lazy else model  # running it makes its weights
        self.paths: dict[Any, str] = {}
        self.weights: WeakIdKeyDictionary = WeakIdKeyDictionary()  # of each parameter
        self.stand_ins: dict[int, Any] = {}
        self.cleanup = ExitStack()
        first = next((one for one in model.parameters() if one.is_floating_point()), torch.zeros(0))
        self.dtype, self.device = first.dtype, first.device

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        devices = [self.device] * (self.device.type == "cuda")
        with torch.random.fork_rng(devices), torch.inference_mode(False), torch.enable_grad(), self.cleanup:
            if "torch._dynamo" in sys.modules:  # parts of the model may be compiled
                self.cleanup.enter_context(torch.compiler.set_stance("force_eager"))
            self.borrow(self.model)
            self.cleanup.callback(_set_modes, {module: module.training for module in self.model.modules()})
            self.model.eval()
            yield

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
        if id(tensor) not in self.stand_ins:
            is_parameter = isinstance(tensor, torch.nn.Parameter)
            data = tensor.data if is_parameter and not is_rewritten else tensor.detach().clone()
            stand_in = self.stand_ins[id(tensor)] = torch.nn.Parameter(data, False) if is_parameter else data
            if is_parameter:
                self.weights[stand_in] = Weights(path, tuple(tensor.shape), tensor.requires_grad, id(tensor))
        return self.stand_ins[id(tensor)]

    def protect(self, tensor: Any) -> None:
        """Before a tensor is changed in place: if it is part of a parameter, arrange to put that back."""
        place = tensor.untyped_storage().data_ptr()
        for parameter in [one for one in self.weights.keys() if one.untyped_storage().data_ptr() == place]:  # noqa: SIM118
            self.cleanup.callback(parameter.data.copy_, parameter.data.clone())

    def arrays_in(self, example: Any) -> list[Array]:
        """A tuple holds the arguments of `forward`, and a dict those that go by name."""
        is_named = hasattr(example, "keys") and not hasattr(example, "columns")
        is_several = are_several(example) or (isinstance(example, tuple) and any(map(are_several, example)))
        self.arguments = ((), {**example}) if is_named else (tuple(example) if is_several else (example,), {})
        self.is_one = not is_named and not is_several
        return [*map(as_numbers, [example] if self.is_one else filter(_is_array, pytree.tree_leaves(self.arguments)))]

    def guesses(self) -> Iterable[list[Array]]:
        self.is_one = True
        for module in self._modules_and_listed():
            if isinstance(module, torch.nn.Embedding):
                yield [np.zeros([1, _GUESSED_LENGTH], np.int64)]
            elif isinstance(module, torch.nn.RNNBase):
                yield [np.zeros([1, _GUESSED_LENGTH, module.input_size])]
            elif isinstance(module, torch.nn.modules.conv._ConvNd):
                return  # any size of image that happens to fit would be made up
            elif width := getattr(module, "in_features", 0):  # a forward may ask for the sizes of an image
                yield from ([np.zeros([1, *ones, width])] for ones in ((), (1,), (1, 1)))

    def _modules_and_listed(self) -> Iterator[Any]:
        """The model's modules, and then those that it keeps in plain lists and dicts, which PyTorch does not see."""
        yield from self.model.modules()
        for module in self.model.modules():
            for held in pytree.tree_leaves([value for name, value in vars(module).items() if name != "_modules"]):
                yield from held.modules() if isinstance(held, torch.nn.Module) else ()

    def trace(self, inputs: list[Array]) -> Trace:
        return self._recorded(inputs, keeps_values=False)[0]

    def run(self, inputs: list[Array]) -> Run:
        trace, recorder = self._recorded(inputs, keeps_values=True)
        eps = max(recorder.eps, 2**-10 * (self.device.type == "cuda"))  # a GPU may multiply with fewer digits
        return Run(recorder.values, eps, path=[step.title for step in trace.steps])

    def check_has_weights(self) -> None:
        if self.is_lazy or self.device.type == "meta":
            reason = "it has no weights until it is first called" if self.is_lazy else "its weights hold no data"
            raise refusal(self.whole, reason)

    def _recorded(self, inputs: list[Array], keeps_values: bool) -> tuple[Trace, "_Recorder"]:
        tensors = [torch.tensor(x, dtype=self.dtype if x.dtype.kind == "f" else None).to(self.device) for x in inputs]
        left = iter(tensors)
        args, kwargs = (
            ((tensors[0],), {})
            if self.is_one
            else pytree.tree_map(lambda x: next(left) if _is_array(x) else x, self.arguments)
        )
        if any(map(torch.nn.parameter.is_lazy, self.model.parameters())):
            self.model(*args, **kwargs)
            self.paths = {}
            self.borrow(self.model)
        recorder = _Recorder(self, keeps_values)
        given = {name: recorder.new(tensor, is_data=True) for name, tensor in self._named(args, kwargs)}
        with keeping_attributes(self.paths), recorder.listening():
            result = self.model(*args, **kwargs)
        outputs = [recorder.known(one) for one in pytree.tree_leaves(_plain(result)) if isinstance(one, torch.Tensor)]
        if not (outputs := [one for one in outputs if one.is_data]):
            raise ValueError("its forward gives no tensor that depends on the input")
        parameters = [self.weights.get(one) for one in self.model.parameters()]
        trace = Trace(given, recorder.steps, [*dict.fromkeys(outputs)], [*filter(None, parameters)])
        trace.problem = recorder.problem
        return trace, recorder

    def _named(self, args: Any, kwargs: Any) -> Iterator[tuple[str, Any]]:
        """Each input under the name of its argument."""
        is_script = isinstance(self.model, torch.jit.ScriptModule)
        names = [] if is_script else [*inspect.signature(self.model.forward).parameters]
        by_place = {names[at] if at < len(names) else f"input_{at}": value for at, value in enumerate(args)}
        for name, value in (by_place | kwargs).items():
            tensors = [one for one in pytree.tree_leaves(value) if isinstance(one, torch.Tensor)]
            yield from ((name + f"_{at}" * (len(tensors) > 1), tensor) for at, tensor in enumerate(tensors))


class _Recorder(torch.overrides.TorchFunctionMode):
    """Notes a step for each call of a function such as F.conv2d or Tensor.view, but not for the calls inside that."""

    def __init__(self, source: TorchSource, keeps_values: bool) -> None:
        super().__init__()
        self.source, self.keeps_values, self.thread = source, keeps_values, threading.get_ident()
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
                if module not in self.source.paths:  # it is kept in a plain list, or made on the spot
                    self.source.borrow(module)
            is_leaf = isinstance(module, torch.nn.MultiheadAttention | torch.jit.ScriptModule)
            is_leaf = is_leaf or module._modules.keys() <= {"parametrizations"}
            title = getattr(module, "original_name", type(module).__name__.removeprefix("Parametrized"))
            self.calls += 1
            self.open.append((module, Scope(self.source.paths[module], title, is_leaf, self.calls)))

    def _leave(self, module: Any, args: Any, result: Any) -> None:
        if threading.get_ident() == self.thread and self.open:
            if isinstance(module, torch.jit.ScriptModule) and result is not None:
                with torch._C.DisableTorchFunction():
                    step = Step("", leaves_of(self._known([args, [*module.parameters()]]), Tensor))
                    step.problem = "it is compiled to TorchScript; give the module that it was made from"
                    self._add(step, self.open[-1][1].title, _tensors_in(result), is_data=True)
            self.open.pop()

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, _name_of(function)
        if name in ("shape", "size", "dim", "dtype", "device", "ndim", "__set__", "_version"):
            return function(*args, **kwargs)
        is_in_place = (name.endswith("_") and not name.endswith("__")) or name in _IN_PLACE or kwargs.get("inplace")
        if is_in_place and args and isinstance(args[0], torch.Tensor):
            self.source.protect(args[0]) if not self.known(args[0]).is_data else None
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
            if isinstance(tensor, torch.nn.Parameter) and tensor not in self.source.weights:  # of no module
                self.source.weights[tensor] = Weights("weight", tuple(tensor.shape), tensor.requires_grad, id(tensor))
            is_stored = (
                not self.escaped
                or tensor in self.source.weights
                or any(tensor is one for one in self.source.stand_ins.values())
            )
            if is_stored or not any(one.shape[:1] == tensor.shape[:1] for one in self.escaped):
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

    def new(self, tensor: Any, is_data: bool) -> Tensor:
        self.count += is_data
        dtype = _array(torch.empty(0, dtype=tensor.dtype)).dtype if not tensor.is_quantized else np.dtype("i1")
        shape = None if tensor.is_nested else tuple(tensor.shape)
        found = Tensor(self.count if is_data else None, shape, dtype)
        if not is_data:
            found.read, found.weights = partial(_array, tensor), self.source.weights.get(tensor)
        elif self.keeps_values:
            self.values[found.key] = _array(tensor)
        if tensor.is_floating_point():
            self.eps = max(self.eps, torch.finfo(tensor.dtype).eps)
        self.tensors[tensor] = (found, _version(tensor))
        return found

    def _add(self, step: Step, title: str, results: list[Any], is_data: bool) -> None:
        step.outputs = [self.new(tensor, is_data) for tensor in results]
        step.title, step.part = title, self._part(title)
        step.within = tuple(scope for at, (_, scope) in enumerate(self.open) if at or self._is_one_layer())
        if not torch.is_grad_enabled():
            self.without_gradient.update(step.outputs)
        self.steps.append(step)

    def _is_one_layer(self) -> bool:
        module, scope = self.open[0]
        return scope.is_leaf and type(module).__module__.startswith("torch.")

    def _part(self, title: str) -> str:
        if not self.open:
            return f"the call of {title}"
        module, scope = self.open[-1]
        if scope.is_leaf and type(module).__module__.startswith("torch."):
            return f"the PyTorch module {f'{scope.name!r} ' * bool(scope.name)}({scope.title})"
        return f"the call of {title.strip('_')} in {scope.title}.forward" + f" of {scope.name!r}" * bool(scope.name)


_IN_PLACE = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__idiv__")


def _set_modes(modes: dict[Any, bool]) -> None:
    for module, training in modes.items():
        module.training = training


def _name_of(function: Any) -> str:
    """That of an attribute such as x.T too."""
    name = getattr(function, "__name__", repr(function))
    return str(getattr(function.__self__, "__name__", name) if name == "__get__" else name.partition(".")[0])


def _version(tensor: Any) -> int:
    """How often its memory has been changed in place."""
    return 0 if tensor.is_inference() else int(tensor._version)


def _is_array(value: Any) -> bool:
    return isinstance(value, torch.Tensor | np.ndarray)


def _tensors_in(value: Any) -> list[Any]:
    return leaves_of(value, torch.Tensor)


def _plain(result: Any) -> Any:
    """A forward may give its tensors as the attributes of an object."""
    is_object = not isinstance(result, torch.Tensor | dict | list | tuple) and hasattr(result, "__dict__")
    return vars(result) if is_object else result


def _array(tensor: Any) -> Array:
    is_narrow = tensor.is_floating_point() and tensor.dtype != torch.float64
    return np.array((tensor.float() if is_narrow else tensor).detach().cpu().numpy())
