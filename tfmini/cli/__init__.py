"""The `tfmini` command. Each subcommand is a module with `configure(parser)` and `run(arguments)`."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from tfmini import __version__
from tfmini.errors import Error

_SUBCOMMANDS = ["lecture", "course", "draw", "homework", "playground", "run"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. An error is one line on stderr."""
    parser = _Parser(prog="tfmini", description="Build, train and draw neural networks as the lecture does.")
    parser.add_argument("--version", action="version", version=f"tfmini {__version__}")
    subparsers = parser.add_subparsers(title="commands", dest="command", required=True)
    words = sys.argv[1:] if argv is None else argv
    asked_for = [name for name in words[:1] if name in _SUBCOMMANDS]
    for name in asked_for or _SUBCOMMANDS:  # importing the others would only delay it
        module = importlib.import_module(f"{__name__}.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(subparser)
        subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except (Error, OSError) as error:
        print(f"tfmini {arguments.command}:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
