"""PyTorch: a Sequential of Linear layers, or any module whose forward is such a chain."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import torch.fx
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.io.foreign import activations
from tfmini.io.foreign.source import Run, SourceValues, keeping_attributes, library_class, refusal
from tfmini.io.foreign.stack import DenseStack, Function, Identity

# Outside training, these should leave each observation's values as they are, and in their order.
_WITHOUT_EFFECT = {"identity", "dropout", "alphadropout", "contiguous", "clone", "detach", "float", "double", "to"}
_WITHOUT_EFFECT |= {"cpu", "type", "typeas", "flatten", "unflatten", "view", "reshape", "squeeze", "unsqueeze"}
# The settings of functions, in the order of their arguments, with their defaults. Modules have them as attributes.
_SETTINGS: dict[str, dict[str, Any]] = {
    "leakyrelu": {"negative_slope": 0.01},
    "elu": {"alpha": 1.0},
    "gelu": {"approximate": "none"},
    "softplus": {"beta": 1.0, "threshold": 20.0},
    "hardtanh": {"min_val": -1.0, "max_val": 1.0},
}


@contextmanager
def reading(model: Any) -> Iterator[tuple[DenseStack, Run]]:
    if not isinstance(model, torch.nn.Module):
        raise ArgumentError(f"expected a PyTorch module, but got {type(model).__name__}")
    whole, stack = f"this {type(model).__name__}", DenseStack()
    if isinstance(model, torch.jit.ScriptModule):
        raise refusal(whole, "it is compiled to TorchScript; give the module that it was made from")
    with torch.random.fork_rng(devices=[]), torch.no_grad(), ExitStack() as cleanup:
        tracer, linears = _Tracer(model, cleanup), []
        for call in _chain(tracer, whole):
            if call.op != "call_module":
                kind = _name(call).replace("_", "")
                _add(stack, _call_part(call), kind, _settings(kind, call))
            elif _kind(module := tracer.root.get_submodule(call.target)) in ("linear", "parametrizedlinear"):
                _add_linear(stack, _module_part(call.target, module), module)
                linears.append(module)
            else:
                _add(stack, _module_part(call.target, module), _kind(module), module)
            for user in call.users:
                if not user.users and user.op != "output":
                    stack.passes(f"{_call_part(user)}, whose result is dropped and which may work in place")
        yield stack, partial(_run, model, linears)


class _Caller(torch.nn.Module):
    """Calls the model with x alone, so that its other arguments keep their defaults."""

    def forward(self, x: Any) -> Any:
        return self._modules["model"](x)  # type: ignore[misc]


class _Tracer(torch.fx.Tracer):
    """Follows model(x) outside training. `cleanup` puts back whatever this, or running the model, changes."""

    def __init__(self, model: Any, cleanup: ExitStack) -> None:
        super().__init__()
        self.cleanup, self.copies, self.root = cleanup, dict[int, Any](), _Caller()
        self.borrow(model, "model")
        model.eval()

    def borrow(self, model: Any, prefix: str) -> None:
        """Put it under the root, with copies of its tensors on the CPU, which a forward is free to change."""
        for name, module in model.named_modules(prefix=prefix):
            if any(map(torch.nn.parameter.is_lazy, module.parameters(recurse=False))):
                raise refusal(_module_part(name, module), "it has no weights until it is first called")
        self.cleanup.enter_context(keeping_attributes(model.modules()))
        for module in model.modules():
            for tensors in (module._parameters, module._buffers, vars(module)):
                for name, tensor in tensors.items():
                    if isinstance(tensor, torch.Tensor):
                        copy = tensor.detach().to("cpu", copy=True)
                        copy = torch.nn.Parameter(copy, False) if isinstance(tensor, torch.nn.Parameter) else copy
                        tensors[name] = self.copies.setdefault(id(tensor), copy)
        self.root.add_module(prefix, model)

    def is_leaf_module(self, module: Any, path: str) -> bool:
        return super().is_leaf_module(module, path) or _kind(module) == "linear"

    def call_module(self, module: Any, _: Any, args: Any, kwargs: Any) -> Any:
        """Without the module's hooks, which expect real tensors. The check tells whether they change anything."""
        return super().call_module(module, module.forward, args, kwargs)

    def path_of_module(self, module: Any) -> str:
        """Also for a module that is kept in a plain list, or made on the spot as in nn.ReLU()(z)."""
        if (name := next((name for name, one in self.root.named_modules() if one is module), None)) is None:
            self.borrow(module, name := f"unregistered_{len(self.root._modules)}")
        return name


def _kind(module: Any) -> str:
    return (library_class(module, "torch", "forward") or "").lower()


def _module_part(path: str, module: Any) -> str:
    hook = ", with a hook" if module._forward_hooks or module._forward_pre_hooks else ""
    return f"the PyTorch module {path.removeprefix('model.')!r} ({type(module).__name__}{hook})"


def _name(call: Any) -> str:
    return str(getattr(call.target, "__name__", call.target))


def _call_part(call: Any) -> str:
    owners = [kind.__name__ for _, kind in call.meta["nn_module_stack"].values()]
    owner = owners[-2 if call.op == "call_module" else -1]
    return f"the call of {_name(call).removeprefix('model.')} in {owner}.forward"


def _chain(tracer: _Tracer, whole: str) -> list[Any]:
    """The calls that lead from the input to the output."""
    try:
        graph = tracer.trace(tracer.root)
    except Exception as error:
        raise refusal(whole, f"its forward cannot be followed ({error!s:.200})") from error
    calls, call = [], next(node for node in graph.nodes if node.op == "output").args[0]
    if not isinstance(call, torch.fx.Node):
        raise refusal(whole, "its forward gives several outputs or none, and a network has one")
    while call.op != "placeholder":
        if not call.all_input_nodes or call.op == "get_attr":
            name = _name(call).removeprefix("model.")
            raise refusal(f"the tensor {name!r} of {whole}", "it is used outside a Linear layer")
        calls.append(call)
        call = call.all_input_nodes[0]
    return calls[::-1]


def _run(model: Any, linears: list[Any], rows: Array) -> SourceValues:
    """A forward that starts by flattening may ask for the sizes of an image, or take one observation at a time."""
    x, failures = torch.tensor(rows, dtype=linears[0].weight.dtype), []
    eps = max(torch.finfo(one.weight.dtype).eps for one in linears)
    for batches in ([x], [x[:, None]], [x[:, None, None]], x.split(1)):
        try:
            runs = [_recorded(model, linears, batch) for batch in batches]
        except (RuntimeError, ValueError, IndexError) as error:
            failures.append(error)
        else:
            *seen, outputs = runs[0] if len(runs) == 1 else map(np.stack, zip(*runs, strict=True))
            return SourceValues(_array(x), seen, outputs, eps=eps)
    raise failures[0]


def _recorded(model: Any, linears: list[Any], x: Any) -> list[Array]:
    """What goes into each call of a Linear layer, and then the output."""
    seen = []

    def record(_: Any, args: Any, kwargs: Any) -> None:
        seen.append(_array(*args, *kwargs.values()))

    with keeping_attributes(linears):
        for module in set(linears):
            module.register_forward_pre_hook(record, with_kwargs=True)
        outputs = _array(model(x.clone()))
    return [*seen, outputs]


def _add_linear(stack: DenseStack, part: str, module: Any) -> None:
    if module._forward_pre_hooks:  # pruning, for one, works the weights out anew before each call
        module(module.weight.new_zeros(1, module.in_features))
    W, b = module.weight, module.bias
    # Several modules may hold the same Parameter. A tensor that is worked out belongs to its module alone.
    identity = Identity(*(id(one if isinstance(one, torch.nn.Parameter | None) else module) for one in (W, b)))
    others = [step.identity for step in stack.steps if step.identity != identity]
    if b is not None and any(other.biases == identity.biases for other in others):
        raise refusal(part, "it shares its biases with an earlier layer, but not its weights")
    stack.dense(part, _array(W).T, None if b is None else _array(b), identity)


def _settings(kind: str, call: Any) -> SimpleNamespace:
    """The arguments of a function, as the attributes that its module would have."""
    defaults = _SETTINGS.get(kind, {})
    return SimpleNamespace(**defaults | dict(zip(defaults, call.args[1:], strict=False)) | call.kwargs)


def _add(stack: DenseStack, part: str, kind: str, settings: Any) -> None:
    if kind in _WITHOUT_EFFECT:
        stack.passes(part)
    else:
        stack.activate(part, _activation(part, kind, settings))


def _activation(part: str, kind: str, settings: Any) -> Function:
    match kind:
        case "leakyrelu":
            return activations.leaky_relu(settings.negative_slope)
        case "elu":
            return activations.elu(settings.alpha)
        case "gelu":
            return activations.gelu(settings.approximate == "tanh")
        case "hardtanh":
            return activations.clipped(settings.min_val, settings.max_val)
        case "softplus" if (settings.beta, settings.threshold) != (1, 20):
            beta, threshold = settings.beta, settings.threshold
            return lambda z: ops.where(beta * z > threshold, z, ops.softplus(beta * z) / beta)
    if kind == "linear" or (function := activations.named(kind)) is None:
        raise refusal(part)
    return function


def _array(tensor: Any) -> np.ndarray:
    return np.array((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().numpy())
