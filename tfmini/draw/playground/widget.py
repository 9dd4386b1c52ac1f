"""The playground in a notebook. The view asks for each frame, so nothing runs on once the view is gone."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets
from IPython import get_ipython

from tfmini.arguments import whole_number
from tfmini.draw.figure import Figure
from tfmini.draw.playground.program import Playground
from tfmini.draw.playground.script import Edit
from tfmini.draw.playground.settings import Settings, bounded
from tfmini.draw.writers.stills import display_with_still
from tfmini.draw.writers.svg import as_image
from tfmini.errors import ArgumentError, NonFiniteError
from tfmini.io.atomic import FilePath
from tfmini.network import Network

WEB = Path(__file__).with_name("web")
_LONGEST_ANSWER = 0.1  # seconds


class PlaygroundWidget(anywidget.AnyWidget):
    """What `tf.playground` returns. Whatever the controls do can also be done from Python."""

    _esm = (WEB / "widget.js").read_text(encoding="utf-8")
    _css = (WEB / "playground.css").read_text(encoding="utf-8")
    _modules = traitlets.Dict().tag(sync=True)

    def __init__(self, program: Playground) -> None:
        super().__init__(_modules={path.name: path.read_text(encoding="utf-8") for path in WEB.glob("*.js")})
        self.program = program
        self._replace_still: Callable[[str], None] | None = None
        self.on_msg(self._receive)

    @property
    def network(self) -> Network:
        """The live Network. New data or layers bring a new one, unless it is your own."""
        return self.program.network

    @property
    def settings(self) -> Settings:
        """The settings as they are now, by the names of `tf.playground`'s arguments."""
        return self.program.settings

    @property
    def code(self) -> str:
        """A Python program that repeats the run so far, and leaves the same network in `net`."""
        return self.program.code

    @property
    def figure(self) -> Figure:
        """The neurons, the plot and the losses as they are now, to show or to save."""
        return self.program.figure()

    def set(self, **settings: Any) -> None:
        """Change some settings. Those of the data or the network start the run again."""
        with self._showing():
            self.program.set(**settings)

    def train(self, epochs: int | None = None, *, steps: int | None = None) -> None:
        """Train for some epochs, by default one, or for some steps."""
        if epochs is not None and steps is not None:
            raise ArgumentError("give epochs or steps, but not both")
        if steps is None:
            epochs = whole_number("epochs", 1 if epochs is None else epochs, 0)
            steps = epochs * self.program.run.steps_in_an_epoch(self.settings)
        with self._showing():
            # In pieces, so that the losses make a curve.
            for piece in np.diff(np.linspace(0, whole_number("steps", steps, 0), 101).round()):
                self.program.train(int(piece))
        if self.program.run.divergence:
            raise NonFiniteError(self.program.warning)

    def reset(self) -> None:
        """Go back to the start of the run."""
        with self._showing():
            self.program.reset()

    def set_weight(self, layer: int, source: int | None, target: int, value: float) -> None:
        """Set `network.weights[layer][source, target]`; or with None as the source, `network.biases[layer][target]`."""
        attribute, place = ("biases", [target]) if source is None else ("weights", [source, target])
        arrays = getattr(self.network, attribute)
        layer = bounded("layer", layer, 0, len(arrays) - 1, int)
        place = [bounded("a unit", at, 0, size - 1, int) for at, size in zip(place, arrays[layer].shape, strict=True)]
        with self._showing():
            self.program.edit(Edit(attribute, layer, tuple(place), value))

    def save(self, folder: FilePath, **options: Any) -> Path:
        """Write a static web site with this data, these settings and any network of your own. Returns its first page.

        The options are those of `tfmini playground`: `offline`, `pyodide` and `force`.
        """
        from tfmini.draw.playground.site import write_site

        return write_site(self.program, folder, **options)

    @contextmanager
    def _showing(self) -> Iterator[None]:
        """Bring the views and the still up to date after a change from Python."""
        with _cells.lock:
            yield
            self.send({"changed": True})
            self._renew_still()

    def _receive(self, _widget: Any, content: dict[str, Any], _buffers: Any) -> None:
        with _cells.lock:
            self.send({"id": content["id"]} | ({"busy": True} if _cells.are_busy else self._answer(content["message"])))

    def _answer(self, message: dict[str, Any]) -> dict[str, Any]:
        """A message may ask for several frames. It gets fewer if they are slow, so that the controls still answer."""
        try:
            if message["do"] == "rest":
                self._renew_still()
                return {"replies": []}
            replies: list[str] = []
            end = time.perf_counter() + _LONGEST_ANSWER
            while not replies or (len(replies) < message.get("frames", 1) and time.perf_counter() < end):
                replies.append(json.dumps(self.program.answer(message)))
            return {"replies": replies}
        except Exception as error:  # a kernel would only log it, and the view would wait for ever
            return {"failure": f"{type(error).__name__}: {error}"}

    def _still(self) -> str:
        figure = self.program.figure(detail=32)  # it is stored in the notebook
        return as_image(figure.svg, f"{figure.scene.title}. {figure.scene.description} Run the cell to train it.")

    def _renew_still(self) -> None:
        if self._replace_still:
            self._replace_still(self._still())

    def _ipython_display_(self) -> None:
        self._replace_still = display_with_still(self, self._still())

    def __repr__(self) -> str:
        return f"<Playground of {self.network!r}>"


class _Cells:
    """Whether a cell is running. It may use the network, and JupyterLab's messages come on another thread."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # held for each message, so that a cell starts between two
        self._thread: threading.Thread | None = None
        if shell := get_ipython():
            self._thread = threading.main_thread() if threading.current_thread() is threading.main_thread() else None
            shell.events.register("pre_run_cell", lambda _: self._note(threading.current_thread()))
            shell.events.register("post_run_cell", lambda _: self._note(None))

    def _note(self, thread: threading.Thread | None) -> None:
        with self.lock:
            self._thread = thread

    @property
    def are_busy(self) -> bool:
        return self._thread not in (None, threading.current_thread())


_cells = _Cells()
