"""`tf.summary`: tensors whose values a FileWriter records for TensorBoard."""

from tfmini.v1.framework.namespaces import missing
from tfmini.v1.summary.records import *
from tfmini.v1.summary.writer import *

__getattr__ = missing("tf.summary")
