"""Networks with many skips."""

# %%
import tfmini as tf
from tfmini import layers as L


def twice(h: tf.Node, filters: int) -> tf.Node:
    for _ in range(2):
        h = L.Conv2D(filters, 3, padding="same", activation="relu")(h)
    return h


# %% u-net: A U-Net
h, skips = L.Input([128, 128, 1]), {}
for filters in (16, 32, 64):
    skips[filters] = twice(h, filters)
    h = L.MaxPool2D(2)(skips[filters])
h = twice(h, 128)
for filters in (64, 32, 16):
    h = twice(L.Concatenate()([skips[filters], L.Conv2DTranspose(filters, 2, strides=2)(h)]), filters)
tf.draw.layers(L.Conv2D(1, 1, activation="sigmoid")(h))
