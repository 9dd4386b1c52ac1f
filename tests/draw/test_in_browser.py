import io
import subprocess

import numpy as np
import pytest

import tfmini as tf
from tests.draw.pictures import random_figure, worked_neuron
from tfmini.draw.figure import Figure
from tfmini.draw.scene import Circle, Label, Scene
from tfmini.draw.text import typeset
from tfmini.draw.themes import THEMES
from tfmini.draw.writers.svg import to_svg

pytestmark = pytest.mark.browser


def test_nothing_overlaps_or_is_clipped_in_random_networks(layout_faults):
    faults = {seed: found for seed in range(120) if (found := layout_faults(random_figure(seed).svg))}
    assert faults == {}


def test_the_measuring_sees_faults(layout_faults):
    items = [
        Circle(0, 0, 20, "input", typeset("much too long")),
        Label(0, 18, typeset("a")),
        Label(2, 22, typeset("b")),
    ]
    svg = to_svg(Scene("", "", items), THEMES["lecture"])
    faults = " ".join(layout_faults(svg))
    assert all(fault in faults for fault in ("clipped", "'a' overlaps 'b'", "spills out", "overlaps the node"))


@pytest.mark.parametrize("text", ["Hamburgefonstiv 0123", r"$z_j^{[l]} = \sigma(W x + b)$", "Größe Ωμέγα Привет"])
def test_text_is_as_wide_as_measured(text, page):
    label = Label(0, 0, typeset(text, size=20))
    page.set_content(to_svg(Scene("", "", [label]), THEMES["lecture"]))
    assert page.evaluate("document.querySelector('text').getBBox().width") == pytest.approx(label.text.width, rel=0.03)


def figures() -> list[Figure]:
    network = tf.Network([3, 4, 4, 3], seed=0)
    return [
        tf.draw.neurons(worked_neuron(), inputs=[0.5, 1]),
        tf.draw.neurons(network, notation="square", annotate=["layers", "weights"]).mark(
            "hidden", r"$\frac{1}{1+e^{-z}}$"
        ),
        tf.draw.neurons(network, inputs=[1, 2, 3], weights="lines"),
    ]


def test_chromium_and_librsvg_agree(page):
    from PIL import Image, ImageFilter

    for figure in figures():
        width, height = (str(2 * side) for side in (figure.scene.page.width, figure.scene.page.height))
        page.set_content(f"<body style='margin:0'>{figure.svg}")
        page.evaluate(f"document.querySelector('svg').style = 'width:{width}px;height:{height}px'")
        command = ["rsvg-convert", "-w", width, "-h", height]
        shots = [page.locator("svg").screenshot(), subprocess.check_output(command, input=figure.svg.encode())]
        blurred = [Image.open(io.BytesIO(shot)).convert("L").filter(ImageFilter.BoxBlur(2)) for shot in shots]
        assert np.abs(np.asarray(blurred[0], int) - np.asarray(blurred[1], int)).max() < 60
