"""`draw.homework`: a different worksheet for each student, with the keys and a table of the answers.

exercises  figures whose numbers can be worked by hand
answers    what a key prints, as a table
paper      the pages
"""

import secrets
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tfmini.arguments import whole_number
from tfmini.draw.arguments import one_of
from tfmini.draw.figure import Figure
from tfmini.draw.sheets.answers import answers_of, to_csv
from tfmini.draw.sheets.exercises import read_exercises
from tfmini.draw.sheets.paper import PAPERS, Form, Problem, Sheet
from tfmini.draw.text import counted
from tfmini.draw.writers.pages import to_pdf
from tfmini.errors import ArgumentError, FileError
from tfmini.graph import Graph
from tfmini.io.atomic import FilePath, replacing

MOST_SHEETS = 1000
_TRIES, _TRIES_FOR_NEW_ANSWERS = 60, 4


class Seed(int):
    """A whole number to give as `seed=`, which also has the methods of the NumPy generator that it seeds."""

    def __init__(self, value: int) -> None:
        self.generator = np.random.default_rng(value)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "generator"), name)


def homework(
    exercise: Any,
    count: int | None = None,
    *,
    seed: int | None = None,
    names: Iterable[Any] | None = None,
    title: str = "Homework",
    instructions: str | None = None,
    paper: str = "a4",
    **options: Any,
) -> "Homework":
    """A different sheet for each student. `save` writes the sheets, their keys, and the answers as CSV.

    >>> tf.draw.homework([2, 2, 1], count=30, gradients=True, seed=1).save("sheets.pdf")
    >>> tf.draw.homework(lambda random: tf.draw.neurons(net, inputs=random.integers(1, 9, 2)), count=30)

    exercise:     layer sizes, as [2, 2, 1] or "2-2-1"; "convolution", "max-pooling" or "average-pooling"; or a
                  function that returns a figure with values. Its argument serves as a seed and as a NumPy generator.
                  A list of exercises gives each student a page of each
    count:        of sheets: by default one for each name, or else 30
    seed:         repeats a set. By default a new one is drawn, which the keys state
    names:        of the students, to print on their sheets and in the table
    instructions: in place of the exercise's own. These and the `title` may hold mathematics between dollar signs
    paper:        "a4" or "letter"
    options:      for sizes: activation, output, gradients, learning_rate, loss, notation.
                  For convolution and pooling: size, kernel, stride, padding, channels
    """
    paper = str(paper).lower()
    one_of("paper", paper, PAPERS)
    if names is not None and (isinstance(names, str) or not isinstance(names, Iterable)):
        raise ArgumentError(f"names is a list with a name for each student, not {names!r:.60}")
    names = [] if names is None else [" ".join(str(name).split()) for name in names]
    count = len(names) or 30 if count is None else whole_number("count", count)
    if count > MOST_SHEETS:
        raise ArgumentError(f"a set has at most {MOST_SHEETS:,} sheets, not {count:,}")
    if count < len(names):
        raise ArgumentError(f"{count} sheets are too few for {len(names)} names")
    seed = secrets.randbelow(10**9) if seed is None else whole_number("seed", seed, 0)
    columns = [
        _problems(make, words if instructions is None else str(instructions), count, [seed, at])
        for at, (make, words) in enumerate(read_exercises(exercise, options))
    ]
    names += [""] * (count - len(names))
    sheets = [Sheet(at + 1, names[at], problems) for at, problems in enumerate(zip(*columns, strict=True))]
    return Homework(sheets, seed, str(title), paper)


def _problems(make: Callable[[Any], Figure], instructions: str, count: int, entropy: list[int]) -> list[Problem]:
    """No two have the same question, nor the same answers if a few more tries can help it."""
    seeds, problems = np.random.default_rng(entropy), list[Problem]()
    seen: set[object] = set()
    while len(problems) < count:
        for attempt in range(_TRIES):
            seed = int(seeds.integers(2**31))
            with Graph(seed).as_default():  # or the second sheet's W would be W_1
                figure = make(Seed(seed))
            if not isinstance(figure, Figure):
                raise ArgumentError(f"an exercise must return a figure, as tf.draw.neurons does, not {figure!r:.60}")
            questions, key = figure.worksheet(), figure.answer_key()
            answers = answers_of(key)
            asked, answered = questions.svg, tuple(answers.values())
            if asked not in seen and (answered not in seen or attempt >= _TRIES_FOR_NEW_ANSWERS):
                break
        else:
            if asked in seen:
                raise ArgumentError(
                    f"this exercise gave only {counted(len(problems), 'different sheet')}, and {count} "
                    "are wanted: draw more of its numbers at random, or ask for fewer"
                )
        seen |= {asked, answered}
        problems.append(Problem(instructions, questions, key, answers))
    return problems


@dataclass(frozen=True, repr=False)
class Homework:
    """A set of `sheets`. In Jupyter it shows the first."""

    sheets: Sequence[Sheet]
    seed: int
    title: str
    paper: str

    @property
    def answers(self) -> list[dict[str, str]]:
        """For each sheet, its answers by name, as the key prints them."""
        return [sheet.answers for sheet in self.sheets]

    def save(self, path: FilePath, *, overwrite: bool = False) -> list[Path]:
        """Write "sheets.pdf", and beside it sheets-keys.pdf and sheets-answers.csv. Returns the three paths.

        Files that hold something else stay as they are unless `overwrite`: they may be the keys of a set in use.
        """
        paths = paths_for(path)
        pages = [[page for sheet in self.sheets for page in self._form.pages(sheet, key)] for key in (False, True)]
        contents = [to_pdf(pages[0], self.title), to_pdf(pages[1], f"{self.title}: keys"), self._table]
        files = dict(zip(paths, contents, strict=True))
        in_the_way = [str(one) for one, content in files.items() if one.is_file() and one.read_bytes() != content]
        if in_the_way and not overwrite:
            raise FileError(
                f"this would overwrite {', '.join(in_the_way)}. Nothing was written: "
                "choose another name, or give overwrite=True (in the command, --force)"
            )
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:  # no file takes its place until all three are written
            for one, content in files.items():
                (file := stack.enter_context(replacing(one))).write(content)
                file.flush()
        return paths

    @cached_property
    def _form(self) -> Form:
        code = zlib.crc32("".join([str(self.seed), *(one.questions.svg for one in self.sheets[0].problems)]).encode())
        return Form(self.title, PAPERS[self.paper], f"{code >> 16:04X}", self.seed, self.sheets)

    @property
    def _table(self) -> bytes:
        return to_csv([sheet.name for sheet in self.sheets], self.answers)

    def _repr_svg_(self) -> str:
        return self._form.pages(self.sheets[0], is_key=False)[0].svg

    def __len__(self) -> int:
        return len(self.sheets)

    def __repr__(self) -> str:
        return f"<Homework: {len(self)} sheets from seed {self.seed}>"


def paths_for(path: FilePath) -> list[Path]:
    """Of the sheets, the keys and the answers."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".pdf":
        raise ArgumentError(f"homework is saved as .pdf, not as {path.name!r}")
    return [path, path.with_stem(f"{path.stem}-keys"), path.with_name(f"{path.stem}-answers.csv")]
