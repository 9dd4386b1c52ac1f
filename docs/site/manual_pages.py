"""Fit plain Markdown pages into a site: a sidebar from their lists of links, and pages for the source they cite."""

import os
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

DOCS = Path(__file__).resolve().parent.parent
ROOT = DOCS.parent
# Pages that live outside docs/. Sphinx reads only its own folder, so each has a stand-in there.
OUTSIDE = {"site/contributing": ROOT / "CONTRIBUTING.md", "site/changelog": ROOT / "CHANGELOG.md"}
CONTENTS = ("index", "api")  # the pages whose lists of links make the sidebar

_LINK = re.compile(r"\[((?:[^\[\]]|\[[^\]]*\])*)\]\((?!\w+:|#)([^)#\s]+)(#[^)]*)?\)")
_SECTION = re.compile(r"^#+ (.+)\n((?:(?!#).*\n)*)", re.MULTILINE)


def _prepare(app: Sphinx, docname: str, source: list[str]) -> None:
    here = DOCS / f"{docname}.md"
    origin = OUTSIDE.get(docname, here)
    app.env.note_dependency(origin)
    text = _LINK.sub(lambda link: _relink(link, origin, here), origin.read_text(encoding="utf-8"))
    source[0] = text + _sidebar(text, has_captions=docname == "index") if docname in CONTENTS else text


def _relink(link: re.Match[str], origin: Path, here: Path) -> str:
    """A link that works in the repository, as one that works on the site."""
    words, target, anchor = link[1], (origin.parent / link[2]).resolve(), link[3] or ""
    for docname, page in OUTSIDE.items():
        if target == page:
            target = DOCS / f"{docname}.md"
    if target.is_dir():
        target /= "__init__.py"  # which lists the folder's files in reading order
    if target.suffix == ".html":  # a player, to open rather than to download
        return f'<a href="{_relative(target, here)}">{words}</a>'
    if target.is_relative_to(ROOT / "tfmini") and target.suffix == ".py" and target.exists():
        return f'<a href="{_relative(DOCS / source_page(target), here)}.html">{words}</a>'
    return f"[{words}]({_relative(target, here)}{anchor})"


def _relative(target: Path, here: Path) -> str:
    return Path(os.path.relpath(target, here.parent)).as_posix()


def _sidebar(text: str, has_captions: bool) -> str:
    trees = []
    for heading, section in _SECTION.findall(text):
        if pages := re.findall(r"^- \[.+?\]\((.+?)\.md\)", section, re.MULTILINE):
            caption = [f":caption: {heading}"] if has_captions else []
            trees.append("\n".join(["\n```{toctree}", ":hidden:", *caption, *pages, "```\n"]))
    return "".join(trees)


def source_page(file: Path) -> str:
    """The name of the site's page that shows a file of the package."""
    return f"source/{file.relative_to(ROOT).as_posix()}"


def _source_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    """A page for each file of the package that the written pages link to."""
    written = "".join(page.read_text(encoding="utf-8") for page in Path(app.outdir).rglob("*.html"))
    for name in sorted(set(re.findall(r'href="[./]*source/(tfmini/[\w/-]+\.py)\.html', written))):
        code = app.builder.highlighter.highlight_block(
            (ROOT / name).read_text(encoding="utf-8"), "python", linespans="line"
        )
        body = f'<h1>{escape(name.removeprefix("tfmini/"))}</h1><div class="highlight-python">{code}</div>'
        yield source_page(ROOT / name), {"title": name, "body": body}, "page.html"


def setup(app: Sphinx) -> None:
    app.connect("source-read", _prepare, priority=100)  # before the other modules add to the text
    app.connect("html-collect-pages", _source_pages)
