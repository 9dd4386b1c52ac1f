"""One point's way through the network, forward and back. The numbers are those of `draw.neurons`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfmini.draw.playground.diagram import diagram_of, strengths
from tfmini.draw.playground.picture import Picture
from tfmini.draw.text import number

_MOST_LISTED = 10


def row_and_target(picture: Picture, point: Mapping[str, Any]) -> tuple[Any, Any]:
    """For {"index": among the points that are drawn}; or for {"place": [x, y] in the plot}, which has no target."""
    if "place" in point:
        return picture.maps.rows_at(np.array([point["place"]], float))[0], None
    data, row = picture.run.data, picture.maps.rows[point["index"]]
    return data.X[row], data.y[row].tolist()


def numbers_of(picture: Picture, point: Mapping[str, Any]) -> dict[str, Any]:
    """z and a at each unit; with a target also δ, and each edge's gradient; and some `facts` in words."""
    live, (row, target) = picture.diagram, row_and_target(picture, point)
    diagram = diagram_of(live.drawn(inputs=row, target=target, gradients=target is not None, weights="lines"))
    columns = diagram.columns
    columns[0].values = columns[0].passed_on  # after any scaling, as the weights get them

    def of_units(field: str) -> dict[str, list[Any]]:
        arrays = [getattr(column, field) for column in columns]
        return _written([None if arrays[at] is None else arrays[at][place] for at, place in live.units])

    facts = {
        "Input": _listed(live.features, row) + ", before scaling" * (live.network.scaler is not None),
        "Output": _listed(live.outputs, columns[-1].passed_on) + ", unscaled" * bool(live.network.target_scaler),
    }
    numbers = {"facts": facts, "z": of_units("net_inputs"), "a": of_units("values")}
    if target is None:
        return numbers
    facts["Target"] = ", ".join(map(number, target)) if isinstance(target, list) else str(target)
    facts["Loss"] = f"J = {number(diagram.cost)}"
    gradients = [columns[to.column].gradients[diagram.row(at, to.column), to.place] for at, to in live.edges]
    return numbers | {"deltas": of_units("deltas"), "gradients": _written(gradients)}


def _listed(names: Sequence[str], values: Any) -> str:
    pairs = [f"{name} = {number(value)}" for name, value in zip(names, values, strict=True)]
    return ", ".join(pairs[:_MOST_LISTED]) + ", …" * (len(pairs) > _MOST_LISTED)


def _written(values: Sequence[float | None]) -> dict[str, list[Any]]:
    """Numbers as text, also short enough for a circle, and each with the strength of its colour among the others."""
    known = np.nan_to_num(np.array(values, float)).clip(-1e100, 1e100)
    usual = np.sqrt(np.mean(np.square(known))) or 1
    return {
        "texts": ["" if value is None else number(value) for value in values],
        "short": ["" if value is None else _short(value) for value in values],
        "strengths": strengths(1.5 * known / usual).round(3).tolist(),
    }


def _short(value: float) -> str:
    if 0 < abs(value) < 0.001:
        return f"{value:.0e}".replace("e-0", "e-").replace("-", "−")
    return number(value, 1 if abs(value) < 0.01 else 2)
