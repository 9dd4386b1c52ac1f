"""The chain rule written out: for a whole layer in symbols, and for each unit and weight with its numbers."""

import math
import re
from itertools import pairwise

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview import symbols
from tfmini.draw.neuronview.backward import SLOPES, loss_of, parameters_of, probability_function, starts_at_z
from tfmini.draw.neuronview.diagram import BIAS, Column, Diagram, Edge, Unit
from tfmini.draw.neuronview.symbols import DELTA
from tfmini.draw.text import number
from tfmini.draw.values.costs import Cost

_MOST_TERMS = 4
_MOST_LAYERS = 4  # that a chain of factors passes through


def cost_formula(diagram: Diagram) -> str:
    if not all(map(loss_of, diagram.costs.values())):
        return "$J$: your own loss"
    return f"$J = {_joined([_cost_term(diagram, at, cost) for at, cost in diagram.costs.items()])}$"


def _cost_term(diagram: Diagram, at: int, cost: Cost) -> str:
    loss, column = loss_of(cost), diagram.columns[at]
    assert loss is not None
    tex, index, numbers = loss.value.tex, "_j", column.numbers
    if column.size == 1:
        tex, index = tex.replace(r"\sum ", "").replace(r"\frac{1}{#k}", ""), symbols.of_target(diagram, Unit(at, 0))[1:]
    elif len(diagram.costs) > 1:
        tex = tex.replace(r"\sum", rf"\sum_{{j={numbers[0]}}}^{{{numbers[-1]}}}")
    else:
        index = ""
    return _weighted(cost, _filled(tex, a=_probability(diagram, at, rf"\hat y{index}"), y=f"y{index}", k=column.size))


def cost_with_numbers(diagram: Diagram) -> str:
    """One term for each output, if they are few."""
    assert diagram.cost is not None
    total, terms = _text(symbols.gradient(diagram.cost, diagram.decimals)), []
    for at, cost in diagram.costs.items():
        if (loss := loss_of(cost)) is None:
            return f"$J = {total}$"
        factor, _, tex = loss.value.tex.partition(r"\sum ")
        for place, y in enumerate(np.ravel(np.asarray(cost.wanted))):
            own = tex
            if probability_function(cost) and y in (0, 1):  # the other terms are 0
                own = r"\ln #a" if y else r"\ln(1 - #a)" * (probability_function(cost) == "sigmoid")
            terms += [_weighted(cost, _at_output(diagram, Unit(at, place), factor + own))] * bool(own)
    return f"$J = {_joined(terms)} \\approx {total}$" if len(terms) <= _MOST_TERMS else f"$J = {total}$"


def learnt_letters(column: Column) -> str:
    """A batch normalisation's (γ, β); nothing for another layer."""
    letters = ", ".join(rf"\{name}" for name in column.learnt)
    return f"({letters})" if len(column.learnt) > 1 else letters


def learnt_gradients_formula(column: Column) -> str:
    factors = {"gamma": r" \odot \hat x", "beta": ""}
    letters = {name: rf"\{name}" for name in column.learnt}
    return "$" + r", \quad ".join(f"{_by('J', letters[name])} = {DELTA}{factors[name]}" for name in letters) + "$"


def update_formula(diagram: Diagram, letters: str = "") -> str:
    W, rate = letters or symbols.weight_letter(diagram), diagram.learning_rate
    step = r"\eta" if rate is None else _text(number(rate, 6))
    return rf"${W} \to {W} - {step} \cdot \partial J / \partial {W}$"


def forward_formula(diagram: Diagram, at: int) -> str:
    column, z = diagram.columns[at], symbols.of_layer(diagram, "z", at)
    parts = [symbols.of_layer(diagram, "a", source) for source in column.sources]
    a, W = parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]", symbols.of_weights(diagram, at)
    if column.kind == "dense":
        total = {"round": f"{a} {W}", "square": f"{{{W}}}^T {a}", "ng": f"{W} {a}"}[diagram.notation]
        total += f" + b{symbols.raised(diagram, diagram.index(at))}" * column.biased
    else:
        total = {"sum": " + ".join(parts), "batch norm": rf"\text{{batch norm}}({a})", "copy": a}[column.kind]
    activated = z if column.activation == "linear" else f"{symbols.function_tex(column.activation)}({z})"
    return rf"${z} = {total}, \quad {symbols.of_layer(diagram, 'a', at)} = {activated}$"


def delta_formula(diagram: Diagram, at: int) -> str:
    column, delta, z = diagram.columns[at], *(symbols.of_layer(diagram, letter, at) for letter in (DELTA, "z"))
    start, cost = f"{delta} = {_by('J', z)}", diagram.costs.get(at)
    if cost and starts_at_z(column, cost) and not diagram.users(at):
        return "$" + start + " = " + _weighted(cost, r"\hat y - y" if cost.weight == 1 else r"(\hat y - y)") + "$"
    a = r"\hat y" if cost else symbols.of_layer(diagram, "a", at)
    start += rf" = {_by('J', a)} \cdot {_by(a, z)}"
    terms = [_passed_back(diagram, at, user) for user in diagram.users(at)]
    if cost:
        if (loss := loss_of(cost)) is None or starts_at_z(column, cost):
            return f"${start}$"
        terms.append(_weighted(cost, _filled(loss.slope.tex, a=_probability(diagram, at, a), y="y", k=column.size)))
    factors = [terms[0] if len(terms) == 1 else f"({_joined(terms)})"]
    factors += [rf"\text{{{' and '.join(column.afterwards)}}}"] * bool(column.afterwards)
    if "softmax" in column.activation:
        return "$" + start + " = " + r" \odot ".join(factors) + rf" \cdot {_by(a, z)}$"
    factors += [f"{symbols.function_tex(column.activation)}'({z})"] * (column.activation != "linear")
    return "$" + start + " = " + r" \odot ".join(factors) + "$"


def _passed_back(diagram: Diagram, at: int, user: int) -> str:
    column, delta, W = diagram.columns[user], symbols.of_layer(diagram, DELTA, user), symbols.of_weights(diagram, user)
    if column.kind != "dense":
        return rf"{delta} \odot \gamma / \sqrt{{\sigma^2 + \epsilon}}" if column.kind == "batch norm" else delta
    if len(column.sources) > 1:  # only the rows for this source
        W = f"{{{W}}}_{{{symbols.of_layer(diagram, 'a', at)}}}"
    return {"round": f"({delta} {{{W}}}^T)", "square": f"({W} {delta})", "ng": f"({{{W}}}^T {delta})"}[diagram.notation]


def delta_with_numbers(diagram: Diagram, unit: Unit) -> str:
    column, decimals, cost = diagram.columns[unit.column], diagram.decimals, diagram.costs.get(unit.column)
    assert column.deltas is not None and column.values is not None
    name, result = symbols.of_unit(diagram, DELTA, unit), _text(symbols.gradient(column.deltas[unit.place], decimals))
    terms = []
    for target in (target for user in diagram.users(unit.column) for target in _fed_by(diagram, unit, user)):
        delta = _factor(symbols.gradient(np.asarray(diagram.columns[target.column].deltas)[target.place], decimals))
        is_plain = diagram.columns[target.column].kind in ("sum", "copy")
        terms.append(
            delta + rf" \cdot {_factor(symbols.given(diagram.weight(unit, target), decimals))}" * (not is_plain)
        )
    is_direct, loss = cost is not None and starts_at_z(column, cost), cost and loss_of(cost)
    if (cost and not loss) or (terms if is_direct else column.slopes is None):
        return f"${name} = {result}$"
    terms = terms if len(terms) <= _MOST_TERMS else [*terms[: _MOST_TERMS - 2], r"\ldots", terms[-1]]
    if cost and loss:
        terms.append(_weighted(cost, _at_output(diagram, unit, loss.slope.tex)))
    factors = [terms[0] if len(terms) == 1 else f"({_joined(terms)})"]
    if column.factor is not None:
        factors.append(_factor(symbols.given(column.factor[unit.place], decimals)))
    if column.activation in SLOPES and not is_direct:
        a = _factor(symbols.computed(float(column.values[unit.place]), decimals))
        factors.append(_filled(SLOPES[column.activation].tex, a=a))
    elif column.slopes is not None and not is_direct:
        factors.append(_factor(number(column.slopes[unit.place], decimals + 2)))
    return f"${name} = " + r" \cdot ".join(filter(None, factors)) + rf" \approx {result}$"


def _fed_by(diagram: Diagram, unit: Unit, user: int) -> list[Unit]:
    column = diagram.columns[user]
    places = range(column.size) if column.kind == "dense" else [diagram.row(unit, user) % column.size]
    return [Unit(user, place) for place in places if not column.is_dropped(place)]


def by_weights(diagram: Diagram, at: int) -> str:
    return _by("J", symbols.of_weights(diagram, at))


def gradient_formula(diagram: Diagram, at: int) -> str:
    """Factor by factor from J back to the layer's weights, and then again with δ."""
    column, W = diagram.columns[at], symbols.of_weights(diagram, at)
    path = ["J"]
    if diagram.is_chain and diagram.last - at < _MOST_LAYERS:
        path += [
            symbols.of_layer(diagram, letter, later) for later in range(diagram.last, at - 1, -1) for letter in "az"
        ]
        path[1] = r"\hat y"
    else:
        path.append(symbols.of_layer(diagram, "z", at))
    factors = r" \cdot ".join(_by(upper, lower) for upper, lower in pairwise([*path, W]))
    parts, delta = [symbols.of_layer(diagram, "a", one) for one in column.sources], symbols.of_layer(diagram, DELTA, at)
    a = parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"
    short = {"round": f"{{{a}}}^T {delta}", "square": f"{a} {{{delta}}}^T", "ng": f"{delta} {{{a}}}^T"}
    return f"${by_weights(diagram, at)} = {factors} = {short[diagram.notation]}$"


def gradient_of(diagram: Diagram, edge: Edge, factors: str = "") -> str:
    gradient = symbols.gradient(_entry(diagram, edge, diagram.columns[edge[1].column].gradients), diagram.decimals)
    return rf"$\partial J / \partial {symbols.of_edge(diagram, *edge)} = {factors}{_text(gradient)}$"


def gradient_with_numbers(diagram: Diagram, edge: Edge) -> str:
    """The value at the edge's start times δ at its end; but the gradient of a shared weight is a sum of those."""
    source, target = edge
    column, before = diagram.columns[target.column], diagram.columns[source.column]
    a = 1.0 if source.place == BIAS else float(np.asarray(before.passed_on)[source.place])
    left = (symbols.computed if before.sources else symbols.given)(a, diagram.decimals)
    delta = float(np.asarray(column.deltas)[target.place])
    product = (symbols.read(left) if column.is_worked else a) * delta
    if not math.isclose(product, _entry(diagram, edge, column.gradients), rel_tol=0.06):
        return gradient_of(diagram, edge)
    right = _factor(symbols.gradient(delta, diagram.decimals))
    return gradient_of(diagram, edge, rf"{_text(left)} \cdot {right} \approx ")


def change_of(diagram: Diagram, edge: Edge) -> str:
    column = diagram.columns[edge[1].column]
    old, new = _entry(diagram, edge, parameters_of(column)), _entry(diagram, edge, column.updated)
    change = f"{symbols.given(old, diagram.decimals)} → {symbols.computed(new, diagram.decimals)}"
    return f"${symbols.of_edge(diagram, *edge)}$: {change}"


def update_with_numbers(diagram: Diagram, edge: Edge) -> str:
    column, decimals = diagram.columns[edge[1].column], diagram.decimals
    assert diagram.learning_rate is not None
    old, rate = _text(symbols.given(diagram.weight(*edge), decimals)), _text(number(diagram.learning_rate, 6))
    gradient = _factor(symbols.gradient(_entry(diagram, edge, column.gradients), decimals))
    new = _text(symbols.computed(_entry(diagram, edge, column.updated), decimals))
    return rf"${symbols.of_edge(diagram, *edge)} \to {old} - {rate} \cdot {gradient} \approx {new}$"


def _entry(diagram: Diagram, edge: Edge, table: Array | None) -> float:
    source, target = edge
    return float(np.asarray(table)[diagram.row(source, target.column), target.place])


def _at_output(diagram: Diagram, unit: Unit, tex: str) -> str:
    """A term of a loss, with the numbers of one output."""
    column, cost = diagram.columns[unit.column], diagram.costs[unit.column]
    a = _factor(symbols.computed(float(np.asarray(column.passed_on)[unit.place]), diagram.decimals))
    if probability_function(cost) == "softmax" and not starts_at_z(column, cost):
        a = rf"\text{{softmax}}(\hat y)_{{{symbols.subscript(diagram, unit)}}}"
    else:
        a = _probability(diagram, unit.column, a)
    y = _factor(symbols.given(float(np.ravel(np.asarray(cost.wanted))[unit.place]), diagram.decimals))
    return _filled(tex, a=a, y=y, k=column.size)


def _probability(diagram: Diagram, at: int, output: str) -> str:
    """What a cross-entropy makes of an output that is a logit."""
    function = probability_function(diagram.costs[at])
    is_logit = function and not starts_at_z(diagram.columns[at], diagram.costs[at])
    return f"{symbols.function_tex(function)}({output})" if function and is_logit else output


def _weighted(cost: Cost, tex: str) -> str:
    if cost.weight == 1:
        return tex
    return rf"{'-' * tex.startswith('-')}{_text(number(cost.weight, 6))} \cdot {tex.removeprefix('-')}"


def _filled(tex: str, **parts: object) -> str:
    return re.sub(r"#(\w)", lambda slot: str(parts[slot[1]]), tex)


def _joined(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")


def _by(upper: str, lower: str) -> str:
    return rf"\frac{{\partial {upper}}}{{\partial {lower}}}"


def _text(digits: str) -> str:
    return rf"\text{{{digits}}}"


def _factor(digits: str) -> str:
    return f"({_text(digits)})" if digits.startswith("−") else _text(digits)
