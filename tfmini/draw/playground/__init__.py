"""`tf.playground`: a network that learns before your eyes, in a notebook or on a page of its own.

One program serves both hosts. In reading order:

settings   what can be chosen, its limits, and its form in a URL
data       the rows to learn from
own        the settings that suit the user's own data and network
script     the Python that repeats a run
run        the network and its training
maps       what each unit does over the plane
diagram, charts, picture    the neurons, the plots, and all of them as one figure
point      one point's numbers, forward and back
pace       what fits into a frame
controls   what the view offers for each setting
program    answers the view's messages
web/       the view: controls and painting, in JavaScript
widget, site/    the two hosts, which carry the messages
"""

from typing import TYPE_CHECKING, Any

from tfmini.extras import require

if TYPE_CHECKING:
    from tfmini.draw.playground.widget import PlaygroundWidget


def playground(X: Any = None, y: Any = None, network: Any = None, **settings: Any) -> "PlaygroundWidget":
    """Train a network live in a notebook, with its weights, what each unit has learnt, and its losses.

    >>> tf.playground()
    >>> tf.playground(X, y, hidden=[6, 4], activation="relu")
    >>> tf.playground(X, y, net)

    X, y:             your own rows, with labels or numbers, in any form that `fit` takes.
    network:          a Network of dense layers, which is then trained in place. It may also come first.
    data:             without X and y: "spirals", "moons", "circles", "xor", "blobs", "curve" or "surface".
    n:                how many points of that data to make.
    noise:            how far they stray.
    hidden:           the units of each hidden layer, as in [8, 8].
    activation:       that of the hidden layers, by name.
    scale:            None, "standard", "unit" or "symmetric".
    seed:             fixes the initial weights, the shuffling and the dropout.
    optimizer:        "sgd", "momentum", "adagrad", "rmsprop" or "adam".
    learning_rate:    that of the optimiser.
    batch_size:       the rows of one step; None for all of them.
    l2:               λ in the penalty λ Σw².
    dropout:          the fraction of hidden units left out of each step.
    validation_split: the fraction of the rows to hold out.
    columns:          the two columns of X to plot, by name or number; by default those that tell most about y.
    output_shown:     which column of y to plot, if it has several of numbers.
    theme:            "auto", "lecture", "dark" or "high_contrast".

    The result has the live `.network`, the `.code` that repeats the run, its `.figure`, and `.save` for a web site.
    """
    require("anywidget", "playground", "tf.playground")
    from tfmini.draw.playground.program import Playground
    from tfmini.draw.playground.widget import PlaygroundWidget
    from tfmini.network import Network

    if isinstance(X, Network):
        X, y, network = y, network, X
    return PlaygroundWidget(Playground(X, y, network, **settings))
