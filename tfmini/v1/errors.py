"""`tf.errors`: what a failed run raises."""

from tfmini.errors import RunError
from tfmini.v1.framework.namespaces import missing


class OpError(RunError):
    """A run failed."""

    @property
    def message(self) -> str:
        """The text of the error."""
        return str(self.args[-1])


class InvalidArgumentError(OpError, ValueError):
    """A feed is missing or does not fit, or an op was given values that it cannot take."""


class FailedPreconditionError(OpError):
    """A run reads a variable that has no value yet."""


class NotFoundError(OpError):
    """A checkpoint, or a variable in it, does not exist."""


class DataLossError(OpError):
    """A checkpoint is damaged."""


class OutOfRangeError(OpError):
    """An iterator has no more elements."""


__getattr__ = missing("tf.errors")
