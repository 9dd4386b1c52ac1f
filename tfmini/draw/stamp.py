"""Each file of a picture ends with a checksum, by which the command tells its own files from a person's work."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from tfmini.errors import FileError

# For each format: a comment, and the closing bytes that it stands before.
_COMMENTS = {
    ".svg": (b"<!-- %b -->", b"</svg>"),
    ".html": (b"<!-- %b -->", b"</html>"),
    ".tex": (b"%% %b\n", b"\\end{document}"),
    ".dot": (b"/* %b */", b"}"),
    ".pdf": (b"%% %b\n", b"startxref"),
}


def stamped(content: bytes, ending: str) -> bytes:
    """`content` with its checksum, in a place that readers of the format skip."""
    comment = _comment(b"tfmini %08x" % zlib.crc32(content), ending)
    at = len(content) - 12 if ending == ".png" else content.rindex(_COMMENTS[ending][1])  # 12 bytes end a PNG
    return content[:at] + comment + content[at:]


def refuse_to_overwrite(paths: Iterable[Path]) -> None:
    """Raise an error if any of these files exists, unless it is just as tfmini wrote it."""
    if others := [str(path) for path in paths if path.is_file() and not _is_ours(path)]:
        more = f" and {len(others) - 3} more" * (len(others) > 3)
        raise FileError(
            f"this would overwrite {', '.join(others[:3])}{more}, which tfmini did not write, or which changed since. "
            "Nothing was written: choose another place, or give --force"
        )


def _is_ours(path: Path) -> bool:
    content, ending = path.read_bytes(), path.suffix.lower()
    if ending not in (*_COMMENTS, ".png") or not (stamps := re.findall(rb"tfmini [0-9a-f]{8}", content[-200:])):
        return not content
    return zlib.crc32(content.replace(_comment(stamps[-1], ending), b"")) == int(stamps[-1][-8:], 16)


def _comment(words: bytes, ending: str) -> bytes:
    if ending != ".png":
        return _COMMENTS[ending][0] % words
    chunk = b"tEXtSoftware\0" + words  # a PNG chunk is its length, its type and data, and their checksum
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
