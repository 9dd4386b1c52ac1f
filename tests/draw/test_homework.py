"""Homework: the answers follow from what the sheets print, and no file is lost."""

import csv
import io
import itertools
import math
import re

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.cli import main
from tfmini.draw.scene import Arrow, Box, Circle, Group, Label, leaves

SQUASH = {"relu": lambda z: max(z, 0), "linear": lambda z: z, "sigmoid": lambda z: 1 / (1 + math.exp(-z))}


def value(text):
    return float(str(text).split("=")[-1].replace("−", "-"))


def questions(made):
    return [sheet.problems[0].questions.scene for sheet in made.sheets]


def printed_numbers(scene):
    words = [one for one in leaves(scene.items) if isinstance(one, Label | Box) and one.text]
    return [one for one in words if re.fullmatch(r"−?[\d.]+", str(one.text))]


def read_network(scene, sizes):
    """The inputs, and each layer's weights with its biases last, as a student finds them on the sheet."""
    numbers, items = printed_numbers(scene), list(leaves(scene.items))
    circles = {one.key: one for one in items if isinstance(one, Circle)}

    def nearest(points):
        return value(min(numbers, key=lambda one: min(math.dist((one.x, one.y), at) for at in points)).text)

    x = [nearest([(circles[0, at].x, circles[0, at].y - 40)]) for at in range(sizes[0])]
    layers = [np.zeros((before + 1, after)) for before, after in itertools.pairwise(sizes)]
    tables = [one for group in scene.items if getattr(group, "name", "") == "tables" for one in group.items]
    for at, layer in enumerate(layers if tables else ()):
        cells = [printed_numbers(one) for one in tables if one.name == f"table of layer {at + 2}"]
        layer.flat = [value(one.text) for one in sorted(max(cells, key=len), key=lambda one: (one.y, one.x))]
    for arrow in (one for one in items if isinstance(one, Arrow) and one.key and not tables):
        source, target = arrow.key
        layers[source.column][source.place, target.place] = nearest(np.linspace(*arrow.points, 200))
    return x, layers


def forward(x, layers, functions, places=9):
    values = [x]
    for layer, function in zip(layers, functions, strict=True):
        values.append([round(SQUASH[function](z) + 1e-12, places) for z in [*values[-1], 1] @ layer])
    return values


@pytest.mark.parametrize(
    ("sizes", "functions"),
    [([2, 2, 1], ["relu", "linear"]), ([2, 2, 1], ["sigmoid"] * 2), ([3, 4, 4, 2], ["relu", "relu", "linear"])],
)
def test_forward_answers_follow_from_the_sheet(sizes, functions):
    made = tf.draw.homework(sizes, 4, seed=1, activation=functions[0])
    for scene, answers in zip(questions(made), made.answers, strict=True):
        values = forward(*read_network(scene, sizes), functions, places=2)
        assert [*map(float, answers.values())] == pytest.approx([*itertools.chain(*values[1:])])


@pytest.mark.parametrize("notation", ["round", "square"])
def test_gradients_are_the_differences_of_the_printed_network(notation):
    made = tf.draw.homework("2-3-2", 3, seed=2, learning_rate=0.1, notation=notation)
    for scene, answers in zip(questions(made), made.answers, strict=True):
        if notation == "square":  # whose layers count from 0
            for table in next(one for one in scene.items if getattr(one, "name", "") == "tables").items:
                table.name = table.name[:-1] + str(int(table.name[-1]) + 1)
        x, layers = read_network(scene, [2, 3, 2])
        y = [value(one.text) for one in leaves(scene.items) if getattr(one, "key", None) == ("target", 0)]

        def cost(x=x, layers=layers, y=y):
            return np.sum(np.subtract(forward(x, layers, ["relu", "linear"])[-1], y) ** 2) / 2

        before = cost()
        assert float(answers["J"]) == before > 0
        for at, layer in enumerate(layers, 1):
            for i, j in np.ndindex(layer.shape):
                name = f"W_{i + 1}{j + 1}^({at})" if notation == "round" else f"w_{j + 1}{i + 1}^[{at}]"
                name = name if i < len(layer) - 1 else f"b_{j + 1}{name[4:]}"
                layer[i, j] += 2**-12
                slope = (cost() - before) * 2**12
                layer[i, j] -= 2**-12
                assert float(answers[f"∂J/∂{name}"]) == pytest.approx(slope, abs=0.1)
                assert float(answers[f"new {name}"]) == pytest.approx(layer[i, j] - 0.1 * round(slope))


def read_grid(scene, title):
    group = next(one for one in scene.items if isinstance(one, Group) and one.name.startswith(title))
    cells = printed_numbers(group)
    return np.reshape([value(one.text) for one in cells], (math.isqrt(len(cells)), -1)), group.name


@pytest.mark.parametrize(
    ("kind", "options"),
    [("convolution", {}), ("convolution", {"stride": 2, "padding": 1}), ("max-pooling", {}), ("average-pooling", {})],
)
def test_grids_follow_from_the_sheet(kind, options):
    made = tf.draw.homework(kind, 2, seed=3, **options)
    for scene, answers in zip(questions(made), made.answers, strict=True):
        image, _ = read_grid(scene, "Input")
        assert len(answers) == 9
        for i, j in np.ndindex(3, 3):
            if kind == "convolution":
                (kernel, title), step = read_grid(scene, "Kernel"), options.get("stride", 1)
                wanted = (image[i * step :, j * step :][:3, :3] * kernel).sum() + value(title.split()[-1])
            else:
                wanted = (np.max if kind == "max-pooling" else np.mean)(image[2 * i :, 2 * j :][:2, :2])
            assert float(answers[f"Output [{i}, {j}]"]) == wanted


def test_sheets_differ_and_can_be_worked_by_hand():
    made = tf.draw.homework([2, 2, 1], 20, seed=0)
    table = np.array([[*map(float, answers.values())] for answers in made.answers])
    assert len(np.unique(table, axis=0)) == 20 and abs(table).max() <= 15 and not (table % 1).any()
    assert 0 < np.mean(table[:, :2] == 0) < 0.25 and table[:, :2].any(axis=1).all()
    assert all(layer.all() for scene in questions(made)[:3] for layer in read_network(scene, [2, 2, 1])[1])


def test_a_seed_repeats_the_set_and_a_larger_one_starts_with_it():
    first = tf.draw.homework("pooling", 2)
    assert tf.draw.homework("pooling", 3, seed=first.seed).answers[:2] == first.answers
    assert tf.draw.homework("pooling", 2).answers != first.answers


def test_any_figure_makes_homework_from_a_seed_or_a_generator():
    def product(random):
        u, v = tf.var(float(random.integers(2, 50)), name="=u"), tf.var(3.0, name="v")
        return tf.draw.graph(tf.multiply(u, v, name="p"), gradients=True)

    def seeded(seed):
        return tf.draw.neurons(tf.Network([2, 1], seed=seed), inputs=[1, 2], values=["inputs", "sums", "activations"])

    def shapes(random):
        return tf.draw.layers(tf.Network.from_layers([L.Input([4]), L.Dense(int(random.integers(2, 99)))]))

    for sheet in tf.draw.homework([product, seeded, shapes], 2, seed=0).sheets:
        answers = sheet.answers
        assert answers["1. gradient of =u from p"] == answers["1. p: ∂p/∂=u"] == "3"
        assert float(answers["1. p"]) == 3 * float(answers["1. gradient of v from p"])
        assert float(answers["2. z"]) == pytest.approx(float(answers["2. a"]), abs=0.006)
        units = int(re.search(r">(\d+) units<", sheet.problems[2].questions.svg)[1])
        assert [words for name, words in answers.items() if name.startswith("3.")] == [f"{5 * units} params"]


def test_names_stay_text_in_the_table_and_on_the_sheets(tmp_path):
    names = ["=1+1", " @SUM(A1)", "-2", "a;+b", 'O"Neil, $x$ <b>', "Zoë"]
    made = tf.draw.homework(
        lambda seed: tf.draw.graph(tf.add(tf.var(-(seed % 999.0)), -1, name="=cmd"), tf.Session()), names=names, seed=0
    )
    table = made.save(tmp_path / "sheets.pdf")[2].read_text(encoding="utf-8-sig")
    header, *rows = csv.reader(io.StringIO(table))
    assert header == ["sheet", "name", "'=cmd"] and all(float(row[2]) < 0 for row in rows)
    assert [row[1] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2", "a;'+b", *names[4:]]
    assert 'O"Neil, $x$ &lt;b&gt;' in made._form.pages(made.sheets[4], is_key=False)[0].svg


def pages(path):
    return [tuple(map(int, size)) for size in re.findall(rb"/MediaBox ?\[0 0 (\d+) (\d+)\]", path.read_bytes())]


def test_the_command_writes_three_files_and_keeps_those_of_another_set(tmp_path, capsys):
    command = ["homework", "2-2-1", "--count", "2", "-o", str(tmp_path / "sheets.pdf"), "--seed"]
    assert main([*command, "1"]) == main([*command, "1"]) == 0
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert sorted(before) == ["sheets-answers.csv", "sheets-keys.pdf", "sheets.pdf"]
    assert pages(tmp_path / "sheets.pdf") == pages(tmp_path / "sheets-keys.pdf") == [(595, 842)] * 2
    assert main([*command, "2"]) == 1 and "--force" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert main([*command, "2", "--force", "--paper", "Letter", "--gradients"]) == 0
    assert pages(tmp_path / "sheets.pdf") == [(792, 612)] * 4  # turned, with a page for the working


def test_no_file_is_written_unless_all_can_be(tmp_path):
    (tmp_path / "sheets-answers.csv").mkdir()
    with pytest.raises(tf.Error, match="folder"):
        tf.draw.homework("2-1", 1).save(tmp_path / "sheets.pdf")
    assert [path.name for path in tmp_path.iterdir()] == ["sheets-answers.csv"]


@pytest.mark.parametrize(
    ("exercise", "options", "cause"),
    [
        ("784-30-10", {}, "by hand"),
        ("2-0-1", {}, "size"),
        ([], {}, "size"),
        ("lstm", {}, "convolution"),
        ("2-2-1", {"count": 0}, "count"),
        ("2-2-1", {"count": 10**6}, "at most"),
        ("2-2-1", {"count": 1, "names": ["a", "b"]}, "too few"),
        ("2-2-1", {"paper": "a3"}, "paper"),
        ("2-2-1", {"stride": 2}, "stride does not go"),
        ("convolution", {"kernel": 6}, "fit"),
        (lambda seed: seed, {}, "must return a figure"),
        (lambda seed: tf.draw.neurons([2, 1]), {}, "inputs="),
        (lambda seed: tf.draw.neurons(tf.Network([2, 1]), inputs=[1, 2], weights="symbols"), {}, "does not print"),
        (lambda seed: tf.draw.grid(tf.max_pool(np.ones((1, 2, 2, 1)))), {}, "only 1 different"),
    ],
)
def test_mistakes_are_named(exercise, options, cause):
    with pytest.raises(tf.Error, match=cause):
        tf.draw.homework(exercise, **options)
