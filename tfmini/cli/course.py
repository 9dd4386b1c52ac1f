"""Copy the course's notebooks into a folder. Files that are there already are never changed."""

import argparse
import shlex
from pathlib import Path

from tfmini.errors import ArgumentError, FileError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: tfmini course lessons && jupyter lab lessons"
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it does not exist")
    parser.add_argument("numbers", type=int, nargs="*", default=[], metavar="N", help="only these lessons, such as 2 3")


def run(arguments: argparse.Namespace) -> None:
    from tfmini.course.lessons import copy_unless_there, notebooks

    by_number = {int(path.name[:2]): path for path in notebooks()}
    for number in arguments.numbers:
        if number not in by_number:
            raise ArgumentError(f"there is no lesson {number}: they run from 1 to {max(by_number)}")
    chosen = [by_number[number] for number in sorted(set(arguments.numbers) or by_number)]

    folder = arguments.folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise FileError(f"{folder} is a file; give a folder for the notebooks")
    folder.mkdir(parents=True, exist_ok=True)
    kept = [notebook for notebook in chosen if not copy_unless_there(notebook, folder)]
    changed = [notebook.name for notebook in kept if not _is_copy(folder / notebook.name, notebook)]

    copied, same = len(chosen) - len(kept), len(kept) - len(changed)
    summary = f"Copied {copied} notebook{'s' * (copied != 1)} to {folder}"
    print(f"{summary}; {same} {'was' if same == 1 else 'were'} there already." if same else f"{summary}.")
    if changed:
        print("Kept your own", ", ".join(changed) + ".")
        print("For a fresh copy, rename yours and run this again.")
    print(f"Open the course with: jupyter lab {shlex.quote(str(folder))}")


def _is_copy(path: Path, original: Path) -> bool:
    return path.is_file() and path.read_bytes() == original.read_bytes()
