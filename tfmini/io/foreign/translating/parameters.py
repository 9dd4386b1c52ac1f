"""The source's parameters: which steps share them, and copying them into tfmini's layers."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.io.foreign.source import refusal
from tfmini.io.foreign.trace import Step, Tensor, Trace
from tfmini.layers import Layer

KERNEL_AND_BIAS = ("dense", "conv1d", "conv2d", "conv2d_transpose")  # these kinds also take an activation


class Parameters:
    """What is known of the tensors of a trace that do not depend on the data."""

    def __init__(self, trace: Trace) -> None:
        self.are_known, self.origins, self._sized = trace.knows_parameters, trace.origins(), trace.sized()
        self._keys: dict[Step, tuple[Hashable, ...]] = {}

    def is_constant(self, tensor: Tensor) -> bool:
        """Whether its value is fixed for good: it follows neither the inputs, nor their sizes, nor training."""
        is_learnt = self.origins[tensor] and self.are_known
        return not (tensor.is_data or tensor in self._sized or is_learnt)

    def key(self, step: Step) -> tuple[Hashable, ...]:
        """What the calls of one layer have in common: its kind and geometry, and then each of its weights."""
        if step not in self._keys:
            geometry = [step.settings.get(name) for name in ("units", "strides", "padding", "dilation_rate")]
            # Exporters merge equal arrays, such as the ones that every normalisation starts with.
            is_alone = not step.weights or ("normalization" in step.kind and not self.are_known)
            weights = [self._identity(step, tensor) for tensor in step.weights]
            self._keys[step] = (step.kind, repr(geometry)), *weights, step if is_alone else None
        return self._keys[step]

    def matrix_key(self, step: Step) -> Hashable:
        """What dense layers with one matrix have in common, whatever their biases are."""
        return self.key(step)[:2]

    def _identity(self, step: Step, tensor: Tensor) -> Hashable:
        if tensor.weights:
            return tensor.weights.identity
        try:
            value = np.zeros(0) if tensor.is_data else tensor.value
        except ValueError as error:
            raise refusal(step.part, str(error)) from None
        return *self.origins[tensor], value.shape, hashlib.sha256(value.tobytes()).digest()

    def needed_steps(self, trace: Trace) -> tuple[list[Step], set[Step]]:
        """The steps to build, and those layers among them that must be built from plain ops and variables.

        A step that only makes a constant or a layer's weights is not built: its value is read. But no layer can own a
        parameter that is also used in another way, so all its uses become plain ops, which may need further steps.
        """
        as_ops: set[Step] = set()
        while True:
            steps, uses = self._uses(trace, as_ops)
            mixed = {parameter for parameter, ways in uses.items() if len(ways) > 1 and self.are_known}
            sharing = {step for step in steps for tensor in step.weights if mixed.intersection(self.origins[tensor])}
            if sharing <= as_ops:
                return steps, as_ops
            as_ops |= sharing

    def _uses(self, trace: Trace, as_ops: set[Step]) -> tuple[list[Step], dict[Tensor, set[Any]]]:
        """The steps to build, and for each tensor the keys of the layers that use it. None stands for a plain op."""
        needed, steps, uses = set(trace.outputs), list[Step](), defaultdict[Tensor, set[Any]](set)
        for step in reversed(trace.steps):
            if not any(one in needed and not self.is_constant(one) for one in step.outputs):
                continue
            steps.append(step)
            operands, weights = (step.needs, []) if step in as_ops else (step.operands, step.weights)
            needed.update(operands)
            for tensor in operands:
                uses[tensor].add(None)
            for at, tensor in enumerate(weights):
                for parameter in self.origins[tensor]:
                    uses[parameter].add(self.matrix_key(step) if step.kind == "dense" and at == 0 else self.key(step))
        return steps[::-1], uses

    def arrays(self, step: Step, dtype: np.dtype) -> list[Array]:
        """A step's weights, as Keras lays them out."""
        if any(one in self._sized for one in step.weights):
            raise ValueError("its weights depend on the size of the input")
        values = [one.value for one in step.weights]
        if any(one.dtype.kind == "c" for one in values):
            raise ValueError("its weights are complex numbers")
        return [*step.arrange(*(one.astype(dtype, copy=False) for one in values))]

    def copy_into(self, layers: Sequence[Layer], arrays: Sequence[Array], step: Step) -> None:
        """Give a step's layers their weights, and freeze those that the source does not train."""
        left = [*arrays]
        for layer in layers:
            layer.set_weights([left.pop(0) for _ in layer.parameters])
        if not self.are_known:
            return
        origins = [[one.weights for one in self.origins[tensor] if one.weights] for tensor in step.weights]
        are_trained = [any(weights.trainable for weights in group) for group in origins]
        if any(origins) and not any(are_trained):
            for layer in layers:
                layer.trainable = False
        elif step.kind in KERNEL_AND_BIAS:
            for parameter, is_trained in zip(layers[0].parameters.values(), are_trained, strict=False):
                parameter.frozen = not is_trained
