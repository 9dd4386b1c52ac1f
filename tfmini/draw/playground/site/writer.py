"""The files of the static site, and writing them to a folder."""

import html
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from tfmini.draw.playground.site.pyodide import (
    CDN,
    CDN_NUMPY,
    ROUGH_NUMPY_SIZE,
    SIZES,
    downloaded_copy,
    local_copy,
    numpy_wheel,
)
from tfmini.draw.writers.folder import checksum, write_folder
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.io.atomic import FilePath

if TYPE_CHECKING:
    from tfmini.draw.playground.program import Playground

_HERE = Path(__file__).parent
_PACKAGE = _HERE.parents[2]
# The parts of tfmini that the playground never uses, and that students therefore do not download.
_LEFT_OUT = ("cli/", "course/", "v1/", "runtime/native/", "draw/playground/site/", "draw/playground/web/")
_OPEN_NETWORK = """
import sys
sys.path.insert(0, sys.argv[1])
from tfmini.draw.playground.script import network_in
network_in(sys.stdin.read())
"""


def write_site(
    playground: "Playground",
    folder: FilePath,
    *,
    offline: bool = False,
    pyodide: FilePath | None = None,
    force: bool = False,
) -> Path:
    """Write a static site that starts as `playground` is now, and return the path of its page.

    offline:  put a copy of Pyodide in the site, so that it needs no internet. It is downloaded once (17 MB).
    pyodide:  the same, from a copy that is already in this folder.
    force:    also overwrite files that tfmini did not write, or that have changed since.
    """
    folder = _as_folder("the site", folder)
    write_folder(folder, site_files(playground, offline=offline, pyodide=pyodide), force)
    return folder / "index.html"


def site_files(playground: "Playground", *, offline: bool = False, pyodide: FilePath | None = None) -> dict[str, bytes]:
    """Each file of the site, by its path."""
    copy = {}  # of Pyodide
    if pyodide is not None:
        copy = local_copy(_as_folder("pyodide", pyodide))
    elif offline:
        copy = downloaded_copy()
    view = sorted(path for path in (_HERE.parent / "web").iterdir() if path.name != "widget.js")
    own = {path.name: path.read_bytes() for path in [*view, _HERE / "worker.js"] if path.suffix in (".js", ".css")}
    own |= {"tfmini.zip": _package(), "contents.json": _contents(playground)}
    still, dark_still = (playground.figure(look, detail=32) for look in ("lecture", "dark"))
    own |= {"still.svg": still.svg.encode(), "dark-still.svg": dark_still.svg.encode()}
    return {
        "index.html": _page(f"{still.scene.title}. {still.scene.description}", own, copy),
        **{f"playground/{name}": content for name, content in own.items()},
        **{f"pyodide/{name}": content for name, content in copy.items()},
    }


def _as_folder(what: str, path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"{what} needs the path of a folder, but got {path!r:.60}")
    return Path(path).expanduser()


def _contents(playground: "Playground") -> bytes:
    """The page has none of the user's code. So their network is first opened in a Python that has none either."""
    contents = playground.contents()
    if contents["network"]:
        command = [sys.executable, "-P", "-c", _OPEN_NETWORK, str(_PACKAGE.parent)]
        trial = subprocess.run(command, input=contents["network"], capture_output=True, text=True, errors="replace")
        if trial.returncode:
            cause = trial.stderr.strip().rpartition(".npz': ")[2].partition(";")[0]
            raise UnsupportedError(f"a site holds none of your code, so it could not open this network: {cause}")
    return json.dumps(contents).encode()


def _package() -> bytes:
    """tfmini's source, with no dates, so that the same source gives the same bytes."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as package:
        for path in sorted(_PACKAGE.rglob("*")):
            name = path.relative_to(_PACKAGE).as_posix()
            if path.suffix in (".py", ".json", ".js", ".css") and not name.startswith(_LEFT_OUT):
                package.writestr(zipfile.ZipInfo(f"tfmini/{name}"), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _page(description: str, own: dict[str, bytes], copy: dict[str, bytes]) -> bytes:
    # A file's address changes with its content, so that no browser mixes its cache with a site that was written again.
    addresses = {name: f"./playground/{name}?{checksum(content)}" for name, content in own.items()}
    if copy:
        sizes = {name: len(content) for name, content in copy.items() if name in SIZES or name.endswith(".whl")}
        downloads = {name: (f"./pyodide/{name}?{checksum(copy[name])}", size) for name, size in sizes.items()}
    else:
        sizes = SIZES | {numpy_wheel(CDN_NUMPY): ROUGH_NUMPY_SIZE}
        downloads = {name: (CDN + name, size) for name, size in sizes.items()}
    downloads |= {name: (addresses[name], len(own[name])) for name in ("tfmini.zip", "contents.json")}
    page = Template((_HERE / "index.html").read_text(encoding="utf-8")).substitute(
        still=addresses["still.svg"],
        dark_still=addresses["dark-still.svg"],
        description=html.escape(description),
        imports=json.dumps({"imports": {f"./playground/{name}": address for name, address in addresses.items()}}),
        site=json.dumps({"addresses": addresses, "downloads": downloads}),
        script=(_HERE / "page.js").read_text(encoding="utf-8"),
    )
    return page.encode()
