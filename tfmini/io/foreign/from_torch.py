"""PyTorch: a Sequential of Linear layers, or any module whose forward is such a chain."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import torch.fx

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.io.blueprint import Activation, Assembly, Blueprint, refusal
from tfmini.io.foreign import activations, library_class

_WITHOUT_EFFECT = {"identity", "dropout", "alphadropout", "squeeze", "contiguous", "float", "double"}
# The settings of functions, in the order of their arguments, with their defaults. Modules have them as attributes.
_SETTINGS: dict[str, dict[str, Any]] = {
    "leakyrelu": {"negative_slope": 0.01},
    "elu": {"alpha": 1.0},
    "gelu": {"approximate": "none"},
    "softplus": {"beta": 1.0, "threshold": 20.0},
    "hardtanh": {"min_val": -1.0, "max_val": 1.0},
    "softmax": {"dim": None},
    "logsoftmax": {"dim": None},
    "flatten": {"start_dim": 0},
}


def read(model: Any) -> Blueprint:
    if not isinstance(model, torch.nn.Module):
        raise ArgumentError(f"expected a PyTorch module, but got {type(model).__name__}")
    whole, assembly = f"this {type(model).__name__}", Assembly()
    for name, module in model.named_modules():
        if module._forward_hooks or module._forward_pre_hooks:
            is_lazy = any(map(torch.nn.parameter.is_lazy, module.parameters()))
            reason = "it has no weights until it is first called" if is_lazy else "a hook may change what it computes"
            raise refusal(_module_part(name, module), reason)
    if not any(model.children()):
        model = torch.nn.Sequential(model)
    for call in _chain(model, whole):
        if call.op == "call_module":
            module = model.get_submodule(call.target)
            part, kind = _module_part(call.target, module), library_class(module, "torch", "forward") or ""
            if kind in ("Linear", "ParametrizedLinear"):
                assembly.dense(part, _array(module.weight).T, None if module.bias is None else _array(module.bias))
            else:
                _add(assembly, part, kind.lower(), module)
        else:
            name = getattr(call.target, "__name__", call.target)
            kind = name.replace("_", "")
            defaults = _SETTINGS.get(kind, {})
            settings = defaults | dict(zip(defaults, call.args[1:], strict=False)) | call.kwargs
            owner = [type(model), *(kind for _, kind in call.meta.get("nn_module_stack", {}).values())][-1]
            _add(assembly, f"the call of {name} in {owner.__name__}.forward", kind, SimpleNamespace(**settings))
    return assembly.finish(whole)


def _module_part(name: str, module: Any) -> str:
    return f"the PyTorch module {name!r} ({type(module).__name__})"


def _chain(model: Any, whole: str) -> list[Any]:
    """The calls that lead from the input to the output when the model is not training."""
    modes = {module: module.training for module in model.modules()}
    try:
        graph = torch.fx.Tracer().trace(model.eval())
    except Exception as error:
        raise refusal(whole, f"its forward cannot be followed ({error!s:.200})") from error
    finally:
        for module, training in modes.items():
            module.training = training
    calls, call = [], next(node for node in graph.nodes if node.op == "output").args[0]
    if not isinstance(call, torch.fx.Node):
        raise refusal(whole, "it has several outputs, and a network has one")
    while call.op != "placeholder":
        if not call.all_input_nodes or call.op == "get_attr":
            raise refusal(f"the parameter {call.target!r} of {whole}", "it is used outside a Linear layer")
        calls.append(call)
        call = call.all_input_nodes[0]
        for user in call.users:
            if _drops_result(user):
                raise refusal(f"the call {user.name} in {whole}'s forward", "it may change a value in place")
    return calls[::-1]


def _drops_result(call: Any) -> bool:
    return not call.users and call.op != "output" and call.target not in ("size", getattr)


def _add(assembly: Assembly, part: str, kind: str, settings: Any) -> None:
    if (kind == "flatten" and settings.start_dim == 1) or kind in _WITHOUT_EFFECT:
        return
    if kind not in ("flatten", "view", "reshape"):
        assembly.activate(part, _activation(part, kind, settings))
    elif assembly.plan.weights and assembly.plan.sizes[-1] > 1:
        raise refusal(part, "it regroups the units of a layer")


def _activation(part: str, kind: str, settings: Any) -> Activation:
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
        case "softmax" | "logsoftmax" if settings.dim not in (1, -1, None):
            raise refusal(part, "it does not normalise across the units")
    if kind == "linear" or (function := activations.named(kind)) is None:
        raise refusal(part)
    return function


def _array(tensor: Any) -> np.ndarray:
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
