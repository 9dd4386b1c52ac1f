"""Writing a file so that it is either whole or as it was before."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tfmini.errors import ArgumentError, FileAccessError, MissingFileError

FilePath = str | os.PathLike[str]


@contextmanager
def _accessing(path: FilePath) -> Iterator[None]:
    """Let the system's errors name the file that the user gave."""
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"expected the path of a file, but got {path!r:.60}")
    try:
        yield
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileAccessError
        raise kind(error.errno, error.strerror or str(error), os.fspath(path)) from None


@contextmanager
def reading(path: FilePath) -> Iterator[BinaryIO]:
    """The file at `path`, where ~ is the home folder."""
    with _accessing(path), open(os.path.expanduser(path), "rb") as file:
        yield file


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` only once all of it is on the disk."""
    with _accessing(path):
        target = Path(os.path.realpath(os.path.expanduser(path)))
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "This is a folder or a device, not a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "The file is read-only")
        partial = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.partial")
        try:
            with open(partial, "xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)
