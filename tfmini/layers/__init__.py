"""Layers, under Keras's names: functions of nodes that have parameters. `tf.Network.from_layers` stacks them.

In reading order:

dense                     the first layer to read
layer, parameter, call    what every layer is, holds, and leaves in a graph
convolution, pooling, recurrent, cells, embedding, attention, ...    a file for each kind
expecting, masks          what layers ask of their inputs, and which steps are padding
model, rebuilding         a DAG of layers and ops, and building it again in another graph
neurons, chain            dense layers, as pictures and equations need them
recognise/                the same, found in graphs that were written by hand
"""

from tfmini.layers.activation import Activation
from tfmini.layers.attention import MultiHeadAttention
from tfmini.layers.batch_normalization import BatchNormalization
from tfmini.layers.bidirectional import Bidirectional
from tfmini.layers.cells import GRU, LSTM, SimpleRNN
from tfmini.layers.convolution import Conv1D, Conv2D, Conv2DTranspose
from tfmini.layers.dense import Dense
from tfmini.layers.dropout import Dropout
from tfmini.layers.embedding import Embedding
from tfmini.layers.inputs import Input
from tfmini.layers.layer import Layer
from tfmini.layers.layer_normalization import LayerNormalization
from tfmini.layers.masking import Masking
from tfmini.layers.merging import Add, Concatenate
from tfmini.layers.pooling import (
    AveragePooling1D,
    AveragePooling2D,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    MaxPool1D,
    MaxPool2D,
)
from tfmini.layers.reshaping import Flatten, Reshape

# Keras's other spellings
Convolution1D, Convolution2D, Convolution2DTranspose = Conv1D, Conv2D, Conv2DTranspose
MaxPooling1D, MaxPooling2D, AvgPool1D, AvgPool2D = MaxPool1D, MaxPool2D, AveragePooling1D, AveragePooling2D
GlobalAvgPool1D, GlobalAvgPool2D = GlobalAveragePooling1D, GlobalAveragePooling2D
GlobalMaxPool1D, GlobalMaxPool2D = GlobalMaxPooling1D, GlobalMaxPooling2D

# fmt: off
__all__ = [  # noqa: RUF022
    "Layer", "Input", "Dense", "Activation", "Dropout", "Add", "Concatenate", "Flatten", "Reshape",
    "BatchNormalization", "LayerNormalization",
    "Conv1D", "Conv2D", "Conv2DTranspose", "MaxPool1D", "MaxPool2D", "AveragePooling1D", "AveragePooling2D",
    "GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalMaxPooling1D", "GlobalMaxPooling2D",
    "Embedding", "Masking", "SimpleRNN", "GRU", "LSTM", "Bidirectional", "MultiHeadAttention",
]
# fmt: on
