"""`tf.train`: optimisers, learning rates that change, and checkpoints."""

from tfmini.v1.framework.namespaces import missing
from tfmini.v1.summary import FileWriter
from tfmini.v1.summary.writer import summary_iterator as summary_iterator
from tfmini.v1.train.averages import ExponentialMovingAverage as ExponentialMovingAverage
from tfmini.v1.train.checkpoints import *
from tfmini.v1.train.optimizers import *
from tfmini.v1.train.saver import *
from tfmini.v1.train.schedules import *

SummaryWriter = FileWriter
__getattr__ = missing("tf.train")
