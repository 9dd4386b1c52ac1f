"""The SVG writer. It uses no ids, styles or markers, so any number of figures can share a page."""

from base64 import b64encode
from collections.abc import Callable
from html import escape

from tfmini.draw.scene import Arrow, Box, Circle, Dash, Group, Image, Item, Label, Point, Polygon, Scene
from tfmini.draw.scene.raster import to_png
from tfmini.draw.text import Line, in_fonts, printable
from tfmini.draw.text.fonts import Face, Fonts
from tfmini.draw.themes import Theme

Picture = Scene | Callable[[Theme], str]  # the second gives SVG, for what is not made of a scene's shapes


def painted(picture: Picture, theme: Theme) -> str:
    return to_svg(picture, theme) if isinstance(picture, Scene) else picture(theme)


def to_svg(scene: Scene, theme: Theme) -> str:
    """One unit is one point. A painted page keeps the figure legible in a notebook of any colour."""
    page, fill = scene.page, "none" if theme.transparent else theme.page
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{page.width}pt" height="{page.height}pt" '
            f'viewBox="{page.left} {page.top} {page.width} {page.height}" role="img" font-family="{theme.fonts.sans}" '
            'text-rendering="geometricPrecision" style="max-width:100%;height:auto">',
            f"<title>{escape(printable(scene.title))}</title>",
            f"<desc>{escape(printable(scene.description))}</desc>",
            f'<rect x="{page.left}" y="{page.top}" width="{page.width}" height="{page.height}" fill="{fill}"/>',
            *(_item(item, theme) for item in scene.items),
            "</svg>\n",
        ]
    )


def as_image(svg: str, words: str) -> str:
    """HTML for a notebook. Unlike inline SVG, an image shrinks to fit, and shows where the notebook is not trusted."""
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<img alt="{escape(printable(words))}" style="max-width:100%" src="{source}">'


def _item(item: Item, theme: Theme) -> str:
    if isinstance(item, Group):
        name = f' aria-label="{escape(printable(item.name))}"' if item.name else ""
        return "\n".join([f"<g{name}>", *(_item(part, theme) for part in item.items), "</g>"])
    if isinstance(item, Image):
        source = f"data:image/png;base64,{b64encode(to_png(item, theme)).decode()}"
        sharp = 'image-rendering="optimizeSpeed" style="image-rendering:pixelated"'
        return f'<image {_rectangle(item)} preserveAspectRatio="none" {sharp} href="{source}"/>'
    paint = theme[item.role]
    if isinstance(item, Arrow):
        return _arrow(item, paint.stroke)
    if isinstance(item, Label):
        backing = f'<rect {_rectangle(item)} rx="3" fill="{theme.page}"/>' if item.backed else ""
        return backing + _text(item, paint.text, theme)
    paint = theme.paint(item.role, item.strength)
    style = f'fill="{paint.fill or "none"}" {_stroke(paint.stroke, item.line, item.dash)}'
    if isinstance(item, Polygon):
        style += f' opacity="{_n(item.opacity)}"' * (item.opacity < 1)
        return f'<polygon points="{_points(item.points)}" {style} stroke-linejoin="round"/>'
    if isinstance(item, Circle):
        shape = f'<circle cx="{_n(item.x)}" cy="{_n(item.y)}" r="{_n(item.radius)}" {style}/>'
    else:
        shape = f'<rect {_rectangle(item)} rx="{_n(item.corner)}" {style}/>'
    return shape + (_text(Label(item.x, item.y, item.text), paint.text, theme) if item.text else "")


def _arrow(arrow: Arrow, colour: str) -> str:
    shaft, head = arrow.shaft_and_head()
    stroke = _stroke(colour, arrow.width, arrow.dash)
    if len(shaft) == 2:
        (x1, y1), (x2, y2) = shaft
        markup = f'<line x1="{_n(x1)}" y1="{_n(y1)}" x2="{_n(x2)}" y2="{_n(y2)}" {stroke}/>'
    else:
        steps = f"M{_points(shaft[:1])} {'C' if arrow.curved else 'L'}{_points(shaft[1:])}"
        markup = f'<path d="{steps}" fill="none" {stroke}/>'
    if head:
        markup += f'<polygon points="{_points(head)}" fill="{colour}"/>'
    return markup if arrow.opacity == 1 else f'<g opacity="{_n(arrow.opacity)}">{markup}</g>'


def _text(label: Label, colour: str, theme: Theme) -> str:
    """One <text> a line, followed by the line's rules."""
    label = Label(label.x, label.y, in_fonts(label.text, theme.fonts), align=label.align)
    size, markup = label.text.size, []
    for line, x, y in label.lines():
        runs = line.row.runs if any(run.text.strip() for run in line.row.runs) else []
        common = f'y="{_n(y)}" font-size="{_n(size)}" fill="{colour}"'
        if any(" " in run.text for run in runs):
            common += ' xml:space="preserve"'
        if len(runs) == 1 and runs[0][2:] == (0, 0, 1, None):
            # Anchored in the middle, a word stays centred even in a font of other widths.
            anchor = f'x="{_n(x + size * line.row.width / 2)}" text-anchor="middle"'
            anchor = anchor if label.align == "centre" else f'x="{_n(x)}"'
            words = escape(runs[0].text, False)
            markup.append(f"<text {anchor} {common}{_face(runs[0].face, theme.fonts)}>{words}</text>")
        elif runs:
            markup.append(f'<text x="{_n(x)}" {common}>{_spans(line, x, y, size, theme)}</text>')
        for at, rule in enumerate(line.row.rules):
            ends = [(x + size * left, y + size * top) for left, top in rule]
            own = line.row.rule_colours.get(at)
            markup.append(_arrow(Arrow(ends, width=size / 20, head=0), theme.ink(own) if own else colour))
    return "".join(markup)


def _spans(line: Line, x: float, y: float, size: float, theme: Theme) -> str:
    """Each run has its own place, which every renderer honours; baseline-shift is not portable."""
    spans = []
    for run in line.row.runs:
        attributes = f'x="{_n(x + size * run.x)}" y="{_n(y + size * run.y)}"{_face(run.face, theme.fonts)}'
        if run.scale != 1:
            attributes += f' font-size="{_n(size * run.scale)}"'
        if run.colour:
            attributes += f' fill="{theme.ink(run.colour)}"'
        spans.append(f"<tspan {attributes}>{escape(run.text, False)}</tspan>")
    return "".join(spans)


def _face(face: Face, fonts: Fonts) -> str:
    family = "" if face in ("sans", "bold") else f' font-family="{fonts.serif}"'
    weight = ' font-weight="bold"' * (face == "bold" or "heavy" in face)
    return family + weight + ' font-style="italic"' * ("italic" in face)


def _rectangle(item: Box | Image | Label) -> str:
    bounds = item.bounds
    return f'x="{_n(bounds.left)}" y="{_n(bounds.top)}" width="{_n(bounds.width)}" height="{_n(bounds.height)}"'


def _stroke(colour: str, width: float, dash: Dash | None) -> str:
    pattern = f' stroke-dasharray="{dash[0]} {dash[1]}"' if dash else ""
    return f'stroke="{colour}" stroke-width="{_n(width)}"{pattern}'


def _points(points: list[Point]) -> str:
    return " ".join([f"{x:.1f},{y:.1f}" for x, y in points])


def _n(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")
