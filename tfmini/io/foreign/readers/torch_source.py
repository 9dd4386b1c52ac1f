"""PyTorch: any module that runs."""

import copy
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch.utils import _pytree as pytree

from tfmini.errors import ArgumentError
from tfmini.io.foreign.readers.borrowing import keeping_attributes
from tfmini.io.foreign.readers.examples import are_several, as_numbers, is_by_name
from tfmini.io.foreign.readers.torch_recorder import Recorder, StandIns
from tfmini.io.foreign.source import Source, refusal
from tfmini.io.foreign.trace import Run, Trace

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
        self.stand_ins = StandIns(self.model)
        self.arguments: Any = None  # the example's (args, kwargs), unless it is one input
        first = next((one for one in model.parameters() if one.is_floating_point()), torch.zeros(0))
        self.dtype, self.device = first.dtype, first.device

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        devices = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices), torch.inference_mode(False), torch.enable_grad(), self.stand_ins.cleanup:
            if "torch._dynamo" in sys.modules:  # parts of the model may be compiled
                self.stand_ins.cleanup.enter_context(torch.compiler.set_stance("force_eager"))
            self.stand_ins.borrow(self.model)
            self.stand_ins.cleanup.callback(_set_modes, {module: module.training for module in self.model.modules()})
            self.model.eval()
            yield

    def arrays_in(self, example: Any) -> list[Array]:
        """A tuple holds the arguments of `forward`, and a dict those that go by name."""
        if is_by_name(example):
            self.arguments = (), {**example}
        elif are_several(example) or (isinstance(example, tuple) and any(map(are_several, example))):
            self.arguments = tuple(example), {}
        else:
            return [as_numbers(example)]
        return [as_numbers(one) for one in pytree.tree_leaves(self.arguments) if _is_array(one)]

    def guesses(self) -> Iterable[list[Array]]:
        """Its first layer may tell the shape of its input."""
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
        eps = max(recorder.eps, 2**-10 if self.device.type == "cuda" else 0)  # a GPU may use fewer digits
        return Run(recorder.values, eps, path=[step.title for step in trace.steps])

    def prepare_import(self) -> None:
        if self.is_lazy or self.device.type == "meta":
            reason = "it has no weights until it is first called" if self.is_lazy else "its weights hold no data"
            raise refusal(self.title, reason)

    def _recorded(self, inputs: list[Array], keeps_values: bool) -> tuple[Trace, Recorder]:
        tensors = [torch.tensor(x, dtype=self.dtype if x.dtype.kind == "f" else None).to(self.device) for x in inputs]
        left = iter(tensors)
        args, kwargs = pytree.tree_map(
            lambda x: next(left) if _is_array(x) else x, self.arguments or ((inputs[0],), {})
        )
        if any(map(torch.nn.parameter.is_lazy, self.model.parameters())):
            self.model(*args, **kwargs)
            self.stand_ins.paths = {}
            self.stand_ins.borrow(self.model)
        recorder = Recorder(self.stand_ins, keeps_values)
        given = {name: recorder.new(tensor, is_data=True) for name, tensor in self._named(args, kwargs)}
        with keeping_attributes(self.stand_ins.paths), recorder.listening():
            result = self.model(*args, **kwargs)
        outputs = [recorder.known(one) for one in pytree.tree_leaves(_plain(result)) if isinstance(one, torch.Tensor)]
        if not (outputs := [one for one in outputs if one.is_data]):
            raise ValueError("its forward gives no tensor that depends on the input")
        parameters = [self.stand_ins.weights.get(one) for one in self.model.parameters()]
        trace = Trace(
            given, recorder.steps, [*dict.fromkeys(outputs)], [*filter(None, parameters)], problem=recorder.problem
        )
        return trace, recorder

    def _named(self, args: Any, kwargs: Any) -> Iterator[tuple[str, Any]]:
        """Each input under the name of its argument."""
        is_script = isinstance(self.model, torch.jit.ScriptModule)
        names = [] if is_script else [*inspect.signature(self.model.forward).parameters]
        by_place = {names[at] if at < len(names) else f"input_{at}": value for at, value in enumerate(args)}
        for name, value in (by_place | kwargs).items():
            tensors = [one for one in pytree.tree_leaves(value) if isinstance(one, torch.Tensor)]
            yield from ((f"{name}_{at}" if len(tensors) > 1 else name, tensor) for at, tensor in enumerate(tensors))


def _set_modes(modes: dict[Any, bool]) -> None:
    for module, training in modes.items():
        module.training = training


def _is_array(value: Any) -> bool:
    return isinstance(value, torch.Tensor | np.ndarray)


def _plain(result: Any) -> Any:
    """A forward may give its tensors as the attributes of an object."""
    is_object = not isinstance(result, torch.Tensor | dict | list | tuple) and hasattr(result, "__dict__")
    return vars(result) if is_object else result
