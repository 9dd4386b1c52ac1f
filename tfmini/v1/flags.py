"""`tf.app.flags`: settings that a program defines, and that the command line can change. They are absl's."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from tfmini.v1.framework.namespaces import missing

_OLDER_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


def _absl() -> Any:
    from absl import flags  # only programs with flags pay for the import

    flags.disclaim_key_flags()  # so that --help lists them under the program
    return flags


class _Flags:
    """absl's FLAGS, which here read the command line when the first is used."""

    def __getattr__(self, name: str) -> Any:
        flags = _absl().FLAGS
        if not flags.is_parsed() and (name in flags or name.endswith(("flag_values_dict", "__flags", "_parse_flags"))):
            flags(sys.argv, known_only="IPython" in sys.modules)  # a notebook's command line is its kernel's
        # Programs for TensorFlow 1.4 call _parse_flags and list __flags, in front of which a class puts its name.
        if name.endswith("__flags"):
            return flags.flag_values_dict()
        return getattr(flags, "flag_values_dict" if name == "_parse_flags" else name)

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name, None)  # or the command line, read later, would undo this
        setattr(_absl().FLAGS, name, value)


def _passed_on(method: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: getattr(_absl().FLAGS, method)(*args, **kwargs)


for _method in ("__call__", "__getitem__", "__contains__", "__iter__", "__delattr__", "__dir__", "__str__"):
    setattr(_Flags, _method, _passed_on(_method))
FLAGS: Any = _Flags()


def _define(define: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A flag may be defined again, as happens when a notebook's cell is run twice."""
    return define(*args, **{"allow_override": True} | {_OLDER_KEYWORDS.get(k, k): v for k, v in kwargs.items()})


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """`tf.app.run`: read the flags, call the program's `main` with the other arguments, and exit with its result."""
    if {"-h", "--help"} & set(argv or sys.argv):
        sys.exit(print(FLAGS))
    sys.exit((main or sys.modules["__main__"].main)(FLAGS(argv or sys.argv, known_only=True)))


def __getattr__(name: str) -> Any:
    member = getattr(_absl(), name) if name[0] != "_" and hasattr(_absl(), name) else missing("tf.flags")(name)
    return partial(_define, member) if name.startswith("DEFINE_") else member
