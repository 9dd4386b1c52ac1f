"""What layers expect of their inputs. When one does not fit, the error names the likely cure."""

from collections.abc import Sequence
from typing import Any

from tfmini.errors import ArgumentError, DTypeError, ShapeError
from tfmini.graph import Node, topological_order
from tfmini.graph.shapes import show
from tfmini.ops.sliding import Window

SEQUENCES, IMAGES = "sequences [n, steps, features]", "images [n, height, width, channels]"
_TO_CHANNELS_LAST = "move the channels to the end, in the Input and with np.moveaxis(X, 1, -1) in the data"


def expect_one(x: Any) -> None:
    if not isinstance(x, Node):
        raise ArgumentError("it takes one node, not a list; after return_state=True, pass on only the first item")


def expect_floats(x: Node, what: str) -> None:
    expect_one(x)
    if x.dtype.kind != "f":
        raise DTypeError(
            f"it takes {what} of floats, not {x.dtype}; token ids need an Embedding before it, "
            "and for pixels or counts, leave the Input's dtype at float32 or convert with tf.cast"
        )


def expect_rows(x: Node) -> int:
    """The width of x, which must be rows of floats."""
    expect_floats(x, "rows")
    if x.shape is None or len(x.shape) < 2 or not isinstance(x.shape[-1], int):
        cure = "; if the size of the inputs varies, use a global pooling in place of Flatten" * bool(x.inputs)
        raise ShapeError(
            f"it takes rows of floats of a known width, such as tf.placeholder(tf.float32, [None, 3]){cure}"
        )
    return x.shape[-1]


def expect_batch(x: Node, rank: int) -> Any:
    """The last size of x, which must be sequences of floats (rank 1), or images (rank 2)."""
    expect_floats(x, ("sequences", "images")[rank - 1])
    if x.shape is None or len(x.shape) != rank + 2:
        raise ShapeError(f"it takes {(SEQUENCES, IMAGES)[rank - 1]}, not {show(x.shape)}{_cure_for_rank(x, rank)}")
    return x.shape[-1]


def _cure_for_rank(x: Node, rank: int) -> str:
    sizes = list((x.shape or ())[1:])
    source = _layer_before(x)
    if getattr(source, "return_sequences", None) is False:
        return f"; the {type(source).__name__} before it gives only its last step, so give that return_sequences=True"
    if not sizes:
        return "; give the Input the shape of one observation"
    if len(sizes) > rank + 1:
        return "; Reshape can join axes" + ", and the layers for images end in 2D" * (len(sizes) == 3)
    if len(sizes) == 1 and source is not None:
        return (
            f"; the {type(source).__name__} before it gives rows, so change their order, or put a Reshape between them"
        )
    if len(sizes) == rank:
        axis, ids = ("feature", "; token ids need an Embedding") if rank == 1 else ("channel", "")
        return f"; the {axis} axis is missing: use L.Input({show((*sizes, 1))}) and X[..., None], or a Reshape{ids}"
    return "; turn each row back into an image with a Reshape, such as L.Reshape([28, 28, 1])"


def _layer_before(x: Node) -> Any:
    """The nearest layer that gave x its rank."""
    calls = x.graph.layer_calls
    call = calls.get(x)
    while (
        call is not None and call.inputs and len(call.input.shape or ()) == len(x.shape or ()) and call.input in calls
    ):
        call = calls[call.input]
    return call and call.layer


def expect_room(x: Node, window: Window) -> None:
    """The window must fit in x at least once."""
    try:
        window.places((x.shape or ())[1:-1])
    except ShapeError as error:
        if mixed_up := [node for node in topological_order(x) if _seems_channels_first(node, least=5)]:
            cure = (
                f"{mixed_up[0].name!r} {show(mixed_up[0].shape)} seems to have its channels first; {_TO_CHANNELS_LAST}"
            )
            raise ShapeError(f"{str(error).partition(';')[0]}. {cure}") from None
        raise


def expect_channels_last(x: Node, data_format: str | None) -> None:
    """PyTorch's order of axes would often fit, and then train on nonsense."""
    if data_format is None and _seems_channels_first(x, least=16) and len(set((x.shape or ())[2:])) == 1:
        raise ShapeError(
            f"it takes {IMAGES}, and {show(x.shape)} seems to have its channels first; {_TO_CHANNELS_LAST}. "
            'If the images really are so flat, say data_format="channels_last"'
        )


def _seems_channels_first(node: Node, least: int) -> bool:
    sizes: Sequence[Any] = (node.shape or ())[1:]
    is_image = node.is_placeholder and len(sizes) == 3 and all(isinstance(size, int) for size in sizes)
    return is_image and sizes[0] in (1, 3) and min(sizes[1:]) >= least


def checked_format(data_format: Any) -> str | None:
    """Keras's `data_format`, of which tfmini has the default."""
    if data_format not in (None, "channels_last"):
        raise ArgumentError(f'data_format can only be "channels_last", not {data_format!r:.60}; {_TO_CHANNELS_LAST}')
    return data_format
