"""The user's own line: where a node was made, and error messages that point there."""

import linecache
import os
import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from tfmini.errors import Error

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Origin(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        code = linecache.getline(self.file, self.line).strip()
        # In a notebook, the file is a made-up one, which IPython knows by the number of its cell.
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        cell_of = getattr(shell and shell.compile, "format_code_name", None)  # from IPython 8 on
        place = " ".join((cell_of and cell_of(self.file)) or [os.path.basename(self.file)])
        return f"{place}, line {self.line}" + (f": {code:.120}" if code else "")


_origin = lru_cache(maxsize=1024)(Origin)  # the nodes that a loop makes can share one


def caller() -> Origin:
    """The innermost line on the call stack that is not tfmini's."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return _origin(frame.f_code.co_filename, frame.f_lineno)


def located(error: Error, subject: str, origin: Origin, inputs: Iterable[Any] = ()) -> Error:
    """The same error, told with its subject, that subject's inputs and the line that made it."""
    return type(error)("\n  ".join([f"{subject}: {error}", *(f"input {item}" for item in inputs), f"at {origin}"]))
