"""An embedding is a table with a learnt vector for each token."""

from typing import Any

from tfmini import ops
from tfmini.arguments import whole_number
from tfmini.graph import Node
from tfmini.layers.layer import Layer
from tfmini.ops.tokens import token_ids


class Embedding(Layer):
    """Looks up a row of the table E, [input_dim × output_dim], for each id: [n × T] gives [n × T × output_dim].

    Ids are whole numbers from 0 to input_dim − 1. With `mask_zero`, the id 0 is padding, which later layers skip.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "random_uniform",
        *,
        mask_zero: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.input_dim, self.output_dim = whole_number("input_dim", input_dim), whole_number("output_dim", output_dim)
        self.embeddings_initializer, self.mask_zero = embeddings_initializer, bool(mask_zero)

    def call(self, ids: Node) -> Node:
        E = self.parameter("E", (self.input_dim, self.output_dim), self.embeddings_initializer)
        return ops.gather(E, token_ids(ids, count=self.input_dim))
