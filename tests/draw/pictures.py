"""Networks to draw, and a reader for the SVG that comes out."""

import xml.etree.ElementTree as ElementTree

import numpy as np

import tfmini as tf

AWKWARD_NAMES = [
    "<b>bold</b> & <!-- more",
    "$x_1$ costs 5% #1 ~^",
    r"\LaTeX{} \N back\\slash" + "\\",
    "\"quoted\" 'a:b' &lt; -- ]]>",
    "größe σ 名前",
]


def elements(figure, tag):
    return list(ElementTree.fromstring(figure.svg).iter("{http://www.w3.org/2000/svg}" + tag))


def words(figure):
    return ["".join(text.itertext()) for text in elements(figure, "text")]


def numbers(element, *names):
    return tuple(float(element.get(name)) for name in names)


def centres(figure):
    return sorted(numbers(circle, "cx", "cy") for circle in elements(figure, "circle"))


def worked_neuron():
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [None, 2], name="Inputs")
        return tf.sigmoid(x @ tf.var([[-40.0], [5.0]], name="W") + tf.var(5.0, name="b"))


def random_figure(seed):
    """A random network, drawn with random options and marks."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def some(*choices):
        return [choice for choice in choices if random.random() < 0.5]

    def names(count):
        return pick(None, [pick("a", "petal width (cm)", "W" * 40, "long name " * 9, *AWKWARD_NAMES)] * count)

    sizes = [pick(1, 1, 2, 2, 3, 4, 5, 8, 12, 300) for _ in range(pick(2, 2, 3, 4, 5))]
    network = tf.Network(sizes, pick("sigmoid", "tanh", "leaky_relu"), scale=None, seed=seed)
    inputs = pick(None, random.normal(size=sizes[0]) * pick(1, 1e-4, 1e5))
    figure = tf.draw.neurons(
        network,
        inputs=inputs,
        bias=pick(None, True, False),
        weights=pick("auto", "auto", "symbols", "numbers", "lines"),
        values=None if inputs is None else ["activations", *some("inputs", "sums", "functions", "fill")],
        annotate=some("layers", "activations", "weights", "net_inputs", "functions", "sizes", "shapes"),
        notation=pick("round", "square"),
        features=names(sizes[0]),
        classes=names(sizes[-1]),
    )
    edge = ("x1", f"layer {figure.view.diagram.number(1)} unit 1")
    for target in some("input", "output", "weights 1", "x1", edge, ["x1", "y1"])[:3]:
        caption = pick(
            "here", r"the net input $z_j^{[l]} = \frac{1}{2}$ of every unit in this layer, before it is squashed"
        )
        figure = pick(figure.mark, figure.callout)(target, caption, pick(None, None, "above", "below", "left", "right"))
    figure = figure.caption("A caption\nof two lines", pick("above", "below", "left", "right"))
    if inputs is None or figure.remarks.obstacle:
        return figure
    return pick(figure, figure.worksheet(), figure.answer_key())
