"""The gallery's page: thumbnails by topic, each of which opens its figure, its files and its code."""

from html import escape
from pathlib import Path
from string import Template

from tfmini.cli.cells import Cell, heading

Chapters = dict[Path, list[Cell] | str]  # for each script its cells, or else why it was left out


def page(chapters: Chapters, files: dict[str, list[str]]) -> str:
    """`files` has the names of each figure's files: first the one to show, and then for a player its thumbnail."""
    contents, sections, figures = [], [], list[Cell]()
    for script, chapter in chapters.items():
        title = escape(heading(script))
        contents.append(f'<a href="#{script.stem}">{title}</a>')
        if isinstance(chapter, str):
            body = f"<p>{escape(chapter)}</p>"
        else:
            figures += [cell for cell in chapter if cell.name]
            cards = "\n".join(_card(cell, files[cell.name]) for cell in chapter if cell.name)
            body = f"<ul>\n{cards}\n</ul>" + "".join(_printed(cell) for cell in chapter if not cell.name)
        sections.append(f'<section id="{script.stem}"><h2>{title}</h2>\n{body}\n</section>')
    entries = [
        _entry(cell, files[str(cell.name)], figures[at - 1], figures[(at + 1) % len(figures)])
        for at, cell in enumerate(figures)
    ]
    template = Template(Path(__file__).with_name("gallery.html").read_text(encoding="utf-8"))
    return template.substitute(contents="\n".join(contents), sections="\n".join(sections), entries="\n".join(entries))


def _card(cell: Cell, files: list[str]) -> str:
    """Under the title stands what the figure calls itself, such as "A 3-4-4-3 network"."""
    is_player = files[0].endswith(".html")
    own = f"▶ {cell.result.title}" if is_player else cell.result.scene.title if hasattr(cell.result, "scene") else ""
    return (
        f'<li id="card-{cell.name}"><a href="#{cell.name}"><img loading="lazy" src="{files[is_player]}" alt="">'
        f"{escape(cell.title or '')} <small>{escape(own)}</small></a></li>"
    )


def _printed(cell: Cell) -> str:
    return (
        f"<details><summary>Printed: {escape(cell.printed.strip().splitlines()[0])}</summary>"
        f"<pre><code>{escape(cell.code)}</code></pre><pre><samp>{escape(cell.printed)}</samp></pre></details>"
    )


def _entry(cell: Cell, files: list[str], before: Cell, after: Cell) -> str:
    title, shown = escape(cell.title or ""), files[0]
    picture = f'<img loading="lazy" src="{shown}" alt="{title}">'
    links = [f'<a download href="{name}">Download {Path(name).suffix}</a>' for name in files]
    if shown.endswith(".html"):
        picture = f'<iframe loading="lazy" src="{shown}" title="{title}" allow="fullscreen *"></iframe>'
        links[1] = f'<a href="{shown}">Open it alone</a>'
    return (
        f'<figure id="{cell.name}" tabindex="-1">\n<nav><a rel="up" href="#card-{cell.name}">All figures</a>'
        f'<a rel="prev" href="#{before.name}">Previous</a><a rel="next" href="#{after.name}">Next</a></nav>\n'
        f"<figcaption>{title}</figcaption>\n{picture}\n"
        f'<nav><button type="button">Copy the code</button>{"".join(links)}</nav>\n'
        f"<pre><code>{escape(cell.code)}</code></pre>\n</figure>"
    )
