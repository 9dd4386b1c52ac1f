"""Run a TensorFlow 1 program or notebook, unchanged, on tfmini."""

import argparse
import json
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from tfmini.errors import ArgumentError, Error, FileError, MissingFileError, UnsupportedError
from tfmini.extras import require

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
    if folder is None and words[:1] == ["--draw"] and "--draw" not in program.read_text("utf-8", "replace"):
        if len(words) < 2:
            raise ArgumentError("--draw needs a folder")
        folder, words = Path(words[1]), words[2:]
    sessions = None if folder is None else _watch(folder := folder.absolute())
    aliasing.install()
    sys.argv, sys.path[0] = [arguments.program, *words], str(program.resolve().parent)
    try:
        return (_run_notebook if program.suffix == ".ipynb" else _run_script)(program.absolute())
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


def _run_notebook(path: Path) -> int:
    """As Jupyter would, in the notebook's folder and with IPython's magics, until a cell fails."""
    cells = _code_cells(path)
    os.chdir(path.parent)
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    shell = _shell()
    for number, (source, tags) in enumerate(cells, 1):
        result = shell.run_cell(source, store_history=True)
        if isinstance(result.error_in_exec, SystemExit):
            raise result.error_in_exec
        if not result.success and "raises-exception" not in tags:
            print(f"{path.name} stopped at code cell {number}", file=sys.stderr)
            return 1
    return 0


def _code_cells(path: Path) -> list[tuple[str, list[str]]]:
    try:
        cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        return [("".join(cell["source"]), cell.get("metadata", {}).get("tags", [])) for cell in cells]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FileError(f"{path.name} is not a notebook of format 4 ({error!r:.100})") from None


def _shell() -> Any:
    ipython = require("IPython.core.interactiveshell", "v1", "Running a notebook")
    config = require("traitlets.config", "v1", "Running a notebook").Config(HistoryManager={"enabled": False})

    class Shell(ipython.InteractiveShell):  # type: ignore[name-defined]
        def enable_gui(self, gui: str | None = None) -> None:
            """There is no window to open."""

        def enable_matplotlib(self, gui: str | None = None) -> Any:
            return super().enable_matplotlib("inline")

        def showtraceback(self, *args: Any, **kwargs: Any) -> None:
            error = sys.exception()
            if isinstance(error, UnsupportedError):
                print(error, file=sys.stderr)
            elif not isinstance(error, SystemExit):
                super().showtraceback(*args, **kwargs)

        def _showtraceback(self, kind: Any, error: Any, lines: list[str]) -> None:
            print(self.InteractiveTB.stb2text(lines), file=sys.stderr)

    shell = Shell.instance(config=config, colors="nocolor", xmode="Plain")
    shell.register_magic_function(lambda line: None, "line", "tensorflow_version")  # Colab's way to ask for version 1
    return shell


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
