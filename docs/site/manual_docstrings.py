"""tfmini's docstrings are plain text, written for `help`. This gives them the markup that Sphinx reads.

A block of `name:  text` lines becomes a list of arguments, and lines with >>> become code. All else is a paragraph.
"""

import re
from textwrap import indent

_ARGUMENT = re.compile(r"^(\*{0,2}\w+(?:, \w+)*): +(.*(?:\n +.*)*)\n?", re.MULTILINE)
_ARGUMENTS = re.compile(f"(?:{_ARGUMENT.pattern})+", re.MULTILINE)


def restructured(docstring: str) -> str:
    return "\n\n".join(_block(block) for block in re.split(r"\n\s*\n", docstring.strip())) + "\n\n"


def _block(block: str) -> str:
    if block.startswith(">>>"):
        return ".. code-block:: python\n\n" + indent(re.sub(r"^(>>>|\.\.\.) ?", "", block, flags=re.MULTILINE), "   ")
    if not (found := _ARGUMENTS.search(block)):
        return _paragraph(block)
    items = [f"{_escaped(name)}\n   {_escaped(text)}" for name, text in _ARGUMENT.findall(found[0])]
    before, after = block[: found.start()], block[found.end() :]
    return "\n\n".join([_paragraph(before), "\n".join(items), _block(after)])


def _paragraph(text: str) -> str:
    lines = text.splitlines()
    if len(lines) > 1 and all("←" in line for line in lines):  # formulas, one to a line
        return "\n".join(f"| {_escaped(line)}" for line in lines)
    return _escaped(text)


def _escaped(text: str) -> str:
    """Outside backticks, no character is markup: not the bars of |z|, nor the star of [*size, filters]."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"([\\*|_])", r"\\\1", part) for part in parts[::2]]
    return "".join(f"\\ `{part}`\\ " if at % 2 else part for at, part in enumerate(parts))
