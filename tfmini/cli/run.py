"""Run a TensorFlow 1 program or notebook, unchanged, on tfmini."""

import argparse
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from tfmini.cli.run_notebook import run_notebook
from tfmini.errors import ArgumentError, Error, MissingFileError, UnsupportedError

MOST_GRAPHS = 20
_PACKAGE = str(Path(__file__).parents[1]) + os.sep


def configure(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.add_argument("--draw", metavar="DIR", type=Path, help="write diagrams of the graphs that it builds to DIR")
    parser.add_argument("program", help="a .py or .ipynb file")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the program itself")


def run(arguments: argparse.Namespace) -> int:
    from tfmini.v1 import aliasing

    program, words, folder = Path(arguments.program), list(arguments.arguments), arguments.draw
    if not program.is_file():
        raise MissingFileError(f"there is no file {arguments.program}")
    # `--draw DIR` may also follow the program, unless that has such an option itself.
    if folder is None and words[:1] == ["--draw"] and "--draw" not in program.read_text("utf-8", "replace"):
        if len(words) < 2:
            raise ArgumentError("--draw needs a folder")
        folder, words = Path(words[1]), words[2:]
    sessions = None if folder is None else _watch(folder := folder.absolute())
    aliasing.install()
    sys.argv, sys.path[0] = [arguments.program, *words], str(program.resolve().parent)
    try:
        return (run_notebook if program.suffix == ".ipynb" else _run_script)(program.absolute())
    finally:
        if sessions is not None:
            _draw(sessions, folder, program.stem)


def _run_script(path: Path) -> int:
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(main))
    except UnsupportedError as error:
        place = traceback.extract_tb(_trimmed(error.__traceback__))[-1]
        print(f"{os.path.basename(place.filename)}, line {place.lineno}: {error}", file=sys.stderr)
        return 1
    except Exception as error:
        frames = _trimmed(error.__traceback__, whole=not isinstance(error, Error))
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def _trimmed(frames: TracebackType | None, whole: bool = False) -> TracebackType | None:
    """The traceback from the program's first frame on; unless `whole`, without tfmini's own."""
    kept: list[TracebackType] = []
    while frames is not None:
        if not frames.tb_frame.f_code.co_filename.startswith((_PACKAGE, "<frozen")) or (whole and kept):
            kept.append(frames)
        frames = frames.tb_next
    for frame in reversed(kept):
        frames = TracebackType(frames, frame.tb_frame, frame.tb_lasti, frame.tb_lineno)
    return frames


def _watch(folder: Path) -> dict[Any, Any]:
    """The latest session of each of the first graphs that the program runs."""
    from tfmini.v1 import Session

    def keep(session: Any) -> None:
        if session.graph in sessions or len(sessions) < MOST_GRAPHS:
            sessions[session.graph] = session

    folder.mkdir(parents=True, exist_ok=True)
    sessions: dict[Any, Any] = {}
    Session.watchers.append(keep)
    return sessions


def _draw(sessions: dict[Any, Any], folder: Path, stem: str) -> None:
    from tfmini.v1 import get_default_graph, pictures

    sessions.setdefault(get_default_graph(), None)
    graphs = [graph for graph in sessions if pictures.model_outputs(graph)]
    for number, graph in enumerate(graphs, 1):
        name = f"{stem}-{number}" if len(graphs) > 1 else stem
        _write(folder / f"{name}.svg", partial(pictures.model_svg, graph))
        _write(folder / f"{name}-layers.svg", partial(pictures.layers_svg, graph))
        _write(folder / f"{name}-neurons.svg", partial(pictures.neurons_svg, graph, sessions[graph]))
    if not graphs:
        print("the program built no graph to draw", file=sys.stderr)


def _write(path: Path, picture: Callable[[], str | None]) -> None:
    """A picture that cannot be made is reported, and leaves the program's exit status as it is."""
    try:
        if svg := picture():
            path.write_text(svg, "utf-8")
            print(f"wrote {path}", file=sys.stderr)
    except Error as error:
        print(f"could not draw {path.name}: {error}", file=sys.stderr)
