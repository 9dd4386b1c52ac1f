"""Writing a web page with its files into a folder, without destroying anything that the user has there."""

import zlib
from pathlib import Path

from tfmini.draw.writers.export import write_file
from tfmini.errors import FileError

_CHECKSUMS = b"<!-- By these checksums, tfmini knows the files that it may overwrite.\n"  # ends index.html


def write_folder(folder: Path, files: dict[str, bytes], force: bool = False) -> None:
    """Write `files`, one of which is index.html: all of them, or none if one would replace a file of the user's."""
    for name in files:
        _refuse_obstacles(folder / name)
    if not force:
        _refuse_to_overwrite(folder, files)
    others = {name: content for name, content in files.items() if name != "index.html"}
    index = files["index.html"] + _CHECKSUMS + b"".join(_line(*file) for file in files.items()) + b"-->\n"
    for name, content in (others | {"index.html": index}).items():  # the page last, when all that it needs is there
        write_file(folder / name, content)


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _line(name: str, content: bytes) -> bytes:
    return f"{checksum(content)} {name}\n".encode()


def _refuse_obstacles(path: Path) -> None:
    if path.is_dir():
        raise FileError(f"{path} is a folder, where a file must go. Nothing was written: choose another folder")
    for parent in path.parents:
        if parent.is_file():
            raise FileError(f"{parent} is a file, where a folder must go. Nothing was written: choose another folder")


def _refuse_to_overwrite(folder: Path, files: dict[str, bytes]) -> None:
    """A file may be replaced if it is as the last run left it, or as it would be anyway."""
    present = {name: (folder / name).read_bytes() for name in files if (folder / name).is_file()}
    index, _, rest = present.pop("index.html", b"").partition(_CHECKSUMS)
    checksums, _, added = rest.partition(b"-->\n")
    others = [
        name
        for name, content in {"index.html": index + added, **present}.items()
        if content not in (b"", files[name]) and _line(name, content) not in checksums
    ]
    if others:
        more = f" and {len(others) - 3} more" * (len(others) > 3)
        raise FileError(
            f"this would overwrite {', '.join(others[:3])}{more} in {folder}, which tfmini did not write, or which "
            "changed since. Nothing was written: choose another folder, or give --force (force=True in Python)"
        )
