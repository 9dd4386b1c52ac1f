"""Measuring figures in a real browser. Tests that use these fixtures carry the `browser` marker."""

import itertools
import math

import pytest

_MEASURE = """() => {
    const svg = document.querySelector("svg"), box = ({x, y, width, height}) => [x, y, x + width, y + height];
    const placed = element => {  // in the picture's own units, whatever transforms lie between
        const {x, y, width, height} = element.getBBox();
        const matrix = svg.getScreenCTM().inverse().multiply(element.getScreenCTM());
        const [a, b] = [[x, y], [x + width, y + height]].map(at => new DOMPoint(...at).matrixTransform(matrix));
        return [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.max(a.x, b.x), Math.max(a.y, b.y)];
    };
    const all = selector => [...svg.querySelectorAll(selector)];
    const owner = text => {
        let shape = text;
        while (shape && shape.tagName === "text") shape = shape.previousSibling;
        return all("circle").indexOf(shape);
    };
    return {
        page: box(svg.viewBox.baseVal),
        texts: all("text").map(text => ({words: text.textContent, box: placed(text), owner: owner(text)})),
        circles: all("circle[fill^='#']:not([aria-label=plot] *)").map(circle => {
            const [left, top, right, bottom] = placed(circle), index = all("circle").indexOf(circle);
            return {index, x: (left + right) / 2, y: (top + bottom) / 2, r: (right - left) / 2};
        }),
        shapes: all("circle, image, line, path, polygon, rect")
            .filter(shape => !shape.closest("defs, [clip-path]")).map(placed),
    };
}"""
_SLACK = 0.75  # Chromium rounds a font's ascent and descent


@pytest.fixture
def layout_faults(page):
    """A function from SVG source to a list of what is clipped or overlaps, as Chromium lays it out."""

    def faults(svg):
        page.set_content(svg.replace("max-width:100%", ""))
        seen = page.evaluate(_MEASURE)
        return [*_clipped(seen), *_overlapping(seen)]

    return faults


def _clipped(seen):
    left, top, right, bottom = seen["page"]
    for name, box in [(text["words"], text["box"]) for text in seen["texts"]] + [("shape", b) for b in seen["shapes"]]:
        if max(left - box[0], top - box[1], box[2] - right, box[3] - bottom) > 0.01:
            yield f"{name!r} is clipped"


def _overlapping(seen):
    for one, other in itertools.combinations(seen["texts"], 2):
        a, b = one["box"], other["box"]
        if min(a[2], b[2]) - max(a[0], b[0]) > _SLACK and min(a[3], b[3]) - max(a[1], b[1]) > 2 * _SLACK:
            yield f"{one['words']!r} overlaps {other['words']!r}"
    for text, circle in itertools.product(seen["texts"], seen["circles"]):
        left, top, right, bottom = text["box"]
        x, y, radius = circle["x"], circle["y"], circle["r"]
        if text["owner"] == circle["index"]:
            if max(x - left, right - x, y - top, bottom - y) > radius + _SLACK:
                yield f"{text['words']!r} spills out of its node"
        elif math.hypot(min(max(x, left), right) - x, min(max(y, top), bottom) - y) < radius - _SLACK:
            yield f"{text['words']!r} overlaps the node at ({x:.0f}, {y:.0f})"
    for one, other in itertools.combinations(seen["circles"], 2):
        if math.hypot(one["x"] - other["x"], one["y"] - other["y"]) < one["r"] + other["r"]:
            yield f"two nodes overlap at ({one['x']:.0f}, {one['y']:.0f})"
