import pytest

import tfmini as tf
from tests.draw.formulas import LECTURE_TEX
from tfmini.draw.text import Name, fitted, number, typeset
from tfmini.draw.text.mathtext import formula


def test_widths_are_helveticas_and_times():
    assert typeset("Hi", size=10).width == pytest.approx(7.22 + 2.22)
    assert typeset("Hi", size=10, bold=True).width == pytest.approx(7.22 + 2.78)
    assert typeset("$Hi$", size=10).width == pytest.approx(7.22 + 2.78)


def test_scripts_stack():
    base, below, *above = formula("a_j^{[l]}").runs
    assert below.y > 0 > above[0].y
    assert below.x == base.end
    assert above[0].x < below.end
    assert below.scale == above[0].scale < 1


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (r"$\hat y$", "ŷ"),
        (r"$z=-1-b$", "z = −1 − b"),
        (r"$\sigma(-10)\approx0.0$", "σ(−10) ≈ 0.0"),
        (r"$X\in\mathbb{R}^{n\times4}$", "X ∈ ℝn×4"),
        (r"$\text{current\_value}$", "current_value"),
        (r"$2\tanh x$", "2 tanh x"),
        ("$5 or $6", "$5 or $6"),
        (r"$5 for $\eta$", "$5 for η"),
        (r"$ \alpha $ and \(\beta\)", "α and β"),
        (r"$\mathcal{LN}\mathbb{E1}\|x\|$", "ℒ𝒩𝔼𝟙‖x‖"),
        (r"$p(y \mid x) := \left(a * b\right)$", "p(y | x) := (a ∗ b)"),
        (r"$\left( x$ or $\left. y \right] \right) \text{the \alpha}$", "(x or y])the α"),
        (r"$HOME\data or $PATH", r"$HOME\data or $PATH"),
        (r"from $$ to $$$, or $$5 to $$6", "from $$ to $$$, or $$5 to $$6"),
        (r"in $ per C:\runs, in $ too", r"in $ per C:\runs, in $ too"),
        (r"\$x\$", "$x$"),
        (Name(r"$x_1$ \$"), r"$x_1$ \$"),
        ("a\x00b", "a b"),
    ],
)
def test_what_is_shown(source, shown):
    assert str(typeset(source)) == shown


def test_letters_slant_and_digits_do_not():
    assert [(run.text, run.face) for run in formula("2x").runs] == [("2", "serif"), ("x", "italic")]


def test_a_fraction_has_a_bar_between_its_parts():
    row = formula(r"\frac{1}{1+e}")
    ((left, bar), (right, _)), over, under = row.rules[0], row.runs[0], row.runs[-1]
    assert over.y < bar < under.y
    assert left < row.runs[1].x and under.end < right


def test_a_matrix_has_its_entries_in_lines_and_columns_between_brackets():
    row = formula(r"\begin{bmatrix} a & b \\ c & d \end{bmatrix}")
    (a, b, c, d), (opening, closing) = sorted(row.runs), row.rules
    assert a.y == b.y < c.y == d.y and max(a.end, c.end) < min(b.x, d.x)
    assert opening[1][0] < a.x and d.end < closing[1][0] and opening[1][1] < a.y - 0.5 and d.y < opening[2][1]
    with pytest.raises(tf.Error, match="missing"):
        formula(r"\begin{bmatrix} a")


@pytest.mark.parametrize("notation", ["round", "square"])
@pytest.mark.parametrize("sizes", [[2, 2, 1], [20, 30, 3]])
def test_a_networks_equations_can_be_its_caption(sizes, notation):
    network = tf.Network(sizes, activation="tanh", output="softmax" if sizes[-1] > 1 else "sigmoid")
    for line in tf.equations(network, notation=notation, gradients=True).lines:
        assert not {"$", "\\"} & set(str(typeset(f"${line}$")))


@pytest.mark.parametrize(
    ("source", "cause"),
    [(r"$\input{x}$", "input"), ("$a_{1$", "braces"), ("$a}$", "braces"), ("$a^$", "missing"), ("$a_1_2$", "two _")],
)
def test_bad_mathematics_names_the_cause(source, cause):
    with pytest.raises(tf.Error, match=cause):
        typeset(source)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (r"$\left x \right)$", "followed by a bracket"),
        (r"$\begin{tikzcd} a \end{tikzcd}$", "tikzcd"),
        (r"$\begin{cases} a \end{pmatrix}$", r"end\{cases\} is missing"),
        (r"$a & b$", "aligned"),
        (r"$\color{reed} x$", "one of red"),
        (r"$\text{the \emph}$", "emph"),
        ("$\frac{1}{2}$", "put an r"),
        ("$J(\theta)$", "put an r"),
        ("$" + "{" * 2000 + "}" * 2000 + "$", "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_set_is_refused_by_name(source, cause):
    with pytest.raises(tf.Error, match=cause):
        typeset(source)


@pytest.mark.parametrize("source", LECTURE_TEX)
def test_a_lecturers_formula_is_set_inside_its_box(source):
    text = typeset(source, size=1)
    assert not {"$", "\\", "&"} & set(str(text))
    for line in text.lines:
        assert line.baseline + line.row.top >= 0 and line.baseline + line.row.bottom <= text.height + 1e-9


def test_limits_stand_over_and_under_a_sum_only_in_a_display():
    for source, stacked in ((r"\sum_i^n", False), (r"\displaystyle\sum_i^n", True), (r"\sum\limits_i^n", True)):
        runs = {run.text: run for run in formula(source).runs}
        assert runs["n"].y < 0 < runs["i"].y and (runs["i"].x < runs["∑"].end - 0.01) == stacked


def test_brackets_grow_around_what_they_hold():
    inner = formula(r"\frac{\frac{a}{b}}{c}")
    heights = [y for _, y in formula(r"\left(\frac{\frac{a}{b}}{c}\right)").rules[0]]
    assert min(heights) < inner.top and inner.bottom < max(heights)


def test_aligned_lines_meet_at_the_ampersand():
    row = formula(r"\begin{aligned} abc &= 1 \\ d &= 22 \end{aligned}")
    first, second = (run for run in row.runs if "=" in run.text)
    assert first.x == pytest.approx(second.x) and second.y - first.y > 1


def test_a_colour_lasts_for_its_group_or_its_argument():
    row = formula(r"a {\color{red} \frac{b}{\textcolor{#00ff00}{c}} d} \textcolor[HTML]{0000FF}{e} \bar f")
    red = "#D00000"
    assert [run.colour for run in row.runs] == [None, red, "#00FF00", red, "#0000FF", None]
    assert len(row.rules) == 2 and row.rule_colours == {0: red}


def test_a_colour_is_written_and_is_lighter_on_a_dark_page(tmp_path):
    for theme, code in (("lecture", "000080"), ("dark", "8C8CC6")):
        figure = tf.draw.neurons([1, 1], theme=theme).caption(r"$\color{navy} \frac12$")
        figure.save(path := tmp_path / "figure.tex")
        assert f'fill="#{code}"' in figure.svg and f'stroke="#{code}"' in figure.svg and code in path.read_text()


def test_wrapping_keeps_every_word_and_the_limit():
    words = "the sum $z = W x + b$ goes through the activation function"
    text = typeset(words, wrap=120)
    assert len(text.lines) > 2
    assert text.width <= 120
    assert str(text).replace("\n", " ") == str(typeset(words))


def test_fitted_text_shrinks_only_if_it_must():
    assert fitted("add", diameter=60, size=12).size == 12
    assert fitted("a_very_long_name", diameter=60, size=12).width < 54


@pytest.mark.parametrize(
    ("value", "shown"),
    [(-40, "−40"), (0.5, "0.5"), (4.5398e-5, "4.54e−5"), (-0.0, "0"), (1234.4, "1234"), (2e9, "2e9"), (1e400, "∞")],
)
def test_numbers(value, shown):
    assert number(value) == shown
