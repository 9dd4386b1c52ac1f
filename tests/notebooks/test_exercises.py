"""Each exercise is open as handed out, accepts its solution, and explains wrong answers."""

import ast
import importlib
import inspect
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import tfmini as tf
from tfmini import course

FOLDER = Path(__file__).parents[2] / "notebooks"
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
# A file for each lesson. A row of its MISTAKES is the exercise, a piece of its solution, what a student writes in its
# place, and what they must be told. A row of its ALSO_RIGHT is the first three, for another honest answer.
ANSWERS = [runpy.run_path(str(path)) for path in sorted(Path(__file__).parent.glob("answers/*.py"))]
MISTAKES = [row for answers in ANSWERS for row in answers["MISTAKES"]]
ALSO_RIGHT = [row for answers in ANSWERS for row in answers.get("ALSO_RIGHT", ())]


def verdict(number, answer=""):
    *stub, checking = HANDED_OUT[number].splitlines()
    names = {"np": np, "tf": tf, "check": course.check}
    exec("\n".join([*stub, answer]), names)
    return eval(checking, names)


def test_every_exercise_has_a_solution_and_a_tested_mistake():
    lessons = [int(path.name[:2]) for path in sorted(FOLDER.glob("*.ipynb")) if not path.name.startswith("00")]
    assert list(HANDED_OUT) == [f"{lesson}.{place}" for lesson in lessons for place in (1, 2, 3)]
    assert set(HANDED_OUT) == set(SOLUTIONS) == {number for number, *_ in MISTAKES}


@pytest.mark.parametrize("number", HANDED_OUT)
def test_it_is_open_until_it_is_solved(number):
    assert verdict(number).status == "open"
    solved = verdict(number, SOLUTIONS[number])
    assert solved.status == "right", solved
    assert not tf.get_default_graph().nodes


@pytest.mark.parametrize(("number", "right", "wrong", "words"), MISTAKES)
def test_a_mistake_is_explained(number, right, wrong, words):
    assert right in SOLUTIONS[number]
    told = verdict(number, SOLUTIONS[number].replace(right, wrong))
    assert told.status == "wrong" and words in told.message, told


@pytest.mark.parametrize(("number", "piece", "other"), ALSO_RIGHT)
def test_another_honest_answer_is_right(number, piece, other):
    assert piece in SOLUTIONS[number]
    told = verdict(number, SOLUTIONS[number].replace(piece, other))
    assert told.status == "right", told


@pytest.mark.parametrize("number", HANDED_OUT)
def test_a_shortcut_that_is_forbidden_is_refused(number):
    lesson, place = map(int, number.split("."))
    mark = importlib.import_module(f"tfmini.course.exercises.lesson{lesson:02}").EXERCISES[place - 1]
    advice = inspect.getclosurevars(mark).nonlocals.get("advice")
    (path,) = FOLDER.glob(f"{lesson:02}-*.ipynb")
    texts = ("".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"])
    (task,) = (text.partition(f"**{number}**")[2] for text in texts if f"**{number}**" in text)
    if "def " in HANDED_OUT[number] and re.search(r"without (`|making)|, not an? |in NumPy|NumPy alone|yourself", task):
        assert advice, f"decorate {mark.__name__} with `without`"
    if advice:
        tries = [SOLUTIONS[number].replace(*row[1:3]) for row in MISTAKES if row[0] == number and row[3] in advice]
        assert any(advice in verdict(number, answer).message for answer in tries), "no row of MISTAKES tries it"


def test_every_wrong_number_gets_a_next_step():
    for path in Path(course.__file__).parent.glob("exercises/*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(call, ast.Call) and getattr(call.func, "id", None) == "compare":
                hints = [ast.unparse(one.value) for one in call.keywords if one.arg == "hint"]
                assert hints and hints != ["''"], f"{path.name}, line {call.lineno}"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["2.4", 1], "no exercise 2.4"), (["99.1"], "no exercise"), (["../x"], "no exercise"), ([2.1, 2], "takes 2 here")],
)
def test_a_mistaken_call_of_check_is_explained(arguments, words):
    assert words in course.check(*arguments).message


@pytest.mark.parametrize("nonsense", ["0", "None", "'<b>'", "[]", "np.nan"])
def test_nonsense_is_never_right_and_never_stops_the_notebook(nonsense):
    for number, source in HANDED_OUT.items():
        told = verdict(number, "\n".join(source.splitlines()[:-1]).replace("...", nonsense))
        assert told.status == "wrong" and "<b>" not in told._repr_html_(), told
