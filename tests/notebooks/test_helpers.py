"""The sliders, the listings, the first cell's check of the extras, and `tfmini course`."""

import sys

import pytest
import rebuild

import tfmini as tf
from tfmini.cli import main
from tfmini.course import needs, show_error, show_source, sliders, sliding


def test_a_slider_redraws_its_picture_and_its_still_and_shows_a_failure(monkeypatch):
    pytest.importorskip("ipywidgets")
    shown, stills = [], []
    monkeypatch.setattr(sliding, "display_with_still", lambda *both: shown.extend(both) or stills.append)

    def draw(name="tanh"):
        return tf.plot.activation(name)

    sliders(draw, name=["<b>", "tanh", "relu"])
    (slider, image, fault), first = shown[0].children, bytes(shown[0].children[1].value)
    assert "name = tanh" in shown[1]
    slider.value = "relu"
    assert first.startswith(b"\x89PNG") and bytes(image.value) != first and "name = relu" in stills[-1]
    slider.value = "<b>"
    assert "&lt;b&gt;" in fault.value
    slider.value = "tanh"
    assert (bytes(image.value), fault.value, stills[-1]) == (first, "", shown[1])


@pytest.mark.parametrize(
    ("choices", "words"),
    [({"b": [1]}, "choose from a"), ({"a": []}, "no values"), ({"a": [2]}, "not among"), ({"a": [1]}, "Axes")],
)
def test_a_mistaken_slider_is_explained(choices, words):
    pytest.importorskip("ipywidgets")
    with pytest.raises(tf.Error, match=words):
        sliders(lambda a=1: None, **choices)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.setitem(sys.modules, "onnx", None)
    needs("plots")
    with pytest.raises(ImportError, match=r"extras \[sklearn,onnx\].*%pip install scikit-learn onnx$"):
        needs("plots", "sklearn", "onnx")


def test_long_messages_break_between_words_and_code_stays_text(capsys):
    with show_error():
        raise tf.Error("several-part words " * 20)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 88 and " ".join(lines).split() == ["Error:", *["several-part", "words"] * 20]
    assert "<b>" not in show_source("x = '<b>'\n\n\fy = 1")._repr_html_()


def test_the_course_is_copied_and_a_students_work_is_kept(tmp_path, capsys):
    folder, originals = tmp_path / "a" / "my lessons", [rebuild.CONTENTS, *rebuild.LESSONS]
    assert main(["course", str(folder)]) == 0
    assert f"Copied {len(originals)} notebooks" in capsys.readouterr().out
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {p.name: p.read_bytes() for p in originals}

    worked, lost, linked = (folder / path.name for path in rebuild.LESSONS[:3])
    worked.write_text("my work")
    lost.unlink()
    linked.unlink()
    linked.symlink_to(tmp_path / "elsewhere")
    assert main(["course", str(folder)]) == 0
    assert worked.read_text() == "my work" and lost.is_file() and not (tmp_path / "elsewhere").exists()
    said = capsys.readouterr().out
    assert "Copied 1 notebook " in said and f"Kept your own {worked.name}, {linked.name}." in said


def test_single_lessons_are_copied_and_bad_arguments_write_nothing(tmp_path, capsys):
    assert main(["course", str(tmp_path / "week"), "2", "99"]) == 1 and not (tmp_path / "week").exists()
    assert "no lesson 99" in capsys.readouterr().err
    assert main(["course", str(tmp_path / "week"), "02"]) == 0
    (copy,) = (tmp_path / "week").iterdir()
    assert copy.name == "02-one-neuron.ipynb"
    assert main(["course", str(copy)]) == 1 and "is a file" in capsys.readouterr().err
