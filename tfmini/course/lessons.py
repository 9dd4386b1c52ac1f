"""Where the lessons are, what they need installed, and copying them out."""

from importlib.util import find_spec
from pathlib import Path

from tfmini.errors import ArgumentError, FileError, MissingExtraError

# For each of tfmini's extras, the modules that lessons use, and what pip calls them.
EXTRAS = {
    "plots": {"matplotlib": "matplotlib"},
    "playground": {"ipywidgets": "ipywidgets", "anywidget": "anywidget"},
    "sklearn": {"sklearn": "scikit-learn"},
    "onnx": {"onnx": "onnx"},
}


def needs(*extras: str) -> None:
    """Stop a lesson in its first cell if it lacks any of these extras of tfmini, and say what to install."""
    missing: dict[str, str] = {}
    for extra in extras:
        if extra not in EXTRAS:
            raise ArgumentError.unknown("extra for lessons named", extra, EXTRAS)
        missing |= {library: extra for module, library in EXTRAS[extra].items() if not find_spec(module)}
    if missing:
        lacking = list(dict.fromkeys(missing.values()))
        raise MissingExtraError(
            f"This lesson needs tfmini's extra{'s' * (len(lacking) > 1)} [{','.join(lacking)}]. "
            f"Run this in a new cell, and then reload the page: %pip install {' '.join(missing)}"
        )


def notebooks() -> list[Path]:
    """The contents and the lessons, in order."""
    here = Path(__file__).parent
    # A wheel holds them in this package. An editable install runs from the repository, where they lie beside tfmini.
    for folder in (here / "notebooks", here.parents[1] / "notebooks"):
        if found := sorted(folder.glob("[0-9][0-9]-*.ipynb")):
            return found
    raise FileError(f"this copy of tfmini, in {here.parent}, has lost its lessons: install it again")


def copy_unless_there(notebook: Path, folder: Path) -> bool:
    """Copy a notebook into a folder, and say whether it did. Whatever has that name already is left as it is."""
    content, target = notebook.read_bytes(), folder / notebook.name
    try:
        file = target.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        target.unlink()  # or the next copy would keep half a notebook, as if it were the student's work
        raise
    return True
