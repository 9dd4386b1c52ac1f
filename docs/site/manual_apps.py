"""Put the gallery and the playground in the site, each with a button on its page."""

import io
import shutil
from contextlib import redirect_stdout
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from tfmini.cli import main

COMMANDS = {"gallery": "lecture", "playground": "playground"}  # for each page, the command that writes its folder


def _add_button(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname in COMMANDS:
        title, _, rest = source[0].partition("\n")
        source[0] = f'{title}\n\n<p class="open-app"><a href="{docname}/index.html">Open the {docname}</a></p>\n{rest}'


def _write(app: Sphinx, failure: Exception | None) -> None:
    if failure:
        return
    out = Path(app.outdir)
    shutil.copytree(
        Path(app.srcdir, "figures"), out / "figures", ignore=shutil.ignore_patterns("*.svg"), dirs_exist_ok=True
    )
    for folder, command in COMMANDS.items():
        with redirect_stdout(io.StringIO()):
            status = main([command, str(out / folder), "--force"])
        if status:
            raise ExtensionError(f"`tfmini {command}` could not write the {folder}")


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_button)
    app.connect("build-finished", _write)
