"""A scene as PowerPoint's own shapes, written in DrawingML. Circles, arrows and words can all be edited there."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import count, pairwise

from tfmini.draw.scene import Arrow, Bounds, Box, Circle, Dash, Group, Image, Item, Label, Point, Polygon, leaves
from tfmini.draw.scene.raster import to_png
from tfmini.draw.slideshow.runs import Span, Strand, strands
from tfmini.draw.text import Text, in_fonts, printable
from tfmini.draw.themes import Theme
from tfmini.draw.writers.pages import UNMOVED, Fit

EMU = 12_700  # to a point
_LINE, _BASELINE = 1.18, 0.96  # the height of a line, and its baseline from the top, in units of the text's size
_SCRIPT = 0.62  # programs shrink a raised or lowered run: LibreOffice to 0.58, and PowerPoint to about 2/3
_HEADS = {"sm": 2, "med": 3, "lg": 5}  # in widths of the line, which count as at least 2 points
# Where connectors can be glued, in PowerPoint's order: from the top, against the clock.
_CIRCLE_SITES = [(-math.sin(at * math.pi / 4), -math.cos(at * math.pi / 4)) for at in range(8)]
_BOX_SITES = _CIRCLE_SITES[::2]
_RECTANGLE = '<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>'


def fill(colour: str | None, opacity: float = 1) -> str:
    alpha = f'<a:alpha val="{round(1e5 * opacity)}"/>' * (opacity < 1)
    return f'<a:solidFill><a:srgbClr val="{colour[1:]}">{alpha}</a:srgbClr></a:solidFill>' if colour else "<a:noFill/>"


@dataclass
class Shapes:
    """Writes the shapes of one slide. `store` puts a PNG file in the presentation, and returns its reference."""

    theme: Theme
    store: Callable[[bytes], str]
    fit: Fit = UNMOVED
    ids: Iterator[int] = field(default_factory=lambda: count(100))
    nodes: dict[Hashable, tuple[Circle | Box, int]] = field(default_factory=dict)

    def scene(self, items: list[Item]) -> str:
        shapes = (item for item in leaves(items) if isinstance(item, Circle | Box) and item.key is not None)
        self.nodes = {shape.key: (shape, next(self.ids)) for shape in shapes if self._shows(shape)}
        return "".join(map(self.item, items))

    def item(self, item: Item) -> str:
        match item:
            case Group():
                parts = [*filter(None, map(self.item, item.items))]
                is_loose = any(map(_is_loose, leaves(item.items)))
                return "".join(parts) if is_loose or not parts else self._group(parts, item.bounds, item.name)
            case Image():
                return self.picture(to_png(item, self.theme), item.bounds, "")
            case Arrow():
                return self._arrow(item, self.theme[item.role].stroke)
            case Label():
                parts = [self._shape("Backing", item.bounds, _RECTANGLE + fill(self.theme.page))] if item.backed else []
                parts += self.words(item, self.theme[item.role].text)
                return self._group(parts, item.bounds, str(item.text))
            case Polygon():
                paint = self.theme.paint(item.role, item.strength)
                style = fill(paint.fill, item.opacity) + self._line(paint.stroke, item.line, item.dash, item.opacity)
                return self._freeform(item.role, item.points, style, closed=True)
        return self._node(item)

    def picture(self, png: bytes, bounds: Bounds, description: str) -> str:
        return (
            f"<p:pic><p:nvPicPr>{self._named('Picture', description=description)}<p:cNvPicPr/><p:nvPr/></p:nvPicPr>"
            f'<p:blipFill><a:blip r:embed="{self.store(png)}"/><a:stretch><a:fillRect/></a:stretch></p:blipFill>'
            f"<p:spPr><a:xfrm>{self._place(bounds)}</a:xfrm>{_RECTANGLE}</p:spPr></p:pic>"
        )

    def title(self, label: Label, kind: str) -> str:
        """A placeholder, with its layout's place and look. Only a fraction or the like needs boxes beside it."""
        text, holder = in_fonts(label.text, self.theme.fonts), f'<p:ph type="{kind}"/>'
        lines, colour = _strands(text, stacks=False), self.theme[label.role].text
        if any(len(parts) > 1 or line.row.rules for parts, line in zip(lines, text.lines, strict=True)):
            return "".join(self.words(label, colour, holder))
        runs = "<a:br/>".join(self._runs(part.spans(), text.size, colour) for parts in lines for part in parts)
        return (
            f"<p:sp><p:nvSpPr>{self._named('Title')}<p:cNvSpPr/><p:nvPr>{holder}</p:nvPr></p:nvSpPr><p:spPr/>"
            f"<p:txBody><a:bodyPr/><a:p>{runs}</a:p></p:txBody></p:sp>"
        )

    def words(self, label: Label, colour: str, holder: str = "") -> list[str]:
        """One text box if that can hold the label, or else one for each strand; and then its rules."""
        label = Label(label.x, label.y, text := in_fonts(label.text, self.theme.fonts), align=label.align)
        size, lines, boxes, rules = text.size, _strands(text), list[str](), []
        if not holder and (body := self._flowing(label, lines, colour)):
            return [self._shape(str(text), label.bounds, _RECTANGLE + fill(None), body, is_text=True)]
        for (line, x, y), parts in zip(label.lines(), lines, strict=True):
            for part in parts:
                top = y + size * (part.y - _BASELINE * part.scale)
                left, right = (x + size * end for end in (part.runs[0].x, part.runs[-1].end))
                bounds = Bounds(left, top, right, top + size * part.scale * _LINE)
                body = _body(self._paragraph(part, size, colour, "l"))
                name, look = "".join(run.text for run in part.runs), _RECTANGLE + fill(None)
                boxes.append(self._shape(name, bounds, look, body, is_text=True, holder="" if boxes else holder))
            for at, rule in enumerate(line.row.rules):
                corners = [(x + size * left, y + size * top) for left, top in rule]
                stroke = self._line(self._ink(line.row.rule_colours.get(at), colour), size / 20)
                rules.append(self._freeform("Rule", corners, fill(None) + stroke))
        return boxes + rules

    def _ink(self, own: str | None, usual: str) -> str:
        return self.theme.ink(own) if own else usual

    def _flowing(self, label: Label, lines: list[list[Strand]], colour: str) -> str | None:
        """The label as the paragraphs of one shape, if each of its lines is one plain strand."""
        text, align = label.text, "l" if label.align == "left" else "ctr"
        is_plain = all(len(parts) <= 1 and all(abs(one.y) + one.runs[0].x < 0.2 for one in parts) for parts in lines)
        if not is_plain or not any(lines) or any(line.row.rules for line in text.lines):
            return None
        gaps = [0, *(max(0, after.baseline - before.baseline - _LINE) for before, after in pairwise(text.lines))]
        paragraphs = [
            self._paragraph(parts[0] if parts else Strand(), text.size, colour, align, gap)
            for parts, gap in zip(lines, gaps, strict=True)
        ]
        # The paragraphs are centred between the insets, which put the first baseline where the scene has it.
        usual = _BASELINE - (_LINE * len(lines) + sum(gaps)) / 2
        lower = text.size * (text.lines[0].baseline - usual) - text.height / 2
        return _body("".join(paragraphs), self._length(2 * lower))

    def _paragraph(self, strand: Strand, size: float, colour: str, align: str, gap: float = 0) -> str:
        height, before = (round(100 * self.fit.zoom * size * length) for length in (_LINE * strand.scale, gap))
        spacing = f'<a:lnSpc><a:spcPts val="{height}"/></a:lnSpc><a:spcBef><a:spcPts val="{before}"/></a:spcBef>'
        return f'<a:p><a:pPr algn="{align}">{spacing}</a:pPr>{self._runs(strand.spans(), size, colour)}</a:p>'

    def _runs(self, spans: Iterable[Span], size: float, colour: str) -> str:
        runs, size, fonts = [], 100 * size * self.fit.zoom, self.theme.fonts
        for text, face, scale, rise, spacing, own in spans:
            scale /= _SCRIPT if (is_script := abs(rise) > 0.01) else 1
            family = (fonts.words or "Arial") if face in ("sans", "bold") else (fonts.mathematics or "Times New Roman")
            style = f'sz="{max(100, round(size * scale))}" b="{face == "bold" or "heavy" in face:d}"'
            style += ' i="1"' * ("italic" in face) + f' baseline="{round(1e5 * rise / scale)}"' * is_script
            style += f' spc="{round(size * spacing)}"' * bool(spacing)
            look = f'<a:rPr {style} noProof="1">{fill(self._ink(own, colour))}<a:latin typeface="{family}"/></a:rPr>'
            runs.append(f"<a:r>{look}<a:t>{escape(text)}</a:t></a:r>")
        return "".join(runs)

    def _shows(self, node: Circle | Box) -> bool:
        """Some boxes are only there for marks to go around."""
        return bool(self.theme[node.role].fill or node.line or str(node.text or ""))

    def _node(self, node: Circle | Box) -> str:
        paint, words = self.theme.paint(node.role, node.strength), str(node.text or "")
        if not self._shows(node):
            return ""
        outline = _RECTANGLE.replace("rect", "ellipse") if isinstance(node, Circle) else _RECTANGLE
        if isinstance(node, Box) and node.corner:
            rounding = round(1e5 * min(0.5, node.corner / (min(node.width, node.height) or 1)))
            adjustment = f'<a:avLst><a:gd name="adj" fmla="val {rounding}"/></a:avLst>'
            outline = f'<a:prstGeom prst="roundRect">{adjustment}</a:prstGeom>'
        body, boxes = None, []
        if node.text and words:
            label = Label(node.x, node.y, in_fonts(node.text, self.theme.fonts))
            body = self._flowing(label, _strands(label.text), paint.text)
            boxes = [] if body else self.words(Label(node.x, node.y, node.text), paint.text)
        known, number = self.nodes.get(node.key, (None, None))
        look = outline + fill(paint.fill) + self._line(paint.stroke, node.line, node.dash)
        shape = self._shape(words or node.role, node.bounds, look, body or "", number=number if known is node else None)
        return self._group([shape, *boxes], node.bounds, words)

    def _arrow(self, arrow: Arrow, colour: str) -> str:
        widths = arrow.head_length * self.fit.zoom / max(2, arrow.width * self.fit.zoom)
        size = min(_HEADS, key=lambda name: abs(_HEADS[name] - widths))
        head = f'<a:tailEnd type="triangle" w="{size}" len="{size}"/>' * bool(arrow.head_length)
        line = self._line(colour, arrow.width, arrow.dash, arrow.opacity, head)
        if len(arrow.points) > 2:
            return self._freeform(arrow.role, arrow.points, fill(None) + line, curved=arrow.curved)
        (ax, ay), (bx, by) = arrow.points[0], arrow.points[-1]
        place = self._place(Bounds.of_points(arrow.points))
        glue = "".join(map(self._glued, ("stCxn", "endCxn"), arrow.ends, arrow.points))
        return (
            f"<p:cxnSp><p:nvCxnSpPr>{self._named(arrow.role)}<p:cNvCxnSpPr>{glue}</p:cNvCxnSpPr><p:nvPr/></p:nvCxnSpPr>"
            f'<p:spPr><a:xfrm flipH="{bx < ax:d}" flipV="{by < ay:d}">{place}</a:xfrm>'
            f'<a:prstGeom prst="straightConnector1"><a:avLst/></a:prstGeom>{line}</p:spPr></p:cxnSp>'
        )

    def _glued(self, end: str, key: Hashable, point: Point) -> str:
        """An end follows its node only if it lies at one of the node's sites: glue would pull another out of place."""
        if key not in self.nodes:
            return ""
        node, number = self.nodes[key]
        for site, (dx, dy) in enumerate(_CIRCLE_SITES if isinstance(node, Circle) else _BOX_SITES):
            if math.dist(point, (node.x + dx * node.bounds.width / 2, node.y + dy * node.bounds.height / 2)) < 3:
                return f'<a:{end} id="{number}" idx="{site}"/>'
        return ""

    def _freeform(self, name: str, points: list[Point], style: str, curved: bool = False, closed: bool = False) -> str:
        bounds, (kind, stride) = Bounds.of_points(points), ("cubicBezTo", 3) if curved else ("lnTo", 1)
        first, *rest = (
            f'<a:pt x="{self._length(x - bounds.left)}" y="{self._length(y - bounds.top)}"/>' for x, y in points
        )
        steps = "".join(f"<a:{kind}>{''.join(rest[at : at + stride])}</a:{kind}>" for at in range(0, len(rest), stride))
        size = f'w="{max(1, self._length(bounds.width))}" h="{max(1, self._length(bounds.height))}"'
        path = f"<a:path {size}><a:moveTo>{first}</a:moveTo>{steps}{'<a:close/>' * closed}</a:path>"
        return self._shape(name, bounds, f"<a:custGeom><a:avLst/><a:pathLst>{path}</a:pathLst></a:custGeom>{style}")

    def _line(self, colour: str, width: float, dash: Dash | None = None, opacity: float = 1, head: str = "") -> str:
        if not width:
            return f"<a:ln>{fill(None)}</a:ln>"
        on, off = (round(1e5 * length / width) for length in dash or (0, 0))
        pattern = f'<a:custDash><a:ds d="{on}" sp="{off}"/></a:custDash>' * bool(dash)
        return f'<a:ln w="{self._length(width)}" cap="flat">{fill(colour, opacity)}{pattern}<a:round/>{head}</a:ln>'

    def _shape(
        self,
        name: str,
        bounds: Bounds,
        look: str,
        body: str = "",
        *,
        is_text: bool = False,
        holder: str = "",
        number: int | None = None,
    ) -> str:
        return (
            f'<p:sp><p:nvSpPr>{self._named(name, number)}<p:cNvSpPr txBox="{is_text and not holder:d}"/>'
            f"<p:nvPr>{holder}</p:nvPr></p:nvSpPr>"
            f"<p:spPr><a:xfrm>{self._place(bounds)}</a:xfrm>{look}</p:spPr>{body}</p:sp>"
        )

    def _group(self, parts: Sequence[str], bounds: Bounds, name: str) -> str:
        if len(parts) < 2:
            return "".join(parts)
        place = self._place(bounds)
        inner = place.replace("a:off", "a:chOff").replace("a:ext", "a:chExt")
        return (
            f"<p:grpSp><p:nvGrpSpPr>{self._named(name or 'Group')}<p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr>"
            f"<p:grpSpPr><a:xfrm>{place}{inner}</a:xfrm></p:grpSpPr>{''.join(parts)}</p:grpSp>"
        )

    def _named(self, name: str, number: int | None = None, description: str = "") -> str:
        name, description = (escape(" ".join(printable(words).split())) for words in (name[:60], description))
        return f'<p:cNvPr id="{number or next(self.ids)}" name="{name}" descr="{description}"/>'

    def _place(self, bounds: Bounds) -> str:
        x, y = (round(EMU * length) for length in self.fit.point(bounds.left, bounds.top))
        return f'<a:off x="{x}" y="{y}"/><a:ext cx="{self._length(bounds.width)}" cy="{self._length(bounds.height)}"/>'

    def _length(self, points: float) -> int:
        return round(EMU * self.fit.zoom * points)


def _strands(text: Text, stacks: bool = True) -> list[list[Strand]]:
    return [strands(line.row, stacks) for line in text.lines]


def _is_loose(item: Item) -> bool:
    """Nodes and the arrows between them join no group, so that they can be dragged about."""
    return isinstance(item, Circle) or (isinstance(item, Arrow) and any(end is not None for end in item.ends))


def _body(paragraphs: str, inset: int = 0) -> str:
    """A negative `inset` is one at the bottom."""
    insets = f'lIns="0" tIns="{max(0, inset)}" rIns="0" bIns="{max(0, -inset)}"'
    return f'<p:txBody><a:bodyPr wrap="none" {insets} anchor="ctr"><a:noAutofit/></a:bodyPr>{paragraphs}</p:txBody>'
