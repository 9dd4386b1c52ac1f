"""Keras models as its guides and examples write them. Each entry of MODELS gives a model and an example."""

import keras
import numpy as np
from keras import layers, ops

rng = np.random.default_rng(0)


def images(*shape):
    return rng.normal(size=(5, *shape)).astype("float32")


def tokens(length):
    ids = rng.integers(1, 20, (5, length)).astype("int32")
    ids[1, length // 2 :] = 0
    return ids


def convnet():
    stages = [
        one for filters in (4, 8) for one in (layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D())
    ]
    start = [keras.Input((16, 16, 1)), layers.RandomFlip(), layers.Rescaling(1 / 255)]
    return keras.Sequential([*start, *stages, layers.Flatten(), layers.Dropout(0.5), layers.Dense(10, "softmax")])


def resnet():
    inputs = keras.Input((None, None, 3))
    x = layers.Conv2D(4, 3, 2)(layers.ZeroPadding2D()(inputs))
    for _ in range(3):
        y = layers.Activation("relu")(layers.BatchNormalization()(layers.Conv2D(4, 3, padding="same")(x)))
        x = layers.ReLU()(layers.add([x, layers.DepthwiseConv2D(3, padding="same")(y)]))
    return keras.Model(inputs, layers.Dense(10)(layers.GlobalAveragePooling2D()(x)))


def autoencoder():
    encoder = keras.Sequential(
        [layers.Conv2D(4, 3, 2, "same", activation="relu"), layers.Flatten(), layers.Dense(3)], name="encoder"
    )
    decoder = [
        layers.Dense(8, "relu"),
        layers.Reshape((2, 2, 2)),
        layers.UpSampling2D(),
        layers.Conv2DTranspose(1, 3, 2, "same", activation="sigmoid"),
    ]
    return keras.Sequential([keras.Input((8, 8, 1)), encoder, keras.Sequential(decoder, name="decoder")])


def reviews():
    start = [keras.Input((None,), dtype="int32"), layers.Embedding(20, 4, mask_zero=True)]
    return keras.Sequential([*start, layers.Bidirectional(layers.LSTM(3)), layers.Dense(1, "sigmoid")])


def text_cnn():
    middle = [layers.Conv1D(4, 3, activation="relu"), layers.GlobalMaxPooling1D()]
    return keras.Sequential(
        [keras.Input((9,), dtype="int32"), layers.Embedding(20, 4, mask_zero=True), *middle, layers.Dense(1)]
    )


def tickets():
    title, tags = keras.Input((None,), dtype="int32", name="title"), keras.Input((4,), name="tags")
    x = layers.concatenate([layers.GRU(4)(layers.Embedding(20, 3)(title)), tags])
    return keras.Model([title, tags], [layers.Dense(1, name="priority")(x), layers.Dense(3, "softmax", name="team")(x)])


def seq2seq():
    source, target = keras.Input((None, 3), name="source"), keras.Input((None, 2), name="target")
    _, *state = layers.LSTM(4, return_state=True)(source)
    decoded, *_ = layers.LSTM(4, return_sequences=True, return_state=True)(target, initial_state=state)
    return keras.Model([source, target], layers.Dense(2, "softmax")(decoded))


def adder():
    middle = [layers.SimpleRNN(4), layers.RepeatVector(3), layers.GRU(4, return_sequences=True, reset_after=False)]
    return keras.Sequential([keras.Input((5, 2)), layers.Masking(), *middle, layers.TimeDistributed(layers.Dense(2))])


class Positions(layers.Layer):
    def __init__(self):
        super().__init__()
        self.tokens, self.places = layers.Embedding(20, 8), layers.Embedding(12, 8)

    def call(self, x):
        return self.tokens(x) + self.places(ops.arange(0, ops.shape(x)[-1], 1))


class TransformerBlock(layers.Layer):
    def __init__(self):
        super().__init__()
        self.attention, self.drop = layers.MultiHeadAttention(2, 4), layers.Dropout(0.1)
        self.ffn = keras.Sequential([layers.Dense(16, "gelu"), layers.Dense(8)])
        self.norm1, self.norm2 = layers.LayerNormalization(), layers.LayerNormalization()

    def call(self, x, training=False):
        x = self.norm1(x + self.drop(self.attention(x, x, use_causal_mask=True), training=training))
        return self.norm2(x + self.ffn(x))


def transformer():
    blocks = [Positions(), TransformerBlock(), TransformerBlock(), layers.GlobalAveragePooling1D(), layers.Dense(2)]
    return keras.Sequential([keras.Input((12,), dtype="int32"), *blocks])


class Linear(layers.Layer):
    def build(self, shape):
        self.w, self.b = self.add_weight((shape[-1], 4), "random_normal"), self.add_weight((4,), "random_normal")

    def call(self, x):
        return ops.matmul(x, self.w) + self.b


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.conv, self.linear, self.halve = layers.Conv2D(2, 3), Linear(), layers.Lambda(lambda x: x / 2)

    def call(self, x):
        x = ops.relu(self.conv(x))
        return self.halve(self.linear(ops.reshape(x, (ops.shape(x)[0], -1))))


class WithTensorFlow(keras.Model):
    def __init__(self):
        super().__init__()
        self.first, self.second = layers.Dense(4), layers.Dense(2)

    def call(self, x):
        import tensorflow

        return self.second(tensorflow.nn.relu(self.first(x)))


def xception():
    middle = [layers.SeparableConv2D(4, 3), layers.GroupNormalization(2), layers.PReLU(), layers.Flatten()]
    return keras.Sequential([keras.Input((6, 6, 3)), *middle, layers.Dense(2)])


MODELS = {
    "convnet": lambda: (convnet(), 255 * images(16, 16, 1)),
    "resnet": lambda: (resnet(), images(8, 8, 3)),
    "autoencoder": lambda: (autoencoder(), images(8, 8, 1)),
    "reviews": lambda: (reviews(), tokens(7)),
    "text_cnn": lambda: (text_cnn(), tokens(9)),
    "tickets": lambda: (tickets(), [tokens(6), images(4)]),
    "seq2seq": lambda: (seq2seq(), [images(6, 3), images(4, 2)]),
    "adder": lambda: (adder(), images(5, 2)),
    "transformer": lambda: (transformer(), tokens(12)),
    "subclassed": lambda: (Subclassed(), images(5, 5, 1)),
    "with_tensorflow": lambda: (WithTensorFlow(), images(3)),
    "xception": lambda: (xception(), images(6, 6, 3)),
}
REFUSED = {"with_tensorflow": "back end's own", "xception": "SeparableConv2D"}
