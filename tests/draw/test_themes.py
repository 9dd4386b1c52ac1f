import re

import pytest

import tfmini as tf
from tests.draw.pictures import elements, worked_neuron
from tests.draw.test_formats import luminance
from tfmini.draw.themes import THEMES


def figure(theme):
    return tf.draw.neurons(worked_neuron(), inputs=[0.5, 1], theme=theme).mark("input", r"the inputs, $\vec x$")


def test_ones_own_colours_reach_every_format(tmp_path):
    theme = tf.draw.Theme(colours={"neuron": "#05a", "edge": "grey", "input": ("#111111", "#222222", "#333333")})
    assert (theme["neuron"].text, tf.draw.Theme(colours={"neuron": "yellow"})["neuron"].text) == ("#FFFFFF", "#000000")
    for ending in ("svg", "tex", "dot"):
        figure(theme).save(path := tmp_path / f"net.{ending}")
        assert all(colour in path.read_text() for colour in ("0055AA", "808080", "111111", "222222", "333333"))
        assert "D06930" not in path.read_text()


@pytest.mark.parametrize("role", sorted(set(THEMES["dark"].paints) - {"passed"}))
def test_the_dark_themes_text_can_be_read(role):
    paint = THEMES["dark"][role]
    dark, light = sorted([luminance(paint.text), luminance(paint.fill or THEMES["dark"].page)])
    assert (light + 0.05) / (dark + 0.05) >= 3.9


def test_a_dark_page_brings_light_text_and_leaves_nothing_white():
    sheet = figure(tf.draw.Theme(page="#002B36")).worksheet()
    assert {rectangle.get("fill") for rectangle in elements(sheet, "rect")} == {"#002B36", "none"}
    assert all(luminance(text.get("fill")) > 0.3 for text in elements(sheet, "text"))


@pytest.mark.parametrize(("theme", "corner"), [("transparent", 0), ("lecture", 255)])
def test_a_transparent_page_stays_so_in_a_png(theme, corner, tmp_path):
    from PIL import Image

    figure(theme).save(tmp_path / "net.png")
    assert Image.open(tmp_path / "net.png").convert("RGBA").getpixel((2, 2))[3] == corner


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"colours": {"nueron": "red"}}, "'neuron'.*not 'nueron'"),
        ({"colours": {"neuron": '"/><script>'}}, "not a colour"),
        ({"colours": ["red"]}, "maps roles"),
        ({"page": "transparent"}, "transparent=True"),
        ({"base": "sepia"}, "sepia"),
        ({"font": "No Such Grotesque"}, "No Such Grotesque.*installed"),
    ],
)
def test_a_mistaken_theme_names_the_cause(arguments, cause):
    with pytest.raises(tf.Error, match=cause):
        tf.draw.Theme(**arguments)


@pytest.mark.browser
@pytest.mark.parametrize("font", ["DejaVu Sans", "DejaVu Sans Mono", "Liberation Serif"])
def test_text_in_ones_own_font_stays_in_its_place(font, layout_faults, page):
    theme = tf.draw.Theme(font=font, math_font="DejaVu Serif")
    caption = r"Little illicit titles fill a line, $f(z_i) = \frac{1}{1 + e^{-z}}$, until it is full"
    for picture in (figure(theme).caption(caption), tf.draw.graph(worked_neuron(), shapes=True, theme=theme)):
        assert layout_faults(picture.svg) == []
        assert re.match(f'"?{font}', page.evaluate("getComputedStyle(document.querySelector('svg')).fontFamily"))
