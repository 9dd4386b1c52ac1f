"""Single ops of other libraries, against each library's own results."""

import numpy as np
import pytest

import tfmini as tf
from tests.io.runtime import inference_session
from tests.io.test_foreign import onnx_model

SEQUENCES = np.random.default_rng(0).normal(size=(5, 3, 4)).astype(np.float32)

TORCH = [
    "F.scaled_dot_product_attention(x, x, x, is_causal=True)",
    "F.scaled_dot_product_attention(x, x, x, torch.ones(3, 3, dtype=bool).tril(), scale=0.3)",
    "F.scaled_dot_product_attention(x, x, x, torch.full((3, 3), -torch.inf).triu(1))",
    "torch.tril(x @ x.mT)",
    "x @ x.new_tensor([1.0, 2, 3, 4])",
    "x[..., 1:3]",
    "x[:, None, :, 0]",
    "x[:, [2, 0]]",
    "x.clamp(min=0.1) + x.clamp(max=-0.1)",
    "x.var(1) + x.std(1, unbiased=False)",
    "x * ((x > 0).long() + 2 * (x < 1).int())",
    "torch.stack([x[:, 0]]).squeeze(0)",
    "F.batch_norm(x.mT.flatten(1), torch.arange(12.0), torch.arange(1.0, 13))",
    "F.max_pool1d(x, 3, 2, ceil_mode=True)",
    "x.cumsum(1)",
    "x.flip(1)",
    "F.one_hot(x.argmax(-1), 4) * x",
    "torch.einsum('bij,bkj->bik', x, x)",
    "x.norm(dim=-1) + torch.linalg.norm(x, 1, dim=2) + torch.linalg.vector_norm(x, ord=3, dim=2)",
    "F.pad(x, (1, 1), mode='reflect')",
    "F.cosine_similarity(x[:, 0], x[:, 1])",
    "torch.tan(x / 9) + torch.atan(x) + torch.round(x)",
]
KERAS = [
    "K.Permute((2, 1))(x)",
    "K.Average()([x, x * x, -x])",
    "K.Activation('softmax')(x)",
    "o.sum(x, 1) * o.max(x, 1)",
    "o.stop_gradient(x) + o.clip(x, -0.5, 0.5) + o.gelu(x)",
    "o.tile(o.transpose(x, (0, 2, 1)), (1, 1, 2))",
    "o.stack([x[:, 0], x[..., 1, :]], 1)",
    "o.concatenate(o.split(x, 2, -1)[::-1], 1)",
    "K.MultiHeadAttention(2, 2)(x, x, attention_mask=x[..., :3] >= o.max(x[..., :3], -1, keepdims=True))",
    "K.Dense(3, lora_rank=2)(x)",
    "K.Cropping1D((1, 0))(x)",
    "K.Dot(1)([x[:, 0], x[:, 1]]) + K.Dot(1, normalize=True)([x[:, 0], x[:, 2]])",
    "o.einsum('bij,bkj->bik', x, x)",
    "o.exp(x) + o.tanh(x) + o.cumsum(x, 1)",
]
ONNX = [
    "y = Selu(x)",
    "y = Selu<alpha=2.0>(x)",
    "p = Constant<value_ints=[0, 1, 0, 0, 0, 2]>() y = Pad(x, p)",
    "i = Constant<value_ints=[2, 0]>() y = Gather<axis=1>(x, i)",
    "y = ReduceSum<noop_with_empty_axes=1>(x)",
    'y = Einsum<equation="bij,bkj->bik">(x, x)',
    "y = Trilu<upper=0>(x)",
    "s = Shape<start=1>(x) f = Cast<to=1>(s) m = ReduceSum(f) y = Mul(x, m)",
]


@pytest.mark.peers
@pytest.mark.parametrize("formula", TORCH)
def test_torch(formula):
    import torch

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first = torch.nn.Linear(4, 4)

        def forward(self, x):
            return eval(formula, {"torch": torch, "F": torch.nn.functional, "x": self.first(x)})

    torch.manual_seed(0)
    net = tf.Network.from_model(model := Model(), example=SEQUENCES[:1])
    np.testing.assert_allclose(net.predict(SEQUENCES), model(torch.tensor(SEQUENCES)).detach(), 1e-4, 1e-5)


@pytest.mark.peers
@pytest.mark.parametrize("formula", KERAS)
def test_keras(formula):
    import keras

    keras.utils.set_random_seed(0)
    x = keras.Input((3, 4))
    model = keras.Model(x, eval(formula, {"K": keras.layers, "o": keras.ops, "x": keras.layers.Dense(4)(x)}))
    np.testing.assert_allclose(tf.Network.from_model(model).predict(SEQUENCES), model(SEQUENCES), 1e-4, 1e-5)


@pytest.mark.parametrize("body", ONNX)
def test_onnx(body):
    model = onnx_model(f"(float[n, 3, 4] x) => (float[n, a, b] y) {{ {body} }}")
    (wanted,) = inference_session(model.SerializeToString()).run(None, {"x": SEQUENCES})
    np.testing.assert_allclose(tf.Network.from_model(model).predict(SEQUENCES), wanted, 1e-5, 1e-6)
