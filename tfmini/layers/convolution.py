"""A convolutional layer is a dense layer that sees one window at a time, with the same weights at every place."""

from typing import Any, ClassVar

from tfmini import ops
from tfmini.arguments import whole_number
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node
from tfmini.layers.activation import Activated, Function
from tfmini.layers.expecting import checked_format, expect_batch, expect_channels_last, expect_room
from tfmini.layers.masks import as_mask, mask_of_places, with_mask
from tfmini.ops.sliding import Window, as_padding, per_axis


class Convolutional(Activated):
    """The base of the convolutional layers: a = f(x ∗ W + b)."""

    rank: ClassVar[int]  # along how many axes the kernels slide

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        groups: int = 1,
        activation: Function = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        **common: Any,
    ) -> None:
        """A size is one number, or one for each axis that the kernels slide along.

        filters:       how many kernels there are, and so how many channels the output has.
        kernel_size:   the size of the window that a kernel sees.
        strides:       how far the window moves at a time.
        padding:       "valid" adds none, "same" keeps the size at stride 1, and a number adds so many zeros each side.
                       Along a sequence, "causal" pads only the start, so that no step sees a later one.
        dilation_rate: how far apart a window's cells lie.
        groups:        split the channels and the filters into so many groups, each of which sees only its own.

        `activation`, `use_bias` and the initialisers are as for `Dense`. `data_format` can only be "channels_last".
        """
        super().__init__(activation, **common)
        self.filters, self.groups = whole_number("filters", filters), whole_number("groups", groups)
        if self.filters % self.groups:
            raise ArgumentError(f"{filters} filters cannot be split into {groups} groups")
        self.kernel_size = per_axis("kernel_size", kernel_size, self.rank)
        self.strides, self.padding = per_axis("strides", strides, self.rank), as_padding(padding, self.rank)
        self.dilation_rate = per_axis("dilation_rate", dilation_rate, self.rank)
        self.data_format, self.use_bias = checked_format(data_format), bool(use_bias)
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    @property
    def window(self) -> Window:
        return Window(self.kernel_size, self.strides, self.padding, self.dilation_rate)

    def call(self, x: Node) -> Node:
        channels = expect_batch(x, self.rank)
        expect_channels_last(x, self.data_format)
        if not isinstance(channels, int) or channels % self.groups:
            raise ShapeError(f"it needs a known number of channels, which groups={self.groups} divides, not {channels}")
        z = self.convolve(x, channels)
        if self.use_bias:
            z = z + self.parameter("b", (self.filters,), self.bias_initializer)
        return self.activate(z)

    def convolve(self, x: Node, channels: int) -> Node:
        expect_room(x, self.window)
        W = self.parameter("W", (*self.kernel_size, channels // self.groups, self.filters), self.kernel_initializer)
        convolve = ops.conv1d if self.rank == 1 else ops.conv2d
        return convolve(x, W, self.strides, self.padding, self.dilation_rate, self.groups)


class Conv1D(Convolutional):
    """`filters` kernels that slide along sequences: [n, steps, channels] gives [n, places, filters].

    Its parameters are W, [kernel_size, channels / groups, filters], and b, [filters]. See `tf.conv1d`.
    It sees padded steps as zeros, as it does what lies beyond the ends.
    """

    rank = 1

    def call(self, x: Node, mask: Any = None) -> Node:
        if mask is None:
            return super().call(x)
        expect_batch(x, 1)
        mask = as_mask(mask, x)
        return with_mask(super().call(ops.where(mask[..., None], x, 0)), mask_of_places(mask, self.window))


class Conv2D(Convolutional):
    """`filters` kernels that slide over images: [n, height, width, channels] gives [n, rows, columns, filters].

    Its parameters are W, [*kernel_size, channels / groups, filters], and b, [filters]. See `tf.conv2d`.
    """

    rank = 2


class Conv2DTranspose(Convolutional):
    """The transpose of a convolution, which makes images larger: with padding="same", by the factor `strides`.

    Its parameters are W, [*kernel_size, filters, channels], and b, [filters]. See `tf.conv2d_transpose`.
    """

    kind, rank = "conv2d_transpose", 2

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = "valid",
        output_padding: Any = None,
        data_format: str | None = None,
        dilation_rate: Any = 1,
        activation: Function = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        **common: Any,
    ) -> None:
        geometry = kernel_size, strides, padding, data_format, dilation_rate
        super().__init__(filters, *geometry, 1, activation, use_bias, kernel_initializer, bias_initializer, **common)
        self.output_padding = None if output_padding is None else per_axis("output_padding", output_padding, 2, least=0)

    def convolve(self, x: Node, channels: int) -> Node:
        W = self.parameter("W", (*self.kernel_size, self.filters, channels), self.kernel_initializer)
        return ops.conv2d_transpose(x, W, self.strides, self.padding, self.dilation_rate, 1, self.output_padding)
