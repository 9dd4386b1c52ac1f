from collections.abc import Sequence

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.architectures import GATES, Architecture, Part
from benchmarks.layers import EPSILON


class Network(nn.Module):
    def __init__(self, architecture: Architecture, weights: Sequence[Sequence[Array]], channels_last: bool) -> None:
        super().__init__()
        self.parts, self.layout = architecture.parts, torch.channels_last if channels_last else torch.contiguous_format
        self.held = nn.ModuleList(self._converted(part, own) for part, own in zip(self.parts, weights, strict=True))

    def _converted(self, part: Part, w: Sequence[Array]) -> nn.Module:
        if part.kind in GATES:
            return _recurrent(part, *w)
        if part.kind == "block":  # one product gives the queries, the keys and the values
            width = len(w[0])
            projection = [np.hstack([W.reshape(width, -1) for W in w[2:8:2]]), np.ravel(w[3:8:2])]
            w = [*w[:2], *projection, w[8].reshape(width, width), *w[9:]]
        tensors = [torch.tensor(array) for array in w]
        if part.kind == "conv":
            tensors[0] = tensors[0].permute(3, 2, 0, 1).clone(memory_format=self.layout)
        return nn.ParameterList(tensors)

    def forward(self, x: Tensor) -> Tensor:
        x = x / 255 if x.dtype == torch.uint8 else x
        if x.ndim == 4:
            x = x.permute(0, 3, 1, 2).contiguous(memory_format=self.layout)
        for (kind, size, window, stride, same), w in zip(self.parts, self.held, strict=True):
            if kind == "conv":
                x = functional.conv2d(x, w[0], w[1], stride, window // 2 if same else 0).relu_()
            elif kind == "pool":
                x = functional.max_pool2d(x, size)
            elif kind in GATES:
                x = w(x)[0][:, -1]
            elif kind == "embedding":
                x = functional.embedding(x, w[0]) + w[1]
            elif kind == "block":
                x = _block(x, size, *w)
            else:
                x = _affine(x.permute(0, 2, 3, 1).flatten(1) if x.ndim == 4 else x, w[0], w[1])
                x = x.relu_() if kind == "dense" else x
        return x


def _recurrent(part: Part, W: Array, U: Array, b: Array) -> nn.Module:
    layer = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}[part.kind](len(W), part.size, batch_first=True)
    order = [1, 0, 2] if part.kind == "gru" else range(GATES[part.kind])  # PyTorch has the reset gate first
    for parameter, array in zip(layer.parameters(), [W, U, *(b if part.kind == "gru" else [b, 0 * b])], strict=True):
        gates = np.split(array.T, len(order))
        parameter.data = torch.tensor(np.concatenate([gates[at] for at in order])).contiguous()
    layer.bias_hh_l0.requires_grad = part.kind == "gru"  # two biases that learn would move twice as fast as one
    return layer


def _affine(x: Tensor, W: Tensor, b: Tensor) -> Tensor:
    return functional.linear(x, W.T, b)


def _block(x: Tensor, heads: int, *w: Tensor) -> Tensor:
    n, tokens, width = x.shape
    projected = _affine(functional.layer_norm(x, [width], *w[:2], EPSILON), *w[2:4])
    q, k, v = projected.view(n, tokens, 3, heads, -1).permute(2, 0, 3, 1, 4)
    mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + _affine(mixed.transpose(1, 2).reshape(x.shape), *w[4:6])
    return x + _affine(_affine(functional.layer_norm(x, [width], *w[6:8], EPSILON), *w[8:10]).relu(), *w[10:12])
