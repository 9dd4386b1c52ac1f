"""Each exercise is open as handed out, accepts its solution, and explains wrong answers."""

import json
import re
from pathlib import Path

import course
import numpy as np
import pytest

import tfmini as tf

FOLDER = Path(course.__file__).parents[1]
HANDED_OUT = {
    re.search(r'check\("([\d.]+)"', source := "".join(cell["source"]))[1]: source
    for path in sorted(FOLDER.glob("*.ipynb"))
    for cell in json.loads(path.read_bytes())["cells"]
    if "exercise" in cell["metadata"].get("tags", ())
}
SOLUTIONS = dict(
    part.split("\n", 1)
    for path in sorted(FOLDER.glob("solutions/*.py"))
    for part in path.read_text(encoding="utf-8").split("# %% ")[1:]
)

# The exercise, a piece of its solution, what a student writes in its place, and what they must be told.
MISTAKES = [
    ("1.1", "tf.sqrt", "", "square root is missing"),
    ("1.1", "tf.sqrt", "np.sqrt", "Your function failed"),
    ("1.1", "return", "", "end with `return`"),
    ("1.1", "tf.sqrt(a * a + b * b)", "5.0", "Return a node"),
    ("1.2", '"s", "u"', '"u", "s"', "u needs s"),
    ("1.2", '"t"', '"t", "r"', "does not need it"),
    ("1.2", ', "t"', "", "until t"),
    ("1.3", "balance.assign", "", "never changes"),
    ("1.3", "balance + ", "", "replaces the balance"),
    ("2.1", "1 + 1.5", "1.5", "lacks the bias"),
    ("2.1", "0.88", "0.12", "with a minus"),
    ("2.1", "0.88", "0.86", "is not 0.86"),
    ("2.2", "= 15", "= 5", "inputs (0, 1), z is -5"),
    ("2.2", "= 15", "= 11", "surer"),
    ("2.3", "-15", "-5", "must be below 0"),
    ("2.3", "10, 10, 10", "10, 10", "Give 3 weights"),
    ("3.1", "784, 100", "100, 784", "turned round"),
    ("3.1", "[100]", "[100, 1]", "flat list"),
    ("3.1", "32, 100", "100, 32", "a row for each example"),
    ("3.2", " + b)", ") + b", "before the activation"),
    ("3.2", "X @ W", "W @ X", "cannot multiply"),
    ("3.3", "b = b1 @ W2", "b = b1", "passes through the second layer"),
    ("4.1", " + 1)", ")", "bias too"),
    ("4.2", " + b", "", "biases are missing"),
    ("4.2", "    return", "        return", "should have shape [6, 3], not [6, 4]"),
    ("4.3", "[8, 6]", "[5, 8]", "input is layer 1"),
    ("4.3", "[6, 100]", "[100, 6]", "each example is a column"),
    ("5.1", "5 + 5", "5", "used twice"),
    ("5.1", "5 * 2", "-15", "the other input"),
    ("5.2", "grad * ", "", "multiplies it by grad"),
    ("5.2", "(1 + z * z)", "out", "log(u) itself"),
    ("5.3", "w - ", "w + ", "uphill"),
    ("5.3", "w.assign", "", "does not change"),
    ("6.1", " - Z.max(axis=0)", "", "huge ones"),
    ("6.1", "Z.max(axis=0)", "Z.max()", "each column's largest"),
    ("6.1", "Z.max(axis=0))", "0); return e / e.sum(axis=1, keepdims=True)", "rows sum to 1"),
    ("6.2", "[1]", "[0]", "You divide by K."),
    ("6.2", "-np", "np", "minus sign"),
    ("6.3", "c = -1", "c = 1", "linear"),
    ("6.3", "-2", "-1", "give 1, not 0"),
    ("7.1", "axis=0", "", "axis=0"),
    ("7.2", "train.", "test.", "from the training rows"),
    ("7.2", "std(axis=0", "std(axis=0, ddof=1", "n − 1"),
    ("7.3", "0.02", "0.01", "the limit is higher"),
    ("7.3", "0.02", "0.2", "by -19"),
    ("7.3", "0.02", "0", "above 0"),
    ("8.1", "2 * len", "len", "by 2n"),
    ("8.1", "strength *", "strength / 2 *", "no ½"),
    ("8.2", " / (1 - rate)", "", "scale the others up"),
    ("8.2", ">=", "<", "should be dropped"),
    ("8.3", '"underfits"', '"overfits"', "A's training loss"),
    ("9.1", "[digit, guess]", "[guess, digit]", "transposed"),
    ("9.1", "[digit, guess] += 1", "[truth, guesses] = 1", "repeated pair"),
    ("9.2", "<", ">", "pass on the sure ones"),
    ("9.2", "< threshold", "< 0.6", "At the threshold 0.8"),
    ("9.3", "return net", "return tf.Network([64, 10])", "650 parameters"),
    ("9.3", "epochs=80", "epochs=1", "underfits"),
    ("9.3", "net.fit", "# net.fit", "untrained"),
    ("10.1", "node.inputs", "node.inputs[::-1]", "The value of <subtract"),
    ("10.1", "return values", "return values[output]", "Return a dict"),
    ("10.2", "+=", "=", "must add up"),
    ("10.2", "else values[b]", "else values[a]", "The gradient of"),
    ("10.3", "tf.sign", "", "plain descent"),
]


def verdict(number, answer=""):
    *stub, checking = HANDED_OUT[number].splitlines()
    names = {"np": np, "tf": tf, "check": course.check}
    exec("\n".join([*stub, answer]), names)
    return eval(checking, names)


def test_every_exercise_has_a_solution_and_a_tested_mistake():
    assert list(HANDED_OUT) == [f"{lesson}.{place}" for lesson in range(1, 11) for place in (1, 2, 3)]
    assert set(HANDED_OUT) == set(SOLUTIONS) == {number for number, *_ in MISTAKES}


@pytest.mark.parametrize("number", HANDED_OUT)
def test_it_is_open_until_it_is_solved(number):
    assert verdict(number).status == "open"
    solved = verdict(number, SOLUTIONS[number])
    assert solved.status == "right", solved
    assert not tf.get_default_graph().nodes


@pytest.mark.parametrize(("number", "right", "wrong", "words"), MISTAKES)
def test_a_mistake_is_explained(number, right, wrong, words):
    told = verdict(number, SOLUTIONS[number].replace(right, wrong))
    assert told.status == "wrong" and words in told.message, told


@pytest.mark.parametrize("nonsense", ["0", "None", "'<b>'", "[]", "np.nan"])
def test_nonsense_is_never_right_and_never_stops_the_notebook(nonsense):
    for number, source in HANDED_OUT.items():
        told = verdict(number, "\n".join(source.splitlines()[:-1]).replace("...", nonsense))
        assert told.status == "wrong" and "<b>" not in told._repr_html_(), told
