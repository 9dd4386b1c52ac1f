"""Every picture of the gallery, fitted to a slide of 1280 × 720, as Chromium lays it out."""

import io
import re

import numpy as np
import pytest

from tfmini.cli.cells import SCRIPTS, run_cells
from tfmini.draw.player import Player

pytestmark = pytest.mark.browser
_WIDEST, _SMALLEST = 2.6, 14  # times as wide as high, as the lecture's own op graph nearly is; pixels
_SIZES = """() => {
    const svg = document.querySelector("svg"), {width, height} = svg.viewBox.baseVal;
    const zoom = Math.min(1280 / width, 720 / height);
    const texts = [...svg.querySelectorAll("text")].filter(text => text.textContent.trim());
    // A line's size is that of its largest part: scripts are smaller by design.
    const size = text => Math.max(...[text, ...text.children].map(one => parseFloat(getComputedStyle(one).fontSize)));
    return {aspect: width / height, texts: texts.map(text => [zoom * size(text), text.textContent.trim()])};
}"""


def _sources(result):
    """The SVG of a figure or a plot, or of a player's first, middle and last frames."""
    if isinstance(result, Player):
        return [result.frames[at].svg for at in sorted({0, len(result.frames) // 2, len(result.frames) - 1})]
    if hasattr(result, "svg"):
        return [result.svg]
    from matplotlib import pyplot

    with pyplot.rc_context({"svg.fonttype": "none"}):
        np.ravel(result)[0].figure.savefig(file := io.StringIO(), format="svg")
    pyplot.close("all")
    return [re.sub(r">\n\s*<", "><", file.getvalue())]  # a browser would count the indentation as text


def _illegible(page):
    seen = page.evaluate(_SIZES)
    if not 1 <= seen["aspect"] <= _WIDEST:
        yield f"it is {seen['aspect']:.2f} times as wide as high"
    size, words = min(seen["texts"], default=(_SMALLEST, ""))
    if size < _SMALLEST:
        yield f"{words!r} is {size:.1f} px"


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_the_gallery_is_legible(script, page, layout_faults):
    faults, cells = {}, [cell for cell in run_cells(script) if cell.name]
    for cell in cells:
        sources = _sources(cell.result)
        found = [fault for svg in sources for fault in (*layout_faults(svg), *_illegible(page))]
        if len({svg.split('viewBox="')[1].split('"')[0] for svg in sources}) > 1:
            found.append("its frames have different canvases")
        faults |= {cell.name: sorted(set(found))} if found else {}
    assert cells and not faults, "\n".join(f"{name}: {found}" for name, found in faults.items())


def test_the_measuring_sees_small_text_and_a_strip(page):
    page.set_content('<svg viewBox="0 0 2560 100"><text y="50" font-size="20">far away</text></svg>')
    assert list(_illegible(page)) == ["it is 25.60 times as wide as high", "'far away' is 10.0 px"]
