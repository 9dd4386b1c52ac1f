"""`tf.app.flags`: settings that a program defines, and that the command line can change. They are absl's."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from numbers import Real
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
        lists_all = name in ("flag_values_dict", "_parse_flags") or name.endswith("__flags")
        if not flags.is_parsed() and (name in flags or lists_all):
            flags(sys.argv, known_only="IPython" in sys.modules)  # a notebook's command line is its kernel's
        # Programs for TensorFlow 1.4 call _parse_flags and list __flags, in front of which a class puts its name.
        if name.endswith("__flags"):
            return flags.flag_values_dict()
        return flags.flag_values_dict if lists_all else getattr(flags, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(self, name):  # this also reads the command line, which would later undo the setting
            _absl().DEFINE_string(name, None, "set by the program")  # as TensorFlow 1.4 allows
        setattr(_absl().FLAGS, name, value)

    # Python looks special methods up on the class, so __getattr__ cannot pass these on.

    def __call__(self, argv: list[str], known_only: bool = False) -> Any:
        """Read a command line, and give the program's name with the arguments that are not flags."""
        return _absl().FLAGS(argv, known_only)

    def __getitem__(self, name: str) -> Any:
        return _absl().FLAGS[name]

    def __iter__(self) -> Any:
        return iter(_absl().FLAGS)

    def __delattr__(self, name: str) -> None:
        delattr(_absl().FLAGS, name)

    def __dir__(self) -> list[str]:
        return dir(_absl().FLAGS)

    def __str__(self) -> str:
        return str(_absl().FLAGS)


FLAGS: Any = _Flags()


def _define(define: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """One of absl's DEFINE functions, which here lets a flag be defined again, as when a notebook's cell is run twice.

    As in TensorFlow 1.4, the help may be missing and the default of any type, such as 1e6 for an integer.
    """
    settings: dict[str, Any] = {"help": None, "allow_override": True}
    settings |= zip(inspect.signature(define).parameters, args, strict=False)
    settings |= {_OLDER_KEYWORDS.get(key, key): value for key, value in kwargs.items()}
    try:
        return define(**settings)
    except _absl().IllegalFlagValueError:
        if not isinstance(settings["default"], Real | list):
            raise
    holder = define(**settings | {"default": None})
    FLAGS[holder.name].value = FLAGS[holder.name].default = settings["default"]
    return holder


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """`tf.app.run`: read the flags, call the program's `main` with the other arguments, and exit with its result."""
    if {"-h", "--help"} & set(argv or sys.argv):
        sys.exit(print(FLAGS))
    sys.exit((main or sys.modules["__main__"].main)(FLAGS(argv or sys.argv, known_only=True)))


def __getattr__(name: str) -> Any:
    """All other names are absl's, such as DEFINE_integer."""
    if name.startswith("_") or not hasattr(_absl(), name):
        missing("tf.flags")(name)
    member = getattr(_absl(), name)
    has_default = name.startswith("DEFINE_") and "default" in inspect.signature(member).parameters
    return partial(_define, member) if has_default else member
