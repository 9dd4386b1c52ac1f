"""Slides: what PowerPoint files, PDFs, GIFs and pages hold, and that build-ups stand still."""

import io
import re
import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from PIL import Image, ImageFilter
from pptx import Presentation
from pptx.enum.shapes import MSO_SHAPE_TYPE, PP_PLACEHOLDER

import tfmini as tf
from tests.draw.pictures import AWKWARD_NAMES, elements, numbers, worked_neuron
from tfmini import layers as L
from tfmini.draw.scene import Circle, leaves
from tfmini.draw.slideshow.runs import strands
from tfmini.draw.text.mathtext import formula

NET = tf.Network([2, 2, 1], "sigmoid", "sigmoid", seed=0)
NAMES = [*AWKWARD_NAMES[:-1], '#panic("x") </script>\x0b']
STAGES = [["inputs"], ["inputs", "sums"], ["inputs", "functions", "activations"]]


def opened(shown, folder):
    shown.save(folder / "talk.pptx")
    return Presentation(folder / "talk.pptx")


def ovals(slide):
    """The centre and radius of each circle, in points."""
    shapes = slide.element.xpath(".//p:sp[p:spPr/a:prstGeom/@prst='ellipse']")
    return sorted(((one.x + one.cx / 2) / 12700, (one.y + one.cy / 2) / 12700, one.cx / 25400) for one in shapes)


def places(slide):
    circles = (item for item in leaves(slide.picture.items) if isinstance(item, Circle))
    return {one.key: np.array([*slide.fit.point(one.x, one.y), slide.fit.zoom]) for one in circles}


def test_powerpoint_has_the_circles_and_arrows_of_the_svg(tmp_path):
    figure = tf.draw.neurons([3, 4, 2])
    talk = opened(tf.draw.slides([("A network", figure)]), tmp_path)
    (slide,) = talk.slides
    assert 9 * talk.slide_width == 16 * talk.slide_height
    assert (slide.shapes.title.text, slide.shapes.title.placeholder_format.type) == ("A network", PP_PLACEHOLDER.TITLE)
    drawn = np.array(ovals(slide))
    wanted = np.array(sorted(numbers(circle, "cx", "cy", "r") for circle in elements(figure, "circle")))
    zoom = drawn[0, 2] / wanted[0, 2]
    assert drawn - drawn[0] == pytest.approx(zoom * (wanted - wanted[0]), abs=0.05)

    shapes = {shape.shape_id: shape for shape in slide.shapes}
    arrows = [shape for shape in slide.shapes if shape.element.tag.endswith("cxnSp")]
    assert len(arrows) == 3 + 12 + 8 + 2 and all(one.element.xpath(".//a:tailEnd") for one in arrows)
    glued = [(one, end) for one in arrows for end in one.element.xpath(".//a:endCxn")]
    assert len(glued) == 3 + 12 + 8
    for arrow, end in glued:
        circle = shapes[int(end.get("id"))]
        assert (arrow.end_x, arrow.end_y) == pytest.approx((circle.left, circle.top + circle.height / 2), abs=200)
    ids = slide.element.xpath(".//p:cNvPr/@id")
    assert len(set(ids)) == len(ids)


def test_a_circle_holds_its_own_mathematics(tmp_path):
    (slide,) = opened(tf.draw.neurons([2, 1]), tmp_path).slides
    circle = next(shape for shape in slide.shapes if shape.has_text_frame and shape.text_frame.text == "x1")
    letter, index = circle.text_frame.paragraphs[0].runs
    assert letter.font.italic and letter.font.name == "Times New Roman" and not index.font.italic
    assert letter.font._rPr.get("baseline") is None and int(index.font._rPr.get("baseline")) < 0


@pytest.mark.parametrize(
    ("tex", "wanted"),
    [
        ("e^{-z} + x_1", ["e−z+x1"]),
        ("a_1^{(2)} + b", ["a(2)", "1", "+b"]),
        (r"\frac{a}{b} c", ["a", "b", "c"]),
        (r"\displaystyle \sum_{rows} x", ["∑", "rows", "x"]),
    ],
)
def test_a_formula_is_cut_only_where_text_cannot_flow(tex, wanted):
    found = ["".join(span.text for span in strand.spans()).replace(" ", "") for strand in strands(formula(tex))]
    assert found == wanted


def test_each_slide_has_its_theme(tmp_path):
    figures = [
        tf.draw.neurons([2, 1], theme=tf.draw.Theme(colours={"neuron": "#0055A4"})),
        tf.draw.graph(NET, theme="dark"),
    ]
    light, dark = opened(tf.draw.slides(figures), tmp_path).slides
    assert "0055A4" in light.element.xpath(".//a:srgbClr/@val") and not light.element.xpath(".//p:bg")
    (coloured,) = opened(tf.draw.neurons([2, 1]).caption(r"$\color{#123456} x$"), tmp_path).slides
    assert coloured.element.xpath(".//a:r[a:t='x']//@val").count("123456") == 1
    assert dark.element.xpath(".//p:bg//@val") == ["1B232B"]
    assert {slide.theme.page for slide in tf.draw.slides(["Week 4", *figures], theme="dark").slides} == {"#1B232B"}


def test_the_manuals_build_up_stands_still(tmp_path):
    figures = [tf.draw.neurons(worked_neuron(), inputs=[0.5, 1.0], values=values) for values in STAGES]
    assert len({figure.scene.page.width for figure in figures}) > 1
    talk = tf.draw.slides([("One neuron", figures[0]), *figures[1:]])
    slides = opened(talk, tmp_path).slides
    assert ovals(slides[0]) == ovals(slides[1]) == ovals(slides[2])
    assert [slide.shapes.title.text for slide in slides] == ["One neuron"] * 3
    assert len({frame.parts[-1].scene.page for frame in talk.steps().frames}) == 1  # what a phone shows
    talk.save(tmp_path / "step.svg")
    assert {ElementTree.parse(tmp_path / f"step-0{at}.svg").getroot().get("viewBox") for at in (1, 2, 3)} == {
        "0 0 960 540"
    }


@pytest.mark.parametrize("draw", [tf.draw.neurons, tf.draw.graph])
def test_nodes_stay_while_values_and_gradients_come(draw):
    goal = {"target": 1} if draw is tf.draw.neurons else {}
    figures = [
        draw(NET),
        draw(NET, inputs=[1, 2]).caption("Forward", "left"),
        draw(NET, inputs=[1, 2], gradients=True, **goal),
    ]
    first, *later = map(places, tf.draw.slides([figures]).slides)
    assert len(first) >= 5
    assert all(one[key] == pytest.approx(place, abs=0.02) for one in later for key, place in first.items())


def test_only_figures_of_one_thing_share_a_canvas():
    small, large = tf.draw.neurons([3, 4]), tf.draw.neurons([3, 4, 4, 3])
    others = [tf.draw.neurons([784, 300, 100, 10]), tf.draw.layers(NET), tf.draw.layers(NET, style="volumes")]
    assert [len(part) for part in tf.draw.slides([small, large, *others]).parts] == [2, 1, 1, 1]
    assert [len(part) for part in tf.draw.slides([small, [large], others]).parts] == [1, 1, 3]


def test_a_loop_is_drawn_with_its_step(tmp_path):
    figure = tf.draw.graph(L.SimpleRNN(2)(tf.placeholder(tf.float32, [None, 3, 1])), collapse=False)
    assert len(ovals(opened(figure, tmp_path).slides[0])) == len(elements(figure, "circle")) > 5


def test_titles_come_in_pairs_dicts_and_lists():
    one, other = tf.draw.neurons([2, 1]), tf.summary(NET)
    talks = [[("A", one), (other, "B")], {"A": one, "B": other}]
    for talk in [*map(tf.draw.slides, talks), tf.draw.slides(iter([one, other]), ["A", "B"])]:
        assert [slide.page.title for slide in talk.slides] == ["A", "B"]


def test_a_player_gives_a_slide_for_each_frame(tmp_path):
    player = tf.draw.grid(tf.max_pool(np.arange(8.0).reshape(1, 2, 4, 1)), theme="transparent").steps()
    slides = opened(player, tmp_path).slides
    assert [slide.notes_slide.notes_text_frame.text for slide in slides] == [one.caption for one in player.frames]
    player.save(tmp_path / "run.pdf")
    assert re.findall(rb"/MediaBox ?\[0 0 (\d+) (\d+)\]", (tmp_path / "run.pdf").read_bytes()) == [(b"960", b"540")] * 2
    player.save(tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"], gif.info["loop"]) == (2, (1280, 720), 1200, 0)
        assert gif.convert("RGB").getpixel((0, 0)) == (255, 255, 255)


def test_a_plot_is_a_picture_and_equations_are_text(tmp_path):
    from matplotlib import pyplot

    ax = pyplot.figure(facecolor="black").add_subplot()
    ax.imshow([[[255, 0, 0]]])
    talk = tf.draw.slides([ax, tf.equations(NET, form="matrix")])
    pyplot.close(ax.figure)
    plot, equations = opened(talk, tmp_path).slides
    (picture,) = plot.shapes
    image = Image.open(io.BytesIO(picture.image.blob)).convert("RGB")
    assert image.getpixel((image.width // 2, image.height // 2)) == (255, 0, 0)
    assert image.width / image.height == pytest.approx(picture.width / picture.height, rel=0.01)
    assert talk.slides[0].theme.page == "#000000" and "<style" not in talk.slides[0].page.svg
    assert all(shape.shape_type != MSO_SHAPE_TYPE.PICTURE for shape in equations.shapes)
    assert "W" in equations.element.xpath(".//a:t/text()")


def test_names_stay_text(tmp_path):
    figure = tf.draw.neurons([5, 1], features=NAMES)
    talk = tf.draw.slides([NAMES[0], (NAMES[-1], figure), tf.draw.graph(tf.var(1.0, name="<a:t>&'\"") + 1)])
    headline, slide, ops = opened(talk, tmp_path).slides
    assert headline.shapes.title.text == NAMES[0] and slide.shapes.title.text == NAMES[-1].replace("\x0b", " ")
    words = " ".join(" ".join(shape.text_frame.text for shape in slide.shapes if shape.has_text_frame).split())
    assert all(name.strip() in words for name in NAMES) and "<a:t>&'\"" in ops.element.xpath(".//a:t/text()")
    talk.save(tmp_path / "talk.pdf")
    talk.save(tmp_path / "talk.html")
    page = (tmp_path / "talk.html").read_text(encoding="utf-8")
    assert page.count("</script>") == 1 and "<b>" not in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"items": []}, "at least one"),
        ({"items": [NET]}, "drawn first"),
        ({"items": [None]}, "not None"),
        ({"items": ["A"], "titles": ["A", "B"]}, "2 titles"),
        ({"items": ["A"], "seconds": 0}, "seconds"),
        ({"items": ["long " * 2000]}, "too long"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    with pytest.raises(tf.Error, match=cause):
        tf.draw.slides(**arguments)


def test_a_failed_save_leaves_the_file_alone(tmp_path, monkeypatch):
    for module in ("pptx", "typst"):
        monkeypatch.setitem(sys.modules, module, None)
    for name, cause in (("a.pptx", "export"), ("a.gif", "export"), ("a.pdf", "export"), ("a.ppt", r"\.pptx")):
        (tmp_path / name).write_text("precious")
        with pytest.raises(tf.Error, match=cause):
            tf.draw.slides(["Week 4"]).save(tmp_path / name)
        assert (tmp_path / name).read_text() == "precious"


def _strays(one, other):
    """The share of one picture's ink that has nothing as dark within two pixels of it in the other."""
    darkest = np.asarray(other.filter(ImageFilter.MinFilter(5)), int)
    return np.mean(darkest - np.asarray(one, int) > 70) / np.mean(np.asarray(one) < 185)


@pytest.mark.browser
def test_libreoffice_shows_each_view_as_its_svg(tmp_path):
    convolutional = [L.Input([28, 28, 1]), L.Conv2D(4, 5), L.MaxPool2D(2), L.Flatten(), L.Dense(10, "softmax")]
    lenet, digit = tf.Network.from_layers(convolutional, seed=0), tf.datasets.digits(1)[0][0] / 255
    figures = {
        "neurons": tf.draw.neurons([3, 4, 3], annotate=["activations", "weights"]).mark("hidden", "hidden"),
        "backpropagation": tf.draw.neurons(NET, inputs=[1, 2], target=1, learning_rate=0.5),
        "ops": tf.draw.graph(worked_neuron(), inputs=[0.5, 1.0], gradients=True),
        "blocks": tf.draw.layers(lenet),
        "volumes": tf.draw.layers(lenet, style="volumes"),
        "maps": tf.draw.layers(lenet, style="volumes", inputs=digit),
        "grid": tf.draw.grid(tf.conv2d(np.ones((1, 4, 4, 1)), np.ones((3, 3, 1, 1)), padding=1)),
        "equations": tf.equations(NET, form="matrix", gradients=True),
    }
    talk = tf.draw.slides(figures)
    talk.save(tmp_path / "talk.pptx")
    talk.save(tmp_path / "ours.pdf")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", "--headless", profile, "--convert-to", "pdf", "talk.pptx"], cwd=tmp_path, check=True)
    for name in ("talk", "ours"):
        subprocess.run(["pdftoppm", "-r", "72", "-gray", f"{name}.pdf", name], cwd=tmp_path, check=True)
    strays = {}
    for at, view in enumerate(figures, 1):
        pair = [Image.open(tmp_path / f"{name}-{at}.pgm").crop((0, 0, 960, 540)) for name in ("talk", "ours")]
        strays[view] = max(_strays(*pair), _strays(*pair[::-1]))
    assert max(strays.values()) < 0.03, strays
