"""The PowerPoint writer: a presentation whose master has the slides' size, fonts and colours."""

import io
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from tfmini.draw.scene import Bounds, Scene
from tfmini.draw.slideshow.shapes import EMU, Shapes, fill
from tfmini.draw.slideshow.slide import HEADLINE, HEADLINE_SIZE, SIZE, TITLE, TITLE_SIZE, Slide
from tfmini.draw.text import printable
from tfmini.draw.text.fonts import measured_in
from tfmini.draw.themes import Theme
from tfmini.draw.writers.export import through_typst
from tfmini.draw.writers.pages import extent
from tfmini.extras import require

_HEADLINE, _TITLED, _BLANK = 0, 5, 6  # among the layouts that python-pptx starts with
_PIXELS_PER_POINT = 2  # of a slide
_ACCENTS = ("neuron", "input", "activation", "reduction", "function", "update")


def to_pptx(slides: Sequence[Slide], title: str) -> bytes:
    presentation = require("pptx", "export", "Saving a .pptx file").Presentation()
    _restyle(presentation, slides[0].theme)
    about = presentation.core_properties
    about.title, about.comments, about.last_modified_by = printable(title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    for slide, png in zip(slides, _bitmaps(slides), strict=True):
        layout = _BLANK if slide.title is None else _HEADLINE if slide.picture is None else _TITLED
        added = presentation.slides.add_slide(presentation.slide_layouts[layout])
        for holder in list(added.placeholders):
            holder.element.getparent().remove(holder.element)
        if slide.theme.page != slides[0].theme.page:
            added.element.cSld.insert(
                0, *_parsed(f"<p:bg><p:bgPr>{fill(slide.theme.page)}<a:effectLst/></p:bgPr></p:bg>")
            )
        added.shapes.element.extend(_parsed(_shapes(slide, png, added.part)))
        if slide.description:
            added.notes_slide.notes_text_frame.text = printable(slide.description)
    presentation.save(file := io.BytesIO())
    return file.getvalue()


def _shapes(slide: Slide, png: bytes | None, part: Any) -> str:
    shapes = Shapes(slide.theme, lambda png: part.get_or_add_image_part(io.BytesIO(png))[1])
    with measured_in(slide.theme.fonts):
        title = shapes.title(slide.title, "ctrTitle" if slide.picture is None else "title") if slide.title else ""
        caption = shapes.item(slide.caption) if slide.caption else ""
        shapes.fit = slide.fit
        drawing = shapes.scene(slide.picture.items) if isinstance(slide.picture, Scene) else ""
    if slide.picture and png:
        drawing = shapes.picture(png, extent(slide.picture, slide.theme), slide.description)
    return title + drawing + caption


def _bitmaps(slides: Sequence[Slide]) -> list[bytes | None]:
    """For each slide whose picture is not a scene, a PNG file of it."""
    pages = {
        at: (slide.picture(slide.theme), slide.fit.zoom * extent(slide.picture, slide.theme).width, "")
        for at, slide in enumerate(slides)
        if callable(slide.picture)
    }
    files = through_typst([*pages.values()], ".png", "", _PIXELS_PER_POINT) if pages else []
    return [*map(dict(zip(pages, files, strict=True)).get, range(len(slides)))]


def _parsed(markup: str) -> list[Any]:
    from pptx.oxml import parse_xml
    from pptx.oxml.ns import nsdecls

    return list(parse_xml(f"<p:spTree {nsdecls('a', 'p', 'r')}>{markup}</p:spTree>"))


def _restyle(presentation: Any, theme: Theme) -> None:
    """Slides that the teacher adds then look like the others."""
    master, stretch = presentation.slide_master, SIZE[0] * EMU / presentation.slide_width
    presentation.slide_width, presentation.slide_height = (length * EMU for length in SIZE)
    presentation.element.sldSz.attrib.pop("type", None)
    for layout in (master, *presentation.slide_layouts):
        for place in layout.element.xpath(".//p:spPr/a:xfrm"):
            place.x, place.cx = round(place.x * stretch), round(place.cx * stretch)
    _style_title(master.placeholders[0], TITLE, TITLE_SIZE, "l")
    _style_title(presentation.slide_layouts[_HEADLINE].placeholders[0], HEADLINE, HEADLINE_SIZE, "ctr")
    style = master.element.xpath(".//p:titleStyle/a:lvl1pPr")[0]
    style.set("algn", "l")
    style.find("{*}defRPr").attrib.update({"sz": f"{100 * TITLE_SIZE}", "b": "1"})

    part = next(one.target_part for one in master.part.rels.values() if one.reltype.endswith("/theme"))
    colours = {"dk1": theme["note"].text, "lt1": theme.page}
    colours |= {f"accent{at}": theme[role].fill or theme.page for at, role in enumerate(_ACCENTS, 1)}
    source = part.blob.decode().replace('latin typeface="Calibri"', f'latin typeface="{theme.fonts.words or "Arial"}"')
    for name, colour in colours.items():
        source = re.sub(
            f"(?s)<a:{name}>.*?</a:{name}>", f'<a:{name}><a:srgbClr val="{colour[1:]}"/></a:{name}>', source
        )
    part.blob = source.encode()


def _style_title(holder: Any, room: Bounds, size: float, align: str) -> None:
    holder.left, holder.top, holder.width, holder.height = (
        round(EMU * length) for length in (room.left, room.top, room.width, room.height)
    )
    frame = holder.text_frame
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    style = f'<a:lvl1pPr algn="{align}"><a:defRPr sz="{100 * size}"/></a:lvl1pPr>'
    holder.element.xpath(".//a:lstStyle")[0].extend(_parsed(style))
