"""Whole models as blocks, volumes and unrolled recurrences."""

# %%
import tfmini as tf
from tfmini import layers as L

lenet = tf.Network.from_layers(
    [
        L.Input([28, 28, 1]),
        L.Conv2D(6, 5, padding="same", activation="relu", name="C1"),
        L.MaxPool2D(2, name="S2"),
        L.Conv2D(16, 5, activation="relu", name="C3"),
        L.MaxPool2D(2, name="S4"),
        L.Flatten(),
        L.Dense(120, "relu", name="F5"),
        L.Dense(84, "relu", name="F6"),
        L.Dense(10, "softmax", name="digit"),
    ],
    seed=0,
    tier="numpy",
)

# %% lenet-blocks: LeNet-5, layer by layer
tf.draw.layers(lenet)

# %% lenet-worksheet: LeNet-5 as a worksheet: shapes and numbers of parameters
tf.draw.layers(lenet).worksheet()

# %% lenet-volumes: LeNet-5 as stacks of feature maps
tf.draw.layers(lenet, style="volumes")

# %% lenet-table: LeNet-5's table of parameters
tf.summary(lenet).figure()

# %% lenet-equations: LeNet-5's equations
tf.equations(lenet).figure()

# %% lenet-maps: What LeNet-5 makes of a digit
images, digits = tf.datasets.digits(400)
lenet.fit(images[1:], digits[1:], epochs=6, verbose=False)
tf.draw.layers(lenet, inputs=images[0], style="volumes")

# %% lenet-solids: Convolutions, and then dense layers
tf.draw.layers(lenet, style="solids").brace("C1..S4", "convolutions").brace("F5..", "fully connected")

# %% transfer: Transfer learning: a frozen trunk, with its old head and a new one
lenet.trainable = False
head = L.Dense(3, "softmax", name="shape")
shapes = tf.Network.from_layers([L.Input([28, 28, 1]), *lenet.layers[:-1], head], seed=0)
tf.draw.layers([lenet, shapes], style="solids").brace("C1..F6", "stays as it is").mark(head, "is trained", "right")

# %% alexnet: AlexNet
h = L.MaxPool2D(3, 2)(L.Conv2D(96, 11, strides=4, activation="relu")(L.Input([227, 227, 3])))
h = L.MaxPool2D(3, 2)(L.Conv2D(256, 5, padding="same", activation="relu")(h))
for filters in (384, 384, 256):
    h = L.Conv2D(filters, 3, padding="same", activation="relu")(h)
h = L.Flatten()(L.MaxPool2D(3, 2)(h))
for _ in range(2):
    h = L.Dropout(0.5)(L.Dense(4096, "relu")(h))
tf.draw.layers(L.Dense(1000, "softmax")(h), style="volumes")

# %% residual-block: A residual block
x = L.Input([56, 56, 64])
h = L.Activation("relu")(L.BatchNormalization()(L.Conv2D(64, 3, padding="same")(x)))
h = L.BatchNormalization()(L.Conv2D(64, 3, padding="same")(h))
tf.draw.layers(tf.relu(x + h)).mark(("input", "add"), "identity")

# %% transformer: A transformer
h = L.Embedding(100, 64)(L.Input([32], dtype=tf.int32)) + tf.var(tf.zeros([32, 64]), name="positions")
for _ in range(6):
    h = L.LayerNormalization()(h + L.MultiHeadAttention(4, 16)(h, use_causal_mask=True))
    h = L.LayerNormalization()(h + L.Dense(64)(L.Dense(256, "gelu")(h)))
tf.draw.layers(L.Dense(100, "softmax")(h))

# %% autoencoder: An autoencoder
encoder = [L.Dense(128, "relu"), L.Dense(32, "relu"), L.Dense(2, name="code")]
decoder = [L.Dense(32, "relu"), L.Dense(128, "relu"), L.Dense(784, "sigmoid")]
autoencoder = tf.Network.from_layers([L.Input([784]), *encoder, *decoder], seed=0)
tf.draw.layers(autoencoder, style="volumes").brace(encoder, "encoder").brace(decoder, "decoder")

# %% two-heads-blocks: Two heads on one trunk
h = L.Dense(32, "relu")(L.Dense(64, "relu")(L.Input([10])))
tf.draw.layers([L.Dense(3, "softmax", name="kind")(h), L.Dense(1, name="price")(h)])

# %%
rnn = tf.Network.from_layers([L.Input([None, 1]), L.SimpleRNN(2, return_sequences=True), L.Dense(1)], seed=0)

# %% recurrent-unrolled: A recurrent layer with its loop, and unrolled
tf.draw.layers(rnn, style="unrolled")

# %% recurrent-states: A recurrent layer's states for one sequence
tf.draw.layers(rnn, inputs=[[1], [0], [0.5], [-1]], style="unrolled")

# %%
lstm = tf.Network.from_layers([L.Input([None, 1]), L.LSTM(2)], seed=0)

# %% lstm-cell: The gates of an LSTM
tf.draw.layers(lstm, style="cell")

# %% lstm-step: One step of an LSTM, in numbers
tf.draw.layers(lstm, inputs=[[2], [-1], [3]], style="cell", step=2).mark("forget gate")

# %% gru-cell: The gates of a GRU
tf.draw.layers(L.GRU(2)(L.Input([None, 1])), style="cell")
