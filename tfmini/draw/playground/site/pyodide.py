"""Pyodide, which is Python compiled to WebAssembly: the version that the site uses, and local copies of it."""

import hashlib
import io
import json
import os
import sys
import zipfile
import zlib
from pathlib import Path

from tfmini.draw.writers.export import write_file
from tfmini.errors import FileError

# To move to another version, change these. The tests hold them against Pyodide's own files.
VERSION = "314.0.8"
PYTHON, PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"
CDN_NUMPY = "2.4.6"  # Pyodide's own build
PYPI_NUMPY = "2.6.0"  # NumPy's own build, for a copy that is made with npm and pip
# In bytes. A browser is not told the size of a compressed download, so the progress bar goes by these.
SIZES = {
    "pyodide.mjs": 17_758,
    "pyodide.asm.mjs": 1_250_259,
    "pyodide.asm.wasm": 9_597_892,
    "python_stdlib.zip": 2_545_550,
    "pyodide-lock.json": 119_077,
}
ROUGH_NUMPY_SIZE = 3_000_000

CDN = f"https://cdn.jsdelivr.net/pyodide/v{VERSION}/full/"
LOCK = "pyodide-lock.json"  # says which file holds each package
_NOTICE = f"""Pyodide {VERSION} is under the Mozilla Public License 2.0. Source: https://github.com/pyodide/pyodide
NumPy's licences are in its wheel, from which its tests and type stubs have been left out.
"""


def numpy_wheel(version: str) -> str:
    python = "cp" + PYTHON.replace(".", "")
    return f"numpy-{version}-{python}-{python}-{PLATFORM}.whl"


def commands(folder: str) -> list[list[str]]:
    """The commands that put a copy into `folder`, without the CDN."""
    wheel = [f"numpy=={PYPI_NUMPY}", "--platform", PLATFORM, "--python-version", PYTHON, "--no-deps"]
    return [["npm", "install", f"pyodide@{VERSION}", "--prefix", folder], ["pip", "download", *wheel, "--dest", folder]]


def downloaded_copy() -> dict[str, bytes]:
    """The files of a local copy, from the CDN. They are kept in the user's cache, so it is asked only once."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfmini" / f"pyodide-{VERSION}"
    for name in [*SIZES, numpy_wheel(CDN_NUMPY)]:
        if not (folder / name).is_file() or not _is_sound(name, (folder / name).read_bytes()):
            write_file(folder / name, _download(name))
    return local_copy(folder)


def local_copy(folder: Path) -> dict[str, bytes]:
    """The files that a site needs, checked, from a release of Pyodide, npm's package with a wheel, or another site."""
    places = [folder, folder / "pyodide", folder / "node_modules" / "pyodide"]
    core = next((place for place in places if (place / "pyodide.mjs").is_file()), folder)
    files = {name: _read(core / name) for name in SIZES}
    wheels = [wheel for place in (core, folder) for wheel in sorted(place.glob(numpy_wheel("*")))]
    wheel = wheels[0] if wheels else folder / numpy_wheel(PYPI_NUMPY)
    files[wheel.name] = _without_tests(_read(wheel))
    files[LOCK] = _lock_for(files[LOCK], wheel.name, files[wheel.name])
    return files | {"NOTICE.txt": _NOTICE.encode()}


def _read(path: Path) -> bytes:
    if not path.is_file():
        problem = "is missing"
    elif not _is_sound(path.name, content := path.read_bytes()):
        problem = f"is damaged, or is not for Pyodide {VERSION}"
    else:
        return content
    raise FileError(f"{path} {problem}. Give --offline instead (offline=True in Python), or {_by_hand()}")


def _download(name: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    print(f"Downloading {CDN}{name}", file=sys.stderr)
    try:
        with urlopen(CDN + name, timeout=30) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        raise FileError(f"cannot download {CDN}{name} ({error}). Try again with a network, or {_by_hand()}") from None
    if not _is_sound(name, content):
        raise FileError(f"{CDN}{name} arrived damaged. Try again, perhaps on another network, or {_by_hand()}")
    return content


def _by_hand() -> str:
    npm, pip = (" ".join(command) for command in commands("DIR"))
    return f"make a copy with `{npm}` and `{pip}`, and give --pyodide DIR (pyodide=DIR in Python)"


def _is_sound(name: str, content: bytes) -> bool:
    """Whether a file is whole and, where it says, of the right version: a class must not be the first to find out."""
    try:
        match Path(name).suffix:
            case ".mjs":  # a module ends by exporting
                return f'"{VERSION}"'.encode() in content and b"export" in content[-200:]
            case ".wasm":
                return _is_whole_module(content)
            case ".json":
                lock = json.loads(content)
                return lock["info"]["abi_version"] in PLATFORM and "numpy" in lock["packages"]
            case _:
                return zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    except (ValueError, LookupError, TypeError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error):
        return False


def _is_whole_module(wasm: bytes) -> bool:
    """After eight bytes, WebAssembly is sections: a byte for the kind, the size at seven bits a byte, and the rest."""
    at = 8
    while at < len(wasm):
        size = shift = 0
        while True:
            at += 1
            size |= (wasm[at] & 127) << shift
            shift += 7
            if wasm[at] < 128:
                break
        at += 1 + size
    return wasm.startswith(b"\0asm") and at == len(wasm)


def _without_tests(wheel: bytes) -> bytes:
    """NumPy's own build carries its tests and type stubs, which each student would download and unpack."""
    smaller = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(wheel)) as old, zipfile.ZipFile(smaller, "w") as new:
        for entry in old.infolist():
            if "/tests/" not in entry.filename and not entry.filename.endswith(".pyi"):
                new.writestr(entry, old.read(entry))
    return smaller.getvalue()


def _lock_for(lock: bytes, name: str, wheel: bytes) -> bytes:
    """A lock file whose only package is this NumPy."""
    whole = json.loads(lock)
    entry = {"file_name": name, "version": name.split("-")[1], "sha256": hashlib.sha256(wheel).hexdigest()}
    return json.dumps(whole | {"packages": {"numpy": whole["packages"]["numpy"] | entry}}).encode()
