"""Layers, under Keras's names: functions of nodes that have parameters. `tf.Network.from_layers` stacks them."""

from tfmini.layers.activation import Activation
from tfmini.layers.batch_normalization import BatchNormalization
from tfmini.layers.dense import Dense
from tfmini.layers.dropout import Dropout
from tfmini.layers.inputs import Input
from tfmini.layers.layer import Layer
from tfmini.layers.merging import Add, Concatenate

__all__ = ["Activation", "Add", "BatchNormalization", "Concatenate", "Dense", "Dropout", "Input", "Layer"]
