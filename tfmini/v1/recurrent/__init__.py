"""TensorFlow 1's recurrent networks: the cells, what wraps them, the loops that run them, and their losses."""

from tfmini.v1.framework.namespaces import namespace
from tfmini.v1.recurrent import cells, sequence_losses, unrolling, wrappers

rnn_cell = namespace(
    "tf.nn.rnn_cell",
    *(cells.RNNCell, cells.BasicRNNCell, cells.GRUCell, cells.BasicLSTMCell, cells.LSTMCell, cells.LSTMStateTuple),
    *(wrappers.MultiRNNCell, wrappers.DropoutWrapper, wrappers.ResidualWrapper, wrappers.DeviceWrapper),
    LayerRNNCell=cells.RNNCell,
)
legacy_seq2seq = namespace(
    "tf.contrib.legacy_seq2seq",
    *(sequence_losses.sequence_loss_by_example, unrolling.rnn_decoder, unrolling.basic_rnn_seq2seq),
    sequence_loss=sequence_losses.listed_sequence_loss,
)
