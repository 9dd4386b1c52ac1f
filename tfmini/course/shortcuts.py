"""Refusing an answer that calls what the exercise asks the student to write.

The answer is watched while it runs, not read. So a shortcut is found under any name and in any helper function, and a
comment or a variable that only mentions one does no harm.
"""

import gc
import inspect
import sys
from collections.abc import Callable
from functools import partial, wraps
from types import FrameType, ModuleType
from typing import Any

import tfmini as tf
from tfmini.course.marking import Wrong

Mark = Callable[..., str]

# The shortcuts of an exercise that says "in NumPy".
LIBRARIES = (tf.Op, "tfmini.ops", "scipy", "sklearn", "torch", "keras", "jax")


def without(advice: str, *shortcuts: Any) -> Callable[[Mark], Mark]:
    """Decorate the marking of an exercise, so that a function which calls one of `shortcuts` gets `advice`.

    A shortcut is a function, an op, a class (with its subclasses), a package, or the name of a package.
    """

    def decorate(mark: Mark) -> Mark:
        @wraps(mark)
        def strict_mark(*answers: Any) -> str:
            return mark(*(partial(_call, one, shortcuts, advice) if callable(one) else one for one in answers))

        return strict_mark

    return decorate


def _call(function: Callable[..., Any], shortcuts: tuple[Any, ...], advice: str, /, *arguments: Any) -> Any:
    taken = False

    def watch(frame: FrameType, event: str, _: Any) -> None:
        nonlocal taken
        if event == "call" and not taken:
            taken = any(_enters(frame, shortcut) for shortcut in shortcuts) and not _is_importing(frame)

    previous, collecting = sys.getprofile(), gc.isenabled()
    gc.disable()  # or clearing away a session of some other cell could count as a use of one
    sys.setprofile(watch)  # Python now tells `watch` of every call
    try:
        return function(*arguments)
    finally:
        sys.setprofile(previous)
        if collecting:
            gc.enable()
        if taken:  # this matters more than any error that the shortcut led to
            raise Wrong(advice)


def _enters(frame: FrameType, shortcut: Any) -> bool:
    """Whether the call that has just begun in `frame` is a use of the shortcut."""
    code = frame.f_code
    if isinstance(shortcut, str | ModuleType):
        package = shortcut if isinstance(shortcut, str) else shortcut.__name__
        return f"{frame.f_globals.get('__name__')}.".startswith(f"{package}.")
    owner = frame.f_locals.get("self") if code.co_varnames[:1] == ("self",) else None
    if isinstance(shortcut, type):
        return isinstance(owner, shortcut)
    if isinstance(shortcut, tf.Op):
        return (owner is shortcut and code.co_name == "__call__") or code is shortcut.forward.__code__
    return code is getattr(inspect.unwrap(shortcut), "__code__", None)


def _is_importing(frame: FrameType | None) -> bool:
    """To import a module runs some of its code, and is not yet to use it."""
    while frame and frame.f_code is not _call.__code__:
        if frame.f_code.co_name == "<module>":
            return frame.f_globals.get("__name__") in sys.modules.keys() - {"__main__"}
        frame = frame.f_back
    return False
