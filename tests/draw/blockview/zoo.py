"""Models of many shapes. Most are bare nodes, so that no weights are drawn."""

import numpy as np

import tfmini as tf
from tfmini import layers as L


def chain(x, *layers):
    for layer in layers:
        x = layer(x)
    return x


def lenet():
    trunk = [L.Conv2D(6, 5, padding="same", activation="relu"), L.MaxPool2D(2), L.Conv2D(16, 5, activation="relu")]
    head = [L.Dense(120, "relu"), L.Dense(84, "relu"), L.Dense(10, "softmax")]
    return tf.Network.from_layers([L.Input([28, 28, 1]), *trunk, L.MaxPool2D(2), L.Flatten(), *head], seed=0)


def alexnet():
    x = chain(L.Input([227, 227, 3]), L.Conv2D(96, 11, 4, activation="relu"), L.MaxPool2D(3, 2))
    x = chain(x, L.Conv2D(256, 5, padding="same", activation="relu"), L.MaxPool2D(3, 2))
    x = chain(x, *(L.Conv2D(filters, 3, padding="same", activation="relu") for filters in (384, 384, 256)))
    x = chain(x, L.MaxPool2D(3, 2), L.Flatten(), L.Dense(4096, "relu"), L.Dropout(0.5))
    return chain(x, L.Dense(4096, "relu"), L.Dropout(0.5), L.Dense(1000, "softmax"))


def vgg16():
    x = L.Input([224, 224, 3])
    for filters, count in [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]:
        x = chain(x, *(L.Conv2D(filters, 3, padding="same", activation="relu") for _ in range(count)), L.MaxPool2D(2))
    return chain(x, L.Flatten(), L.Dense(4096, "relu"), L.Dense(4096, "relu"), L.Dense(1000, "softmax"))


def normalised(x, filters, size, strides=1, activation="relu"):
    x = L.BatchNormalization()(L.Conv2D(filters, size, strides, "same")(x))
    return L.Activation(activation)(x) if activation else x


def residual_block():
    x = L.Input([56, 56, 64])
    return tf.relu(x + normalised(normalised(x, 64, 3), 64, 3, activation=None))


def resnet50(scoped=False):
    def bottleneck(x, filters, strides, projects):
        h = normalised(normalised(normalised(x, filters, 1, strides), filters, 3), 4 * filters, 1, activation=None)
        return L.Activation("relu")(L.Add()([normalised(x, 4 * filters, 1, strides, None) if projects else x, h]))

    x = L.MaxPool2D(3, 2, "same")(normalised(L.Input([224, 224, 3]), 64, 7, 2))
    for stage, (filters, count) in enumerate([(64, 3), (128, 4), (256, 6), (512, 3)], 1):
        for at in range(count):
            arguments = x, filters, 2 if stage > 1 and not at else 1, not at
            if scoped:
                with tf.name_scope(f"stage{stage}_block{at + 1}"):
                    x = bottleneck(*arguments)
            else:
                x = bottleneck(*arguments)
    return chain(x, L.GlobalAveragePooling2D(), L.Dense(1000, "softmax"))


def unet(levels=4):
    def twice(x, filters):
        return chain(x, *(L.Conv2D(filters, 3, padding="same", activation="relu") for _ in range(2)))

    x, skips = L.Input([128, 128, 1]), []
    for level in range(levels):
        skips.append(twice(x, 16 << level))
        x = L.MaxPool2D(2)(skips[-1])
    x = twice(x, 16 << levels)
    for level in reversed(range(levels)):
        x = twice(L.Concatenate()([skips[level], L.Conv2DTranspose(16 << level, 2, 2)(x)]), 16 << level)
    return L.Conv2D(1, 1, activation="sigmoid")(x)


def inception():
    x = L.Input([28, 28, 192])
    branches = [
        L.Conv2D(64, 1)(x),
        chain(x, L.Conv2D(96, 1), L.Conv2D(128, 3, padding="same")),
        chain(x, L.Conv2D(16, 1), L.Conv2D(32, 5, padding="same")),
        chain(x, L.MaxPool2D(3, 1, "same"), L.Conv2D(32, 1)),
    ]
    return L.Concatenate()(branches)


class TransformerBlock(L.Layer):
    def __init__(self, width, **common):
        super().__init__(**common)
        self.attention, self.norms = L.MultiHeadAttention(4, width // 4), [L.LayerNormalization() for _ in range(2)]
        self.widen, self.narrow = L.Dense(4 * width, "gelu"), L.Dense(width)

    def call(self, x):
        x = self.norms[0](x + self.attention(x, x, use_causal_mask=True))
        return self.norms[1](x + self.narrow(self.widen(x)))


class Positions(L.Layer):
    def call(self, x):
        return x + self.parameter("P", x.shape[1:])


def transformer(blocks=6):
    x = chain(L.Input([32], dtype=tf.int32), L.Embedding(100, 64), Positions())
    return chain(x, *(TransformerBlock(64) for _ in range(blocks)), L.Dense(100, "softmax"))


def encoder_decoder():
    source, target = (L.Input([None], dtype=tf.int32, name=name) for name in ("source", "target"))
    memory, x = L.Embedding(500, 32)(source), L.Embedding(600, 32)(target)
    for _ in range(3):
        memory = L.LayerNormalization()(memory + L.MultiHeadAttention(2, 16)(memory, memory))
    for _ in range(3):
        x = L.LayerNormalization()(x + L.MultiHeadAttention(2, 16)(x, x, use_causal_mask=True))
        x = L.LayerNormalization()(x + L.MultiHeadAttention(2, 16)(x, memory))
    return L.Dense(600, "softmax")(x)


def autoencoder():
    encoder = [L.Dense(128, "relu"), L.Dense(32, "relu"), L.Dense(2, name="code")]
    return chain(L.Input([784]), *encoder, L.Dense(32, "relu"), L.Dense(128, "relu"), L.Dense(784, "sigmoid"))


def two_heads():
    h = chain(L.Input([10]), L.Dense(64, "relu"), L.Dropout(0.2), L.Dense(32, "relu"))
    return [L.Dense(3, "softmax", name="kind")(h), L.Dense(1, name="price")(h)]


def siamese():
    tower = L.Dense(16, "relu"), L.Dense(4)
    left, right = (chain(L.Input([8], name=name), *tower) for name in ("left", "right"))
    return L.Dense(1, "sigmoid")(tf.abs(left - right))


def dense_net():
    earlier = [L.Input([8])]
    for _ in range(3):
        earlier.append(L.Dense(4, "relu")(L.Concatenate()(earlier) if len(earlier) > 1 else earlier[0]))
    return L.Concatenate()(earlier)


def old_and_new_head():
    old = lenet()
    old.trainable = False
    return [old, tf.Network.from_layers([L.Input([28, 28, 1]), *old.layers[:-1], L.Dense(3, "softmax", name="new")])]


def by_hand():
    x = tf.placeholder(tf.float32, [None, 12, 12, 1], name="images")
    h = tf.relu(tf.conv2d(x / 255, tf.var(np.ones([3, 3, 1, 4], "f"))) + tf.var(np.ones(4, "f")))
    h = tf.reshape(tf.max_pool(h, 2), [-1, 100])
    return tf.softmax(h @ tf.var(np.ones([100, 3], "f")) + tf.var(np.ones(3, "f")))


def scoped_resnet50():
    return resnet50(scoped=True)


MODELS = [lenet, alexnet, vgg16, residual_block, resnet50, scoped_resnet50, unet, inception, transformer]
MODELS += [encoder_decoder, autoencoder, two_heads, siamese, dense_net, old_and_new_head, by_hand]


def network(shape, *layers, dtype=tf.float32):
    return tf.Network.from_layers([L.Input(shape, dtype=dtype), *layers], seed=0)


def small_rnn():
    return network([4, 1], L.SimpleRNN(2), L.Dense(1))


def character_model():
    layers = L.Embedding(30, 8), L.LSTM(16, return_sequences=True), L.Dense(30, "softmax")
    return network([None], *layers, dtype=tf.int32)


def stacked_recurrence():
    both_ways = L.Bidirectional(L.GRU(4, return_sequences=True))
    return network([20, 3], both_ways, L.Dropout(0.1), L.LSTM(2), L.Dense(3, "softmax"))


def upsampler():
    layers = L.Conv2D(4, 3, 2, "same", groups=2), L.BatchNormalization(), L.Conv2DTranspose(2, 3, 2, "same")
    return network([8, 8, 4], *layers, L.AveragePooling2D(), L.GlobalAveragePooling2D())


MODELS += [upsampler, small_rnn, character_model, stacked_recurrence]
