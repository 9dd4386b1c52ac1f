"""TensorFlow 1's recurrent networks: the cells, what wraps them, the loops that run them, and their losses."""

from tfmini.v1.framework.namespaces import namespace
from tfmini.v1.recurrent import cells, wrappers

rnn_cell = namespace(
    "tf.nn.rnn_cell",
    *(cells.RNNCell, cells.BasicRNNCell, cells.GRUCell, cells.BasicLSTMCell, cells.LSTMCell, cells.LSTMStateTuple),
    *(wrappers.MultiRNNCell, wrappers.DropoutWrapper, wrappers.ResidualWrapper, wrappers.DeviceWrapper),
    LayerRNNCell=cells.RNNCell,
)
