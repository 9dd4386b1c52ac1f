"""The DOT writer. Nodes keep their places; delete the `layout` line to let `dot` choose new ones."""

from collections.abc import Hashable
from html import escape

import graphviz

from tfmini.draw.scene import Arrow, Box, Circle, Image, Label, Point, Polygon, Scene, leaves
from tfmini.draw.text import Text, in_fonts, printable
from tfmini.draw.themes import Theme


def to_dot(scene: Scene, theme: Theme) -> str:
    graph = graphviz.Digraph(node_attr={"fontname": theme.fonts.words or "Helvetica", "fixedsize": "shape"})
    graph.attr(layout="neato")
    graph.attr(inputscale="72", rankdir="LR", outputorder="edgesfirst")
    graph.attr(bgcolor="transparent" if theme.transparent else theme.page)
    items = [_as_box(item) if isinstance(item, Polygon | Image) else item for item in leaves(scene.items)]
    circles = [item for item in items if isinstance(item, Circle)]
    easts, wests = ({(circle.x + side * circle.radius, circle.y) for circle in circles} for side in (1, -1))
    names: dict[Hashable, str] = {}
    for index, item in enumerate(items):
        if not isinstance(item, Arrow):
            graph.node(f"n{index}", pos=_position((item.x, item.y)), **node_style(item, theme))
        if isinstance(item, Circle | Box) and item.key is not None:
            names[item.key] = f"n{index}"
    for index, item in enumerate(items):
        if isinstance(item, Arrow):
            ends = []
            for key, point, spare in zip(item.ends, (item.points[0], item.points[-1]), ("from", "to"), strict=True):
                ends.append(names.get(key, f"{spare}{index}"))
                if key not in names:
                    graph.node(ends[-1], "", shape="point", width="0", style="invis", pos=_position(point))
            graph.edge(
                *ends,
                color=theme[item.role].stroke,
                penwidth=f"{min(item.width, 6):.2f}",
                arrowsize=f"{min(item.head_length / 10, 1.5):.2f}",
                tailport="e" if item.points[0] in easts else None,
                headport="w" if item.points[-1] in wests else None,
                style="dotted" if item.dash else None,
            )
    return graph.source


def _as_box(item: Polygon | Image) -> Box:
    """Graphviz has neither free polygons nor images without a file, so an outline keeps their place."""
    return Box.of(item.bounds, getattr(item, "role", "note"), key=item.key, frame=True)


def node_style(item: Circle | Box | Label, theme: Theme) -> dict[str, str]:
    """The attributes of a node that looks like `item`."""
    paint, bounds = theme[item.role], item.bounds
    attributes = {"label": "", "shape": "plaintext"}
    attributes |= {"width": f"{bounds.width / 72:.3f}", "height": f"{bounds.height / 72:.3f}"}
    if not isinstance(item, Label):
        paint = theme.paint(item.role, item.strength)
        hollow = paint.fill is None or (isinstance(item, Box) and item.frame)
        styles = ["rounded"] * (isinstance(item, Box) and item.corner > 0)
        styles += ["filled"] * (not hollow) + ["dashed"] * bool(item.dash)
        attributes |= {
            "shape": "circle" if isinstance(item, Circle) else "box",
            "style": ",".join(styles),
            "fillcolor": paint.fill or "none",
            "color": paint.stroke,
            "penwidth": f"{item.line:g}",
        }
    elif item.backed:
        attributes |= {"style": "filled", "fillcolor": theme.page}
    if item.text:
        size = in_fonts(item.text, theme.fonts).size
        attributes |= {"label": _label(item.text), "fontsize": f"{size:g}", "fontcolor": paint.text}
    return attributes


def plain_label(words: str) -> str:
    """A label that shows `words` as they are. Graphviz would read backslashes, entities and outer angle brackets."""
    return graphviz.nohtml(r"\n".join(graphviz.escape(printable(words).replace("&", "&amp;")).split("\n")))


def _label(text: Text) -> str:
    """Words go in a quoted string; only scripts need Graphviz's HTML-like labels."""
    if all(run.y == 0 for line in text.lines for run in line.row.runs):
        return plain_label(str(text))
    lines = []
    for line in text.lines:
        lines.append("")
        for run in line.row.runs:
            words = graphviz.escape(escape(run.text))
            tag = "" if run.scale == 1 else "sub" if run.y > 0 else "sup"
            lines[-1] += f"<{tag}>{words}</{tag}>" if tag else words
    return f"<{'<br/>'.join(lines)}>"


def _position(point: Point) -> str:
    return f"{point[0]:.1f},{-point[1]:.1f}!"
