"""PyTorch: for dense layers plain tensors without the cost of modules, and fused optimisers where there are any."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, optim
from torch.nn import functional

from benchmarks.cases import Case
from benchmarks.data import in_blocks, initial_layers, orders
from benchmarks.layers.torch import Network

torch.set_flush_denormal(True)
THREADS = torch.get_num_threads()
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda z: z,
    "leaky_relu": partial(functional.leaky_relu, negative_slope=0.2),
    "softmax": partial(torch.softmax, dim=-1),
}
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "squared_error": lambda z, y: functional.mse_loss(z, y, reduction="sum") / (2 * len(y)),
    "mean_squared_error": functional.mse_loss,
    "sigmoid_cross_entropy": lambda z, y: functional.binary_cross_entropy_with_logits(z, y, reduction="sum") / len(y),
    "softmax_cross_entropy": functional.cross_entropy,
    "sparse_cross_entropy": lambda z, y: functional.cross_entropy(z.flatten(0, -2), y.flatten().long()),
}
OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "sgd": partial(optim.SGD, fused=True),
    "momentum": partial(optim.SGD, momentum=0.9, fused=True),
    "adagrad": partial(optim.Adagrad, initial_accumulator_value=0.1, fused=True),
    "rmsprop": partial(optim.RMSprop, alpha=0.9, eps=0),
    "adam": partial(optim.Adam, fused=True),
}
put = torch.from_numpy


class Model:
    def __init__(self, case: Case) -> None:
        self.case, self.steps = case, 0
        small = case.scale == "classroom" and case.batch < 1000 and (not case.architecture or case.batch == 1)
        torch.set_num_threads(1 if small else THREADS)  # waking a second thread takes longer than a small op
        self.activation, self.output = (
            ACTIVATIONS.get(name) or getattr(functional, name) for name in (case.activation, case.output)
        )
        engine = os.environ["BENCHMARK_ENGINE"]
        if case.architecture:
            self.logits = Network(case.architecture, initial_layers(case), channels_last=engine != "torch-nchw")
            self.parameters = [parameter for parameter in self.logits.parameters() if parameter.requires_grad]
        else:
            self.layers = [(put(W).requires_grad_(), put(b).requires_grad_()) for W, b in initial_layers(case)]
            self.parameters = [parameter for layer in self.layers for parameter in layer]
        if engine == "torch-compile":
            torch.compiler.reset()  # or it would soon stop compiling the same functions for other shapes
            self.cost, self.outputs = (torch.compile(function, dynamic=False) for function in (self.cost, self.outputs))
        if case.trains:
            parameters = self.parameters
            self.optimizer = OPTIMIZERS[case.optimizer](parameters, case.learning_rate)
            for w in parameters if case.optimizer == "rmsprop" else ():  # TensorFlow's squares start at 1, not at 0
                self.optimizer.state[w] = {"step": torch.zeros(()), "square_avg": torch.ones_like(w)}

    def logits(self, a: Tensor) -> Tensor:
        dropout = self.case.trains and self.case.dropout
        for W, b in self.layers[:-1]:
            a = self.activation(torch.addmm(b, a, W))
            a = functional.dropout(a, dropout) if dropout else a
        W, b = self.layers[-1]
        return torch.addmm(b, a, W)

    def cost(self, x: Tensor, y: Tensor) -> Tensor:
        loss = LOSSES[self.case.loss](self.logits(x), y)
        return loss + self.case.l2 * sum(W.square().sum() for W, _ in self.layers) if self.case.l2 else loss

    def outputs(self, x: Tensor) -> Tensor:
        return self.output(self.logits(x))

    def step(self, x: Tensor, y: Tensor) -> float:
        loss = self.cost(x, y)
        if self.case.optimizer == "adam":  # TensorFlow adds epsilon before the bias correction, and PyTorch after it
            self.steps += 1
            self.optimizer.param_groups[0]["eps"] = 1e-8 / (1 - 0.999**self.steps) ** 0.5
        if self.case.optimizer == "rmsprop":  # and it has epsilon under the root, as if the squares were fed with it
            torch._foreach_add_([slots["square_avg"] for slots in self.optimizer.state.values()], 1e-10 * 0.1 / 0.9)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def forward(self, x: Tensor) -> Tensor:
        with torch.inference_mode():
            return self.outputs(x)


class Estimator(Model):
    def fit(self, x: np.ndarray, y: np.ndarray, shuffle: bool) -> list[Any]:
        return [
            np.mean([self.step(put(x.take(rows, 0)), put(y.take(rows, 0))) for rows in epoch])
            for epoch in orders(self.case, shuffle)
        ]

    def predict(self, x: np.ndarray) -> np.ndarray:
        return in_blocks(self.case, lambda block: self.forward(put(block)).numpy(), x)

    def save(self, path: str) -> None:
        torch.save([self.parameters, self.optimizer.state_dict()], path)


def expression(case: Case) -> Callable[[Tensor, Tensor], float]:
    return lambda a, b: (a * b + a).item()


def chain(case: Case, function: Callable[[Any], Any]) -> list[Any]:
    x = torch.ones((), requires_grad=True)
    y = function(x)
    return [y.item(), torch.autograd.grad(y, x)[0].item()]
