"""How a figure shows its weights and gradients: what there is room for, and what is too much."""

from tfmini.draw.neuronview import tables
from tfmini.draw.neuronview.diagram import Diagram
from tfmini.errors import ArgumentError

_MOST_EDGES = 20_000
_MOST_LABELS = 72  # in one gap, when asked for
_COMFORTABLE_LABELS = 16  # in one gap, unasked
_MOST_TAGS, _MOST_TAGGED_GAPS = 6, 2  # past these, gradients go in tables
_MOST_CELLS = 400  # in one table, when asked for


def _gaps(diagram: Diagram, with_biases: bool = False) -> list[int]:
    """How many weights each dense layer has among the units that are drawn."""
    counts = [sum(row is not None and row >= 0 for row in column.rows) for column in diagram.columns]
    layers = [(counts[at], diagram.columns[at]) for at in diagram.dense]
    return [size * (sum(counts[at] for at in one.sources) + (with_biases and one.biased)) for size, one in layers]


def _folding(diagram: Diagram) -> str:
    """What a worksheet would lack, although nobody asked to leave it out."""
    folded = [column.size for column in diagram.columns if column.folded and (diagram.costs or not column.is_end)]
    return f"a layer of {folded[0]} units is folded. Raise max_units, or take a smaller network" if folded else ""


def _has_weights_on_arcs(diagram: Diagram) -> bool:
    return any(target in diagram.dense for _, target in diagram.skips)


def choose_weights(diagram: Diagram, weights: str, has_values: bool) -> str:
    """Settle how weights are shown. Returns why no worksheet can be made, if none can."""
    gaps, obstacle = _gaps(diagram), _folding(diagram)
    if weights == "auto" and has_values:
        weights = "table" if _has_weights_on_arcs(diagram) else "numbers"
        if max(gaps) > _COMFORTABLE_LABELS or sum(gaps) > 3 * _COMFORTABLE_LABELS or (obstacle and weights == "table"):
            weights = "lines"
            obstacle = obstacle or 'its weights are drawn as lines. Give weights="numbers", or take a smaller network'
    diagram.weights = None if weights in ("auto", "none") else weights
    return obstacle


def choose_for_gradients(diagram: Diagram, weights: str, bias: bool | None, may_add_decimals: bool) -> str:
    """Gradients go on their edges if each has room to itself there, or else in tables, or else in heat maps."""
    gaps, obstacle = _gaps(diagram, with_biases=True), _folding(diagram)
    most_gaps = 4 if max(gaps) <= 2 else _MOST_TAGGED_GAPS
    is_small = max(gaps) <= _MOST_TAGS and len(gaps) <= most_gaps and diagram.is_chain and not obstacle
    on_edges = is_small and weights not in ("table", "lines") and bias is not False
    diagram.gradients = "edges" if on_edges else "table"
    diagram.weights = {"auto": "numbers" if on_edges else "table", "none": None}.get(weights, weights)
    if may_add_decimals:
        diagram.decimals = 4 if on_edges else 3
    if on_edges or weights == "table" or tables.fit_on_a_slide(diagram):
        return obstacle
    diagram.weights = None if weights == "auto" else diagram.weights
    diagram.gradients = "table" if tables.fit_on_a_slide(diagram) else "maps"
    return obstacle or 'its tables do not fit a slide. Give weights="table", or take a smaller network'


def usual_values(diagram: Diagram) -> list[str]:
    """What is shown for an observation, unless the user chooses."""
    values = ["inputs", "activations"]
    if not diagram.gradients and diagram.weights == "lines":
        values.append("fill")
    elif not diagram.gradients and diagram.weights == "numbers" and diagram.is_one_neuron:
        values.append("sums")
    return values


def refuse_too_many(diagram: Diagram) -> None:
    gaps, weights, columns = _gaps(diagram), diagram.weights, diagram.columns
    cells = max(columns[at].size * sum(columns[one].size for one in columns[at].sources) for at in diagram.dense)
    if weights == "table" and cells > _MOST_CELLS:
        raise ArgumentError(f"a table of {cells:,} weights is too large, and {_MOST_CELLS} is the most")
    if sum(gaps) > _MOST_EDGES:
        raise ArgumentError(
            f"this figure would have {sum(gaps):,} edges, and {_MOST_EDGES:,} is the most: lower max_units"
        )
    if weights in ("numbers", "symbols") and max(gaps) > _MOST_LABELS:
        raise ArgumentError(
            f"{max(gaps)} weights between two layers are too many to label, and {_MOST_LABELS} is the most: "
            'lower max_units, or draw with weights="lines"'
        )
