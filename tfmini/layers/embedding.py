"""An embedding is a table with a learnt vector for each token."""

from functools import reduce
from typing import Any

from tfmini import ops
from tfmini.arguments import whole_number
from tfmini.graph import Node
from tfmini.layers.expecting import expect_one
from tfmini.layers.layer import Layer
from tfmini.layers.masks import as_mask, with_mask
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

    def call(self, ids: Node, mask: Any = None) -> Node:
        expect_one(ids)
        E = self.parameter("E", (self.input_dim, self.output_dim), self.embeddings_initializer)
        vectors = ops.gather(E, token_ids(ids, count=self.input_dim))
        masks = [] if mask is None else [as_mask(mask, ids)]
        if self.mask_zero and len(ids.shape or ()) == 2:
            masks.append(ops.not_equal(ids, 0))
        return with_mask(vectors, reduce(ops.logical_and, masks)) if masks else vectors
