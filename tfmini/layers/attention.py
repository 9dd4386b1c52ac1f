"""Multi-head attention: several attentions side by side, each on its own projections of the tokens."""

import math
from functools import reduce
from typing import Any

from tfmini import ops
from tfmini.arguments import number, whole_number
from tfmini.errors import ShapeError
from tfmini.graph import Node, name_scope
from tfmini.graph.shapes import differ
from tfmini.layers.dropout import Dropout
from tfmini.layers.expecting import expect_one
from tfmini.layers.initializers import initial_value
from tfmini.layers.layer import Layer
from tfmini.layers.masks import mask_of, with_mask
from tfmini.ops.attention import as_booleans, attention_weights
from tfmini.ops.shaping import length
from tfmini.ops.sources import convert


class MultiHeadAttention(Layer):
    """`layer(query, value)` lets each token of `query`, [n × T × d], look at those of `value`, [n × S × e].

    `layer(x)` is self-attention. A head's queries and keys have `key_dim` features, and its values `value_dim`.
    The output is as wide as the query, or as `output_shape`. `dropout` applies to the weights of the attention.
    The parameters are Wq, bq, Wk, bk, Wv, bv, each W being [features × heads × size], and Wo and bo.

    A call also takes `key` (the values by default), `attention_mask` ([n × T × S], true where a token may look),
    `use_causal_mask`, and `return_attention_scores`, which adds the weights, [n × heads × T × S], to the result.
    """

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        dropout: float = 0.0,
        use_bias: bool = True,
        output_shape: Any = None,
        *,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        seed: int | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.num_heads, self.key_dim = whole_number("num_heads", num_heads), whole_number("key_dim", key_dim)
        self.value_dim = None if value_dim is None else whole_number("value_dim", value_dim)
        if isinstance(output_shape, list | tuple) and len(output_shape) == 1:
            (output_shape,) = output_shape
        self.output_shape = None if output_shape is None else whole_number("output_shape", output_shape)
        self.dropout, self.use_bias, self.seed = number("dropout", dropout, below=1), bool(use_bias), seed
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    def call(
        self,
        query: Node,
        value: Node | None = None,
        key: Node | None = None,
        *,
        attention_mask: Any = None,
        use_causal_mask: bool = False,
        return_attention_scores: bool = False,
    ) -> Any:
        expect_one(query)
        value = query if value is None else convert(value, query.dtype)
        key = value if key is None else convert(key, query.dtype)
        width = _checked_width(query, key, value)
        queries = self._split_heads("q", query, self.key_dim)
        keys = self._split_heads("k", key, self.key_dim)
        values = self._split_heads("v", value, self.value_dim or self.key_dim)
        with name_scope("attention"):
            weights = attention_weights(queries, keys, _allowed(attention_mask, query, key, value), use_causal_mask)
            kept = Dropout(self.dropout, seed=self.seed)(weights) if self.dropout else weights
            heads = ops.matmul(kept, values, name="output")
        output = self._join_heads(heads, self.output_shape or width)
        if (mask := mask_of(query)) is not None:
            output = with_mask(output, mask)
        return [output, weights] if return_attention_scores else output

    def _split_heads(self, letter: str, x: Node, size: int) -> Node:
        """[n, tokens, features] to [n, heads, tokens, size]."""
        z = self._affine(letter, x, (length(x, 2),), (self.num_heads, size))
        return ops.transpose(ops.reshape(z, [length(x, 0), length(x, 1), self.num_heads, size]), [0, 2, 1, 3])

    def _join_heads(self, heads: Node, width: int) -> Node:
        """[n, heads, tokens, size] to [n, tokens, width]."""
        n, count, tokens, size = (length(heads, axis) for axis in range(4))
        joined = ops.reshape(ops.transpose(heads, [0, 2, 1, 3]), [n, tokens, count * size])
        return self._affine("o", joined, (count, size), (width,))

    def _affine(self, letter: str, x: Node, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Node:
        """x W + b. W is one matrix for all heads, though it is stored with an axis for them, as in Keras."""
        matrix = (math.prod(inputs), math.prod(outputs))

        def drawn_as_matrix(shape: Any, dtype: Any) -> Node:
            return ops.reshape(initial_value(self.kernel_initializer, matrix, dtype), shape)

        z = x @ ops.reshape(self.parameter(f"W{letter}", inputs + outputs, drawn_as_matrix), matrix)
        if not self.use_bias:
            return z
        return z + ops.reshape(self.parameter(f"b{letter}", outputs, self.bias_initializer), [-1])


def _checked_width(query: Node, key: Node, value: Node) -> int:
    """The number of features of a query, if all three are sequences that fit each other."""
    for x in (query, key, value):
        if x.dtype.kind != "f" or x.shape is None or len(x.shape) != 3 or not isinstance(x.shape[2], int):
            raise ShapeError(
                "it takes sequences of vectors, [n, tokens, features]; token ids need an Embedding first, "
                "a recurrent layer needs return_sequences=True, and an image a Reshape"
            )
    if differ((key.shape or ())[1], (value.shape or ())[1]):
        raise ShapeError("`key` and `value` must have as many tokens; the order is layer(query, value, key)")
    return length(query, 2)


def _allowed(given: Any, query: Node, key: Node, value: Node) -> Node | None:
    """Where a token may look, for each head: where the given mask says, and neither from padding nor at it."""
    masks = []
    if given is not None:
        given = as_booleans(given)
        masks.append(given[:, None] if len(given.shape or ()) == 3 else given)
    if (mask := mask_of(query)) is not None:
        masks.append(mask[:, None, :, None])
    masks += [mask[:, None, None, :] for x in dict.fromkeys([key, value]) if (mask := mask_of(x)) is not None]
    return reduce(ops.logical_and, masks) if masks else None
