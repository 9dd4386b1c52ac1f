"""Every error that tfmini raises on purpose: each is an `Error`, and also the fitting built-in."""

from collections.abc import Iterable
from typing import Self


class Error(Exception):
    """The base of all tfmini's errors."""


class ArgumentError(Error, ValueError):
    """An argument has a value that makes no sense."""

    @classmethod
    def unknown(cls, what: str, given: object, choices: Iterable[str]) -> Self:
        """The error for a name that is not among the choices."""
        return cls(f"there is no {what} {given!r}; choose from {', '.join(choices)}")


class ShapeError(Error, ValueError):
    """Shapes do not fit together."""


class DTypeError(Error, TypeError):
    """Dtypes do not fit together, or a value is not of the kind needed."""


class NoValueError(DTypeError):
    """A node was used as a number or an array, which it gives only when a session runs it."""


class GraphError(Error, ValueError):
    """The graph's structure does not allow what was asked."""


class FeedError(Error, ValueError):
    """A run lacks a feed, or has one that it cannot use."""


class OutOfRangeError(Error, IndexError):
    """An index or a class lies outside its range."""


class RunError(Error, RuntimeError):
    """A session cannot run this: an op failed, or the session is in the wrong state."""


class NonFiniteError(Error, FloatingPointError):
    """A computation reached infinity or NaN."""


class DataError(Error, ValueError):
    """A data set cannot be used as it is."""


class FileError(Error, ValueError):
    """A file cannot be read as what it should be."""


class FileAccessError(Error, OSError):
    """A file cannot be opened or written."""


class MissingFileError(FileAccessError, FileNotFoundError):
    """A file is not there."""


class NotRecordedError(Error, AttributeError, LookupError):
    """A History has no such series."""


class UnsupportedError(Error, NotImplementedError):
    """Something lies outside what tfmini covers."""


class MissingExtraError(Error, ImportError):
    """A feature needs a library that is not installed."""


class TrainingWarning(UserWarning):
    """`fit` ran to its end, but the network has not learnt anything from X."""
