import re
import struct
import subprocess
import sys

import pytest

import tfmini as tf
from tests.draw.formulas import LECTURE_TEX
from tests.draw.pictures import AWKWARD_NAMES, elements, random_figure, words, worked_neuron
from tfmini.draw.scene import Bounds, Label, Scene
from tfmini.draw.scene.raster import image
from tfmini.draw.text import typeset
from tfmini.draw.text.mathtext import SYMBOLS
from tfmini.draw.text.mathtext.symbols import FUNCTIONS, SYNONYMS, WITH_LIMITS
from tfmini.draw.themes import THEMES
from tfmini.draw.writers.export import write

NAMED = tf.draw.neurons([5, 2, 1], features=AWKWARD_NAMES)
WITHOUT_CHINESE = tf.draw.neurons([5, 2, 1], features=[*AWKWARD_NAMES[:-1], "größe σ"])


def run(*command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=True).stdout


def test_svg_is_plain_and_can_share_a_page():
    figure = NAMED.mark("hidden", "A hidden layer")
    assert not re.search(r"foreignObject|<style|<marker|\bid=|\bclass=|transform=", figure.svg)
    assert figure._repr_svg_() == figure.svg
    assert elements(figure, "rect")[0].get("fill") == "#FFFFFF"
    assert elements(figure, "title")[0].text == "A 5-2-1 neural network"
    assert elements(figure, "desc")[0].text.endswith("5 inputs, 2 sigmoid units, 1 sigmoid unit. A hidden layer")


def test_the_same_graph_gives_the_same_bytes_in_another_process():
    program = (
        "import sys, tfmini; f = tfmini.draw.neurons([3, 9, 2], annotate={'layers', 'weights'}).mark('hidden', 'h')"
    )
    other = subprocess.run(
        [sys.executable, "-c", program + "; sys.stdout.buffer.write(f.svg.encode())"], capture_output=True
    )
    assert other.stdout.decode() == tf.draw.neurons([3, 9, 2], annotate=["weights", "layers"]).mark("hidden", "h").svg


def test_names_stay_text_in_svg():
    assert all(name in " ".join(words(NAMED)) for name in AWKWARD_NAMES)


@pytest.mark.parametrize("ending", ["png", "pdf"])
def test_a_character_that_no_font_has_is_refused(ending, tmp_path):
    with pytest.raises(tf.Error, match="no font"):
        tf.draw.neurons([2, 1], features=["age", "\u0378"]).save(tmp_path / f"net.{ending}")  # never assigned
    assert not list(tmp_path.iterdir())


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    NAMED.save("~/slides/net.svg")
    assert [path.name for path in tmp_path.iterdir()] == ["home"] and (tmp_path / "home/slides/net.svg").exists()


def test_png_and_pdf_have_the_figures_size(tmp_path):
    page = WITHOUT_CHINESE.scene.page
    WITHOUT_CHINESE.save(tmp_path / "new folder" / "net.PNG")
    WITHOUT_CHINESE.save(str(tmp_path / "net.pdf"))
    assert struct.unpack(">II", (tmp_path / "new folder" / "net.PNG").read_bytes()[16:24]) == (
        3 * page.width,
        3 * page.height,
    )
    box = re.search(rb"/MediaBox ?\[0 0 ([\d.]+) ([\d.]+)\]", (tmp_path / "net.pdf").read_bytes())
    assert [float(side) for side in box.groups()] == pytest.approx([page.width, page.height], abs=0.1)


def test_a_failed_save_leaves_the_file_alone(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    for name, cause in (("net.png", "export"), ("net.jpg", r"\.svg, \.png")):
        (tmp_path / name).write_text("precious")
        with pytest.raises(tf.Error, match=cause):
            NAMED.save(tmp_path / name)
        assert (tmp_path / name).read_text() == "precious"


def test_a_figure_too_long_for_tex_is_refused(tmp_path):
    with pytest.raises(tf.Error, match="TeX cannot"):
        tf.draw.neurons([1] * 100).save(tmp_path / "net.tex")


def luminance(colour):
    channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("role", ["input", "product", "neuron", "activation", "output", "placeholder", "note", "mark"])
def test_high_contrast_text_reaches_seven_to_one(role):
    paint = THEMES["high_contrast"][role]
    dark, light = sorted([luminance(paint.text), luminance(paint.fill or "#FFFFFF")])
    assert (light + 0.05) / (dark + 0.05) >= 7


@pytest.mark.browser
@pytest.mark.parametrize("seed", range(6))
def test_tikz_compiles(seed, tmp_path):
    random_figure(seed).save(tmp_path / "net.tex")
    assert "(1 page" in run("pdflatex", "-halt-on-error", "net.tex", folder=tmp_path)


@pytest.mark.browser
def test_an_image_has_the_same_pixels_in_every_format(tmp_path):
    from PIL import Image

    scene = Scene("", "", [image([[0, 1, 0], [1, 1, 0]], Bounds(0, 0, 60, 40)), Label(30, 60, typeset("Kᵀ ∗ √4"))])
    for name in ("a.svg", "b.pdf", "c.tex"):
        write(scene, THEMES["dark"], tmp_path / name)
    run("rsvg-convert", "-d72", "-p72", "-o", "a.png", "a.svg", folder=tmp_path)
    run("pdflatex", "-halt-on-error", "c.tex", folder=tmp_path)
    for name in "bc":
        run("pdftoppm", "-png", "-r", "72", "-singlefile", f"{name}.pdf", name, folder=tmp_path)
    for name in "abc":
        seen = Image.open(tmp_path / f"{name}.png").convert("L")
        assert [[round(seen.getpixel((x, y)) / 25.5) for x in (27, 33, 53)] for y in (27, 33)] == [
            [0, 10, 0],
            [10, 10, 0],
        ]
    assert "U+" not in run("pdftotext", "c.pdf", "-", folder=tmp_path)


@pytest.mark.browser
def test_all_known_mathematics_compiles(tmp_path):
    symbols = " ".join(
        f"$\\{name}$ ${character}$ {character}" for name, character in SYMBOLS.items() if name != "backslash"
    )
    symbols += " ".join(f"$\\{name} x$" for name in sorted({*SYNONYMS, *FUNCTIONS, *WITH_LIMITS} - {"stackrel"}))
    symbols += " ".join(LECTURE_TEX)
    constructs = r"$\sqrt{\bar x}\left(\hat W^T\right. \mathbf{b}' \le x^{\max} y_\mathrm{T}^\text{a}$"
    constructs += r" $\frac 12 \text{50% \& é} é\operatorname{f}$"
    tf.draw.neurons(worked_neuron(), inputs=[0.5, 1]).caption(symbols).caption(constructs).save(tmp_path / "net.tex")
    assert "(1 page" in run("pdflatex", "-halt-on-error", "net.tex", folder=tmp_path)


@pytest.mark.browser
@pytest.mark.parametrize("ending", ["tex", "pdf"])
def test_names_stay_text_on_paper(ending, tmp_path):
    (NAMED if ending == "tex" else WITHOUT_CHINESE).save(tmp_path / f"net.{ending}")
    if ending == "tex":
        run("pdflatex", "-halt-on-error", "net.tex", folder=tmp_path)
    printed = "".join(run("pdftotext", "-raw", "net.pdf", "-", folder=tmp_path).split()).replace("’", "'")
    assert all("".join(name.split()) in printed for name in [*AWKWARD_NAMES[:-1], "größe"])
