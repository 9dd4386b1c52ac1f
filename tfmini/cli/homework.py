"""Write a different worksheet for each student, with the keys and a table of the answers."""

import argparse
from pathlib import Path

from tfmini.errors import FileError
from tfmini.io.atomic import reading

_OWN = ("command", "run", "exercises", "file", "force", "names")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: tfmini homework 2-2-1 --count 30 -o sheets.pdf"
    add = parser.add_argument
    add(
        "exercises",
        nargs="+",
        metavar="EXERCISE",
        help="sizes such as 2-2-1, convolution, max-pooling, average-pooling",
    )
    add("-o", "--output", dest="file", required=True, help="such as sheets.pdf; the keys and answers go beside it")
    add("--count", type=int, metavar="N", help="of sheets (default: one for each name, or 30)")
    add("--seed", type=int, help="repeats a set (default: a new one, which the keys state)")
    add("--names", type=Path, metavar="FILE", help="a text file with a student's name on each line")
    add("--title", help="of each sheet; $...$ is mathematics")
    add("--instructions", metavar="TEXT", help="in place of the exercise's own")
    add("--paper", help="a4 (default) or letter")
    add("--force", action="store_true", help="overwrite the files of another set")

    add = parser.add_argument_group("with sizes").add_argument
    add("--activation", metavar="NAME", help="of the hidden layers: relu (default), sigmoid, tanh or linear")
    add(
        "--output-activation", dest="output", metavar="NAME", help="also softmax (default: the same; linear after relu)"
    )
    add("--gradients", action="store_const", const=True, help="backpropagation, as well as the forward pass")
    add("--learning-rate", type=float, metavar="RATE", help="and then one step of gradient descent")
    add("--loss", metavar="NAME", help="default: cross-entropy after a sigmoid or softmax, or else squared_error")
    add("--notation", help="round (default), square or ng")

    add = parser.add_argument_group("with convolution or pooling").add_argument
    add("--size", type=int, metavar="N", help="of the input (default: 5, or 6 for pooling)")
    add("--kernel", type=int, metavar="N", help="the size of the window (default: 3, or 2 for pooling)")
    add("--stride", type=int, metavar="N", help="(default: 1, or the window for pooling)")
    add("--padding", type=int, metavar="N", help="cells on each side (default: 0)")
    add("--channels", type=int, metavar="N", help="of the input, up to 3 (default: 1)")


def run(arguments: argparse.Namespace) -> None:
    from tfmini.draw.sheets import homework, paths_for
    from tfmini.draw.text import counted

    paths_for(arguments.file)
    options = {name: value for name, value in vars(arguments).items() if value is not None and name not in _OWN}
    made = homework(arguments.exercises, names=arguments.names and _names(arguments.names), **options)
    sheets, keys, answers = made.save(arguments.file, overwrite=arguments.force)
    print(f"Wrote {counted(len(made), 'sheet')} to {sheets}, keys to {keys} and answers to {answers}.")
    print(f"--seed {made.seed} repeats this set.")


def _names(path: Path) -> list[str]:
    with reading(path) as file:
        try:
            names = [line for line in file.read().decode("utf-8-sig").splitlines() if line.strip()]
        except UnicodeDecodeError:
            raise FileError(f"{path} is not text in UTF-8, with a name on each line") from None
    if not names:
        raise FileError(f"{path} has no names in it")
    return names
