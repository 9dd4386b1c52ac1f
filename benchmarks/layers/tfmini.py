import tfmini as tf
from benchmarks.architectures import GATES, Architecture
from benchmarks.layers import EPSILON
from tfmini import layers as L

RECURRENT = {"rnn": L.SimpleRNN, "gru": L.GRU, "lstm": L.LSTM}


def logits(architecture: Architecture, x: tf.Node) -> tuple[tf.Node, list[L.Layer]]:
    """Also the layers that have weights, in the order of the architecture's weights."""
    layers: list[L.Layer] = []

    def kept(layer: L.Layer) -> L.Layer:
        layers.append(layer)
        return layer

    x = tf.cast(x, tf.float32) / 255 if x.dtype == "uint8" else x
    for kind, size, window, stride, same in architecture.parts:
        if kind == "conv":
            x = kept(L.Conv2D(size, window, stride, "same" if same else "valid", activation="relu"))(x)
        elif kind == "pool":
            x = L.MaxPool2D(size)(x)
        elif kind in GATES:
            x = kept(RECURRENT[kind](size))(x)
        elif kind == "embedding":
            tokens = architecture.inputs[0]
            x = kept(L.Embedding(architecture.classes, size))(x) + kept(L.Embedding(tokens, size))(tf.range(tokens))
        elif kind == "block":
            width = x.shape[-1]
            normal = kept(L.LayerNormalization(epsilon=EPSILON))(x)
            x = x + kept(L.MultiHeadAttention(size, width // size))(normal, use_causal_mask=True)
            normal = kept(L.LayerNormalization(epsilon=EPSILON))(x)
            hidden = kept(L.Dense(4 * width, "relu"))(normal)
            x = x + kept(L.Dense(width))(hidden)
        else:
            x = kept(L.Dense(size, "relu" if kind == "dense" else None))(L.Flatten()(x) if len(x.shape) == 4 else x)
    return x, layers
