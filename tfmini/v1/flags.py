"""`tf.app.flags`: settings that a program defines, and that the command line can change."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.v1.framework.namespaces import missing, refuse_options


def _truth(text: str) -> bool:
    return ["false", "true", "f", "t", "0", "1"].index(text.lower()) % 2 == 1


class FlagValues:
    """The flags, as attributes. The command line is read when the first is used."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser(allow_abbrev=False, conflict_handler="resolve")
        vars(self).update(_parser=parser, _switches=set(), _unread={}, _values={})

    def _define(self, name: str, default: Any, help: str | None, **how: Any) -> None:
        self._parser.add_argument(f"--{name}", dest=name, default=default, help=(help or "").replace("%", "%%"), **how)
        self._unread[name] = True

    def __call__(self, argv: list[str], known_only: bool = True) -> list[str]:
        """Read a command line, and return the program's name with the arguments that are not flags."""
        spelled_out = {f"--{no}{name}": f"--{name}={not no}" for name in self._switches for no in ("", "no")}
        values, rest = self._parser.parse_known_args([spelled_out.get(word, word) for word in argv[1:]])
        self._values.update({name: getattr(values, name) for name in self._unread})
        self._unread.clear()
        return [*argv[:1], *rest]

    def flag_values_dict(self) -> dict[str, Any]:
        """The value of each flag, by name."""
        if self._unread:
            self(sys.argv)
        return dict(self._values)

    _parse_flags = flag_values_dict

    def __getattr__(self, name: str) -> Any:
        if name.endswith("__flags"):  # how programs for TensorFlow 1.4 list them; a class puts its name in front
            return self.flag_values_dict()
        if name in self._unread:
            self(sys.argv)
        if name not in self._values:
            raise _UnknownFlagError(f"no flag {name!r} has been defined")
        return self._values[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self._unread.pop(name, None)
        self._values[name] = value


class _UnknownFlagError(ArgumentError, AttributeError):
    pass


FLAGS = FlagValues()


def _definer(parse: Callable[[str], Any]) -> Callable[..., None]:
    def define(name: str = "", default: Any = None, help: str | None = None, **older: Any) -> None:
        """Define the flag `--name`. The older keywords are `flag_name`, `default_value` and `docstring`."""
        name, default = older.pop("flag_name", name), older.pop("default_value", default)
        help = older.pop("docstring", help)
        refuse_options("flags", **older)
        if parse is _truth:
            FLAGS._switches.add(name)
        FLAGS._define(name, float(default) if parse is float and default is not None else default, help, type=parse)

    return define


DEFINE_string, DEFINE_integer, DEFINE_float = _definer(str), _definer(int), _definer(float)
DEFINE_boolean = DEFINE_bool = _definer(_truth)
DEFINE_list = _definer(lambda text: text.split(","))


def DEFINE_enum(name: str, default: Any, enum_values: list[str], help: str | None = None) -> None:
    """Define the flag `--name`, whose value is one of `enum_values`."""
    FLAGS._define(name, default, help, choices=enum_values)


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """`tf.app.run`: read the flags, call the program's `main` with the other arguments, and exit with its result."""
    sys.exit((main or sys.modules["__main__"].main)(FLAGS(argv or sys.argv)))


__getattr__ = missing("tf.flags")
