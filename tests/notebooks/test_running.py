"""Each lesson, alone in an empty folder: it gives its stored outputs, and survives what a student does to it."""

import base64
import copy
import io
import re
import time
from html import unescape

import numpy as np
import pytest
import rebuild

NUMBER = re.compile(r"([-−]?\d+\.?\d*(?:e[-+]?\d+)?)")
SCORE = re.compile(r"(-?\d+\.\d*|\d+(?=%))(%?)")  # a loss or an accuracy, and not a count
PICTURE = re.compile(r"data:image/(png|svg\+xml);base64,([\w+/=]+)")

# A student builds on each node of the lesson. No picture may show what they made.
SCRATCH = """
for _node in [one for one in globals().values() if isinstance(one, tf.Node) and not one.is_group]:
    if _node.graph is tf.get_default_graph():
        tf.identity(_node, name="scratch")
"""
# A student gives the usual short names to other things, and then moves each slider to both its ends, and back.
MOVE_SLIDERS = """
import gc as _gc, ipywidgets as _widgets

_before = dict(globals())
a = b = h = n = w = x = y = z = W = X = L = net = session = random = labels = None
_all = [one for one in _gc.get_objects() if type(one) in (_widgets.SelectionSlider, _widgets.HTML)]
for _slider in [one for one in _all if isinstance(one, _widgets.SelectionSlider)]:
    for _slider.index in (0, len(_slider.options) - 1, _slider.index):
        assert not (_faults := [one.value for one in _all if str(one.value).startswith("<pre>")]), _faults
globals().update(_before)
"""


def shown(outputs):
    """What a reader sees: the words, and a thumbnail of each PNG. Fonts and layout differ between machines."""
    words, pictures = [], []
    for output in outputs:
        data = output.get("data", {})
        words += [output.get("text", ""), *(data.get(kind, "") for kind in ("text/markdown", "text/latex"))]
        pictures += [data["image/png"]] if "image/png" in data else []
        html = data.get("text/html", "")
        for kind, content in PICTURE.findall(html):
            if kind == "png":
                pictures.append(content)
            else:
                html += base64.b64decode(content).decode()
        html = re.sub(r"<(script|style)\b.*?</\1>", "", html, flags=re.DOTALL)
        words += [data.get("text/plain", ""), unescape(re.sub(r"<[^>]*>", " ", html))]
    return " ".join(" ".join(words).split()), [thumbnail(png) for png in pictures]


def thumbnail(png):
    from PIL import Image

    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    return np.asarray(image.resize((8, 8), Image.Resampling.BOX), float)


def close(old, new):
    """Whole numbers must be equal. Others may differ in their last digit, or by 2%, as sums in another order do."""
    old, new = old.replace("−", "-"), new.replace("−", "-")
    if not re.search("[.e]", old + new):
        return int(old) == int(new)
    decimals = max(len(one.partition(".")[2]) for one in (old, new))
    last_digit = 0 if "e" in old + new else 1.5 * 10.0**-decimals
    return abs(float(old) - float(new)) <= max(last_digit, 0.02 * abs(float(old)), 1e-6)


def scores(outputs):
    """The printed numbers that are not whole. A percentage counts as a fraction."""
    printed = "".join(output.get("text", "") for output in outputs)
    return np.array([float(number) / (100 if percent else 1) for number, percent in SCORE.findall(printed)])


def difference(stored, fresh, varies=False):
    """How two lists of outputs differ, or None.

    varies: rounding can send this training another way. It must still tell the same story, with rough numbers.
    """
    (old_words, old_pictures), (new_words, new_pictures) = shown(stored), shown(fresh)
    old_parts, new_parts = NUMBER.split(old_words), NUMBER.split(new_words)
    if varies:  # even the count of its numbers may change
        same = set(re.findall("[a-zA-Z]{2,}", old_words)) == set(re.findall("[a-zA-Z]{2,}", new_words))
    else:
        same = "#".join(old_parts[::2]).replace(" ", "") == "#".join(new_parts[::2]).replace(" ", "")
    if not same:
        return f"the words were\n{old_words:.2000}\nand are now\n{new_words:.2000}"
    if len(old_pictures) != len(new_pictures):
        return f"there were {len(old_pictures)} pictures, and there are now {len(new_pictures)}"
    if varies:
        old, new = scores(stored), scores(fresh)
        if old.shape != new.shape or not np.allclose(new, old, rtol=0.2, atol=0.1):
            return f"the scores were {old}, and are now {new}"
    else:
        for old, new in zip(old_parts[1::2], new_parts[1::2], strict=True):
            if not close(old, new):
                return f"{old} is now {new}, in {new_words:.2000}"
    most = 16 if varies else 4  # of 255 shades
    if any(np.abs(old - new).mean() > most for old, new in zip(old_pictures, new_pictures, strict=True)):
        return "a picture has changed"
    return None


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("loss 0.150 [0.5   0.  ]", "loss 0.151 [0.499 0.001]", False),
        ("agree to 6e-10", "agree to 2e-09", False),
        ("cost 0.162", "cost 0.171", True),
        ("shape [3, 4]", "shape [3, 5]", True),
        ("4.5398e-05", "9.5398e-05", True),
        ("a feed for b", "a value for b", True),
        ("the same: True", "the same: False", True),
        ("1 2", "1 2 3", True),
    ],
)
def test_rounding_is_not_staleness_but_a_change_is(old, new, stale):
    assert bool(difference([{"text": old}], [{"text": new}])) == stale


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("30 layers: 49% right", "30 layers: 58% right", False),
        ("loss 1.042, 7 of 10", "loss 1.2, 6 of 10", False),
        ("with skips: 100% right", "with skips: 52% right", True),
        ("LeNet: 99.7% right", "LeNet: 66.2% right", True),
        ("LSTM error 0.001", "LSTM error 0.167", True),
        ("LSTM error 0.001", "LSTM error nan", True),
    ],
)
def test_training_that_varies_must_still_tell_the_same_story(old, new, stale):
    assert bool(difference([{"text": old}], [{"text": new}], varies=True)) == stale


def test_a_changed_picture_is_stale():
    from PIL import Image

    import tfmini as tf

    def plot(colour):
        Image.new("RGB", (40, 30), colour).save(file := io.BytesIO(), "png")
        return [{"data": {"image/png": base64.b64encode(file.getvalue()).decode()}}]

    def figure(name):
        return [{"data": {"text/html": tf.draw.graph(tf.exp(tf.var(1.0, name=name)))._repr_html_()}}]

    assert difference(plot("#808080"), plot("#8080A0")) and not difference(plot("#808080"), plot("#818181"))
    assert difference(plot("#808080"), plot("#FFFFFF"), True) and not difference(plot("#808080"), plot("#8080A0"), True)
    assert difference(figure("u"), figure("v")) and not difference(figure("u"), figure("u"))


@pytest.mark.slow
def test_it_gives_its_stored_outputs_and_survives_a_student(lesson):
    import nbformat
    from nbformat.v4 import new_code_cell

    notebook = nbformat.read(lesson, 4)
    stored = [cell for cell in notebook.cells if cell.cell_type == "code"]
    first, backwards = copy.deepcopy(stored), [copy.deepcopy(cell) for cell in stored[::-1] for _ in range(2)]
    notebook.cells = [*first, new_code_cell(SCRATCH), *backwards]
    if "sliders(" in "".join(rebuild.code_of(stored)):
        notebook.cells.insert(len(first), new_code_cell(MOVE_SLIDERS))

    started, seconds = {}, {}

    def skip_if_long(cell, cell_index):
        """Long training runs once. Other cells run again, twice each and in the wrong order."""
        started[cell.id] = time.monotonic()
        if seconds.get(cell.id, 0) > 0.7:
            cell.metadata["tags"] = ["skip-execution"]

    def note_time(cell, cell_index, execute_reply):
        seconds.setdefault(cell.id, time.monotonic() - started[cell.id])

    rebuild.execute(notebook, on_cell_start=skip_if_long, on_cell_executed=note_time)
    rebuild.tidy(first)

    for cell in first + backwards:
        assert all(output.get("name") != "stderr" for output in cell.outputs), cell.source
        assert not re.search("scratch|No error this time", shown(cell.outputs)[0]), cell.source
    stale = [
        f"{old.source}\n--> {found}"
        for old, new in zip(stored, first, strict=True)
        if (found := difference(old.outputs, new.outputs, "varies" in old.metadata.get("tags", ())))
    ]
    assert not stale, "\n\n".join([f"run `python notebooks/rebuild.py {lesson.name[:2]}`", *stale])
