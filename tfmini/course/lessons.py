"""Where the lessons are, and copying them out."""

from pathlib import Path

from tfmini.errors import FileError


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
