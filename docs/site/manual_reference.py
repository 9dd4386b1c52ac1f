"""The API reference. Under each list of names in docs/api/, autodoc puts their signatures and docstrings.

A list is a bullet of names alone: "- `tf.add`, `tf.subtract`", or for a class, "- `tf.Scaler`: `fit`, `transform`".
Wherever else the manual mentions such a name, it becomes a link.
"""

import inspect
import io
import pkgutil
import re
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from docutils import nodes
from manual_docstrings import restructured
from manual_pages import ROOT, source_page
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

import tfmini
from tfmini.cli import main

_LISTS = re.compile(r"(?:^- `(?:tf|L|tfmini)\.[\w.]+`(?:[:,] `[\w.]+`)*\n)+", re.MULTILINE)
_HELP = re.compile(r"^- `tfmini (\w+) --help`$", re.MULTILINE)
# Users get these from a function, and never call them. Their constructors would only show inner parts.
_RETURNED = {"Node", "Variable", "History", "PlaygroundWidget", "Figure", "GridFigure", "Equations", "Summary"}
_RETURNED |= {"Player", "Frame", "Slides", "Homework"}


def _full_name(name: str) -> str:
    return re.sub(r"^tf\.", "tfmini.", re.sub(r"^L\.", "tf.layers.", name))


def _short_name(name: str) -> str:
    return re.sub(r"^tfmini\.(?!course)", "tf.", re.sub(r"^tfmini\.layers\.", "L.", name))


def _find(full_name: str) -> Any:
    return pkgutil.resolve_name(full_name)


def _expand(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname.startswith("api/"):
        text = _LISTS.sub(lambda lists: "\n".join(["```{eval-rst}", *_entries(lists[0]), "```\n"]), source[0])
        source[0] = _HELP.sub(lambda command: f"```text\n{_help(command[1])}```", text)


def _entries(lists: str) -> Iterator[str]:
    for line in lists.splitlines():
        names, _, members = line.partition(":")
        for name in map(_full_name, re.findall(r"`(.+?)`", names)):
            found = _find(name)
            if not inspect.isclass(found):
                yield f".. autofunction:: {name}\n"
            elif issubclass(found, Exception):
                yield f".. autoexception:: {name}\n   :show-inheritance:\n"
            else:
                yield f".. autoclass:: {name}\n"
            for member in re.findall(r"`(.+?)`", members):
                is_property = isinstance(getattr(found, member), property | cached_property)
                yield f"   .. auto{'property' if is_property else 'method'}:: {member}\n"


def _help(command: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([command, "--help"])
    return printed.getvalue()


def _signature(app: Sphinx, what: str, name: str, found: Any, *_: Any) -> tuple[str, None] | None:
    """As users call it, with defaults as they would write them."""
    if what in ("exception", "property"):
        return None
    if what == "class" and found.__name__ in _RETURNED:
        return "", None
    signature = inspect.signature(found)
    parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    text = str(inspect.Signature(parameters)).replace("Ellipsis", "...").replace("<factory>", "...")
    text = text.replace(repr(np.dtype("float32")), "tf.float32")
    return re.sub(r"<function (\w+) at \w+>", r"\1", text), None


def _docstring(app: Sphinx, what: str, name: str, found: Any, options: Any, lines: list[str]) -> None:
    lines[:] = restructured("\n".join(lines)).splitlines()


def _source_link(domain: str, info: dict[str, str]) -> str | None:
    found = _find(f"{info['module']}.{info['fullname']}")
    if isinstance(found, property | cached_property):
        return None
    written = inspect.unwrap(found.forward if isinstance(found, tfmini.Op) else found)
    package = Path(tfmini.__file__).parent  # which may be an installed copy of the one in ROOT
    file = ROOT / "tfmini" / Path(inspect.getfile(written)).relative_to(package)
    return f"../{source_page(file)}.html#line-{inspect.getsourcelines(written)[1]}"


def _use_short_names(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Show names as the manual writes them, and link each mention of one to its entry."""
    for prefix in doctree.findall(addnodes.desc_addname):
        prefix[:] = [nodes.Text(_short_name(prefix.astext()))]
    entries = app.env.domains["py"].objects
    for code in list(doctree.findall(nodes.literal)):
        name = _full_name(code.astext().partition("(")[0])
        if name in entries and not isinstance(code.parent, nodes.reference | nodes.title):
            code.replace_self(make_refnode(app.builder, docname, entries[name].docname, name, code.deepcopy()))


def setup(app: Sphinx) -> None:
    app.config.linkcode_resolve = _source_link
    app.connect("source-read", _expand)
    app.connect("autodoc-process-signature", _signature)
    app.connect("autodoc-process-docstring", _docstring)
    app.connect("doctree-resolved", _use_short_names)
