"""Running a graph: a Session plans each run, and hands it to the interpreter or to compiled code."""

from tfmini.runtime.session import Session

__all__ = ["Session"]
