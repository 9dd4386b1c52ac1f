"""Running a notebook without Jupyter, for `tfmini run`."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from tfmini.errors import FileError, UnsupportedError
from tfmini.extras import require


def run_notebook(path: Path) -> int:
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
