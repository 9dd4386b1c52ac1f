import math
import random
import re
import subprocess

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.draw.blockview import zoo
from tests.io import every_op
from tfmini.errors import ArgumentError, GraphError

NAMES = [r"a_b & $x$ 100% #1 {c} \input{d} ^~<b>|", "two\nlines --- `q'' ?`", "größe α×β 名 😀 «þ»", "", "#2"]


def as_python(tex):
    """Read a formula of numbers as a person would: braces are invisible, so only scripts and fractions group."""
    tex = re.sub(r"\\(left|right)", "", tex).replace(r"\cdot", "*").replace(r"\,", "")
    symbol = r"((?:\\delta|[a-zA-Z])(?:_\{\d+\}|_\d)?(?:\^\{[(\[]\d[)\]]\})?)"

    def name(text):
        return "V" + re.sub(r"\W|_", "", text.replace("^", "L")) + "V"

    tex = re.sub(rf"\\frac\{{\\partial {symbol}\}}\{{\\partial {symbol}\}}", lambda m: name("D" + m[2]), tex)
    tex = re.sub(r"(?<![\\\w])(?!e\^|V)" + symbol, lambda m: name(m[0]), tex)
    while "{" in tex:
        start = tex.rindex("{", 0, end := tex.index("}"))
        before, inner, after = tex[:start], tex[start + 1 : end], tex[end + 1 :]
        if before.endswith(r"\frac"):
            before, inner = before[:-5], f"(({inner})/FRACTION"
        elif before.endswith("FRACTION"):
            before, inner = before[:-8], f"({inner}))"
        elif before.endswith(("^", r"\sqrt")):
            inner = f"({inner})"
        tex = before + inner + after
    tex = re.sub(r"(?<=[V\d)])\s+(?=[V(\\])", " * ", tex)
    return tex.replace("^", "**").replace("\\", "")


def evaluated(lines, **values):
    functions = {name: getattr(math, name) for name in ("sin", "cos", "tanh", "log", "sqrt", "e")}
    scope = {f"V{name}V": value for name, value in values.items()} | functions
    scope |= {"sigma": lambda z: 1 / (1 + math.exp(-z)), "max": max}
    for line in lines:
        for equation in line.split(r", \quad"):
            *names, formula = map(as_python, equation.split("="))
            scope |= dict.fromkeys(map(str.strip, names), eval(formula.strip(), scope))
    return {name[1:-1]: value for name, value in scope.items() if name[0] == "V"}


def test_the_notes_equations():
    lines = tf.equations(tf.Network([2, 2, 1], "tanh", "sigmoid"), notation="square").lines
    x, a = r"\begin{bmatrix} x_1 \\ x_2 \end{bmatrix}", r"\begin{bmatrix} a_1^{[1]} \\ a_2^{[1]} \end{bmatrix}"
    assert lines == [
        r"z_1^{[1]} = b_1^{[1]} + (w_1^{[1]})^T " + x + r", \quad a_1^{[1]} = \tanh(z_1^{[1]})",
        r"z_2^{[1]} = b_2^{[1]} + (w_2^{[1]})^T " + x + r", \quad a_2^{[1]} = \tanh(z_2^{[1]})",
        r"z_1^{[2]} = b_1^{[2]} + (w_1^{[2]})^T " + a + r", \quad a_1^{[2]} = \sigma(z_1^{[2]})",
        r"a^{[0]} = " + x,
        r"z^{[1]} = b^{[1]} + W^{[1]T} a^{[0]}, \quad a^{[1]} = \tanh(z^{[1]}), "
        r"\quad W^{[1]} \in \mathbb{R}^{2 \times 2}",
        r"z^{[2]} = b^{[2]} + W^{[2]T} a^{[1]}, \quad a^{[2]} = \sigma(z^{[2]}), "
        r"\quad W^{[2]} \in \mathbb{R}^{2 \times 1}",
        r"\hat{y} = a^{[2]}",
    ]


def test_the_slides_count_from_one_and_the_first_weights_give_the_second_layer():
    lines = tf.equations([3, 4, 2], form="matrix", gradients=True).lines
    assert lines[0] == "a^{(1)} = X"
    assert lines[1].startswith(r"z^{(2)} = a^{(1)} W^{(1)} + b^{(1)}, \quad a^{(2)} = \sigma(z^{(2)})")
    assert lines[-1].startswith(r"\frac{\partial J}{\partial W^{(1)}} = a^{(1)T} \delta^{(2)}")
    assert r"\frac{\partial J}{\partial a^{(2)}} = \delta^{(3)} W^{(2)T}" in lines
    square = tf.equations([3, 4, 2], notation="square", gradients=True).latex
    assert r"W^{[1]}} &= a^{[0]} \delta^{[1]T}" in square and r"a^{[1]}} &= W^{[2]} \delta^{[2]}" in square


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", lambda z: z * tf.sin(z)])
def test_the_equations_of_the_units_compute_the_network_and_its_gradients(activation):
    net = tf.Network([2, 3, 2, 1], activation, "sigmoid", seed=1, dtype=tf.float64)
    net.biases = [np.linspace(-1, 1, units) for units in net.sizes[1:]]
    values = {"x1": 0.3, "x2": -0.8, "Da1L4": 1}
    for layer, (W, b) in enumerate(zip(net.weights, net.biases, strict=True), 1):
        values |= {f"W{i + 1}{j + 1}L{layer}": w for (i, j), w in np.ndenumerate(W)}
        values |= {f"b{j + 1}L{layer}": one for j, one in enumerate(b)}
    lines = tf.equations(net, form="units", gradients=True).lines
    found = evaluated([line.replace("{i", "{2").replace("_i", "_2") for line in lines], **values)
    assert found["a1L4"] == pytest.approx(net.predict([0.3, -0.8]).item())
    dW, db = net.session.run(tf.gradients(net.outputs, net.parameters[:2]), {net.inputs: [[0.3, -0.8]]})
    assert [found[f"DW2{j}L1"] for j in "123"] == pytest.approx(dW[1])
    assert [found[f"Db{j}L1"] for j in "123"] == pytest.approx(db)


def test_a_single_neuron_with_its_numbers():
    x = tf.placeholder(tf.float32, [2, 1])
    a = 1 / (1 + tf.exp(-(tf.var([[-40.0], [5.0]]).T @ x + tf.var(5.0))))
    assert tf.equations(a).lines[0] == r"z = b + W_1 x_1 + W_2 x_2, \quad a = \sigma(z)"
    assert tf.equations(a).lines[1].startswith(r"z = W^T x + b, \quad a = \sigma(z)")
    assert tf.equations(a, weights="numbers").lines[0].startswith(r"z = 5 - 40 \, x_1 + 5 \, x_2")


def test_wide_layers_are_sums_and_softmax_is_written_out():
    latex = tf.equations(tf.Network([784, 300, 10], output="softmax"), gradients=True).latex
    assert r"z_j^{(2)} &= b_j^{(1)} + \sum_{i=1}^{784} W_{ij}^{(1)} x_i" in latex
    assert r"a_j^{(3)} = \frac{e^{z_j^{(3)}}}{\sum_k e^{z_k^{(3)}}}, \quad j = 1, \ldots, 10" in latex
    assert r"\odot [z^{(2)} > 0]" in latex


def test_scaling_and_dropout_are_not_left_out():
    x = tf.placeholder(tf.float32, [None, 2])
    lines = tf.equations(tf.dropout(tf.dense(x / 255, 3), 0.5) @ tf.var(tf.ones([3, 2])), form="matrix").lines
    assert lines[:2] == [r"\tilde{X} = \frac{X}{255}", r"a^{(1)} = \tilde{X}"]
    assert lines[3].startswith(r"\tilde{a}^{(2)} = m^{(2)} \odot a^{(2)}")
    assert lines[4].startswith(r"z^{(3)} = \tilde{a}^{(2)} W^{(2)}, ")


def random_formula(rng, leaves, depth):
    if not depth:
        return rng.choice(leaves)
    a, b = (random_formula(rng, leaves, rng.randrange(max(0, depth - 2), depth)) for _ in range(2))
    forms = [
        *(lambda: a + b, lambda: a - b, lambda: a * b, lambda: a / (b * b + 1), lambda: -a, lambda: -2 * a - -1.5),
        *(lambda: tf.square(a), lambda: tf.exp(tf.sin(a)), lambda: tf.sigmoid(a), lambda: a**3),
        *(lambda: tf.squared_difference(a, b), lambda: tf.expm1(tf.tanh(a)), lambda: tf.log1p(tf.square(a))),
    ]
    return rng.choice(forms)()


@pytest.mark.parametrize("seed", range(40))
def test_formulas_read_as_written_give_the_graphs_values_and_gradients(seed):
    p, q = (tf.placeholder(tf.float64, [], name) for name in "pq")
    y = tf.add(random_formula(random.Random(seed), [p, q], 4), p * q, name="y")
    value, *slopes = tf.Session().run([y, *tf.gradients(y, [p, q])], {p: 0.7, q: -0.4})
    assert evaluated(tf.equations(y).lines, p=0.7, q=-0.4)["y"] == pytest.approx(value)
    found = evaluated(tf.equations(y, gradients=True).lines, p=0.7, q=-0.4)
    assert [found["Dp"], found["Dq"]] == pytest.approx(slopes)


@tf.op(notation=r"#1 \oplus #2")
def mixed(a, b):
    return a + b


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda A, B: A - (B - A) + (A + B), "A - (B - A) + A + B"),
        (lambda A, B: (A @ B).T * (A * B), r"{(A \, B)}^T \odot A \odot B"),
        (lambda A, B: tf.matmul(A + B, A @ B, transpose_a=True) * B, r"({(A + B)}^T \, A \, B) \odot B"),
        (lambda A, B: tf.square(A.T), "{({A}^T)}^2"),
        (lambda A, B: -(A % B) * A, r"-(A \mathbin{\text{mod}} B) \odot A"),
        (lambda A, B: tf.reduce_sum(A - B, 0) * 2, r"\left(\sum_{\text{axis 0}} (A - B)\right) \cdot 2"),
        (lambda A, B: tf.cast((A > B) & (A < 1), tf.float32), r"[(A > B) \land (A < 1)]"),
        (lambda A, B: (A + B)[0, ::2], "(A + B)[0, {:}{:}2]"),
        (lambda A, B: mixed(A + B, mixed(A, B)), r"(A + B) \oplus (A \oplus B)"),
        (
            lambda A, B: tf.leaky_relu(A / B, alpha=0.5),
            r"\text{leaky}\_\text{relu}\left(\frac{A}{B}; \text{alpha = 0.5}\right)",
        ),
    ],
)
def test_parentheses(build, expected):
    A, B = (tf.placeholder(tf.float32, [2, 2], name) for name in "AB")
    assert tf.equations(build(A, B), form="graph").lines == ["v_{1} = " + expected]


def test_no_two_nodes_share_a_symbol_and_the_graph_does_not_grow():
    parts = [tf.placeholder(tf.float32, [], name) for name in ("x1", "x_1", None, "v1", "x1")]
    total = tf.add_n(parts)
    size = len(total.graph.nodes)
    symbols = re.split(" [=+] ", tf.equations(total, gradients=True).lines[0])
    assert len(set(symbols)) == 6 and len(total.graph.nodes) == size


def test_a_long_chain_is_cut_into_lines():
    x = tf.placeholder(tf.float32, [])
    for _ in range(2000):
        x = tf.sin(x)
    assert max(map(len, tf.equations(x).lines)) < 100


def test_errors():
    total = tf.reduce_sum(tf.dense(tf.placeholder(tf.float32, [None, 2]), 2), name="total")
    with pytest.raises(GraphError, match="'total'"):
        tf.equations(total, form="matrix")
    with pytest.raises(GraphError, match="no gradient"):
        tf.equations(total > 0, gradients=True)
    with pytest.raises(ArgumentError, match="'round', 'square'"):
        tf.equations(total, notation="curly")


def samples():
    """Equations with every op, every option and awkward names."""
    x = tf.placeholder(tf.float32, [None, 3], NAMES[0])
    found = every_op.portable(x, tf.placeholder(tf.int64, [None])) | every_op.linear_algebra(x) | every_op.random(x)
    for start in range(0, len(found), 15):
        yield tf.equations(list(found.values())[start : start + 15], gradients=True)
    for name in NAMES:
        x = tf.dense(x, 3, "relu", name) + tf.var(1e-9, name=name)
    yield tf.equations(tf.Adam().minimize(tf.reduce_sum(x)))
    yield tf.equations(tf.equal(tf.constant(NAMES), NAMES[0]))
    net = tf.Network([5, 12, 2, 3], ["selu", lambda z: tf.maximum(z, z / 9)], tf.log_softmax, "unit")
    net.fit(pd.DataFrame(np.eye(5), columns=NAMES), [0, 1, 2, 1, 0], 1, verbose=False)
    for model in (zoo.lenet, zoo.transformer, zoo.stacked_recurrence, zoo.upsampler, zoo.by_hand):
        yield tf.equations(model())
    yield tf.equations(zoo.small_rnn(), gradients=True)
    for notation, weights in (("round", "symbols"), ("square", "numbers"), ("ng", "numbers")):
        yield tf.equations(net, notation=notation, weights=weights, gradients=True)


def test_names_stay_text_and_commands_are_those_that_browsers_know():
    known = """alpha arccos arcsin arctan ast backslash begin beta cdot cos cosh delta det end frac ge hat in land lceil
        ldots le left leftarrow lfloor lnot log lor mathbb mathbin mathrm max min ne odot partial prod quad rceil
        Phi phi operatorname infty mu gamma star rfloor right
        sigma sim sin sinh sqrt sum tan tanh text tilde times vdots wedge"""
    for one in samples():
        latex = one._repr_latex_()[2:-2]
        assert set(re.findall(r"\\([a-zA-Z]+)", latex)) <= set(known.split())
        assert not re.search(r"(?<!\\)[$%#]|<[a-z/]|\n\n", latex)
        assert not re.search(r"\\text\{[^}]*[\\_^&~]", latex)


@pytest.mark.slow
def test_all_of_them_can_be_pictures():
    for one in samples():
        assert one.figure().svg.count("<text") >= len(one.lines)


@pytest.mark.browser
def test_pdflatex_compiles_them(tmp_path):
    for one in samples():
        one.save(tmp_path / "equations.tex")
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "equations.tex"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert result.returncode == 0, result.stdout[-1500:]


@pytest.mark.parametrize("notation", ["round", "square"])
def test_classes_that_are_whole_numbers_subscript_the_last_layer(notation):
    net, counted = tf.Network([2, 2, 3], output="softmax"), tf.Network([2, 2, 3], output="softmax")
    net.classes = np.array([0, 6, 7])
    ours, theirs = (tf.equations(one, notation=notation, form="units", gradients=True).lines for one in (net, counted))
    last, weights = ("^{(3)}", "^{(2)}") if notation == "round" else ("^{[2]}", "^{[2]}")
    assert ours[:2] == theirs[:2] and ours[3].startswith(f"z_6{last} = b_6{weights} + ")
    assert not any(f"_{unit}{last}" in line for line in ours for unit in "123")
    assert (r"W_{16}" if notation == "round" else "w_6") in ours[3]
    digits = tf.Network([2, 10], output="softmax")
    digits.classes = np.arange(10)
    assert r"j = 0, \ldots, 9" in tf.equations(digits, notation=notation).latex
