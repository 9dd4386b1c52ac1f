"""What happens at each step of a run, forward and back."""

from collections.abc import Container, Hashable, Iterable, Iterator
from typing import NamedTuple

from tfmini.draw.opview.backprop import Backprop
from tfmini.draw.opview.diagram import Diagram, Link, Vertex, is_plain_number
from tfmini.draw.opview.glyphs import mention, summary_of
from tfmini.draw.opview.numbers import Numbers
from tfmini.draw.opview.wording import array_text, equation, factor, inline, listed, worked
from tfmini.graph import Node
from tfmini.ops import loops


class Moment(NamedTuple):
    """`roles` has the colour of all that the run has reached: links, ("back", link) and ("under", vertex)."""

    caption: str
    roles: dict[Hashable, str]
    working: Vertex | None = None
    sum: str = ""
    is_going_back: bool = False  # then the nodes that no gradient has reached are grey


def forward_moments(diagram: Diagram, numbers: Numbers, fed: Container[Node]) -> Iterator[Moment]:
    values = numbers.values
    roles: dict[Hashable, str] = {}
    yield Moment("Nothing has run yet. Each node will run once, after all that it needs.", {})
    for vertex in diagram.members:
        if vertex in diagram.unused:
            continue
        arriving, leaving = (_used(links, diagram) for links in (diagram.into[vertex], diagram.out_of[vertex]))
        if isinstance(vertex, Node) and is_plain_number(vertex):
            roles |= dict.fromkeys(leaving, "mark")
            continue
        if vertex in diagram.loss_scopes and (result := diagram.members[vertex][-1]) in values:
            yield Moment(f"{_name(vertex)} gives {inline(values[result])}.", dict(roles), vertex)
        elif not isinstance(vertex, Node):
            yield Moment(f"{_name(vertex)} runs ({', '.join(summary_of(vertex, diagram))}).", dict(roles), vertex)
        elif vertex.op is loops.loop:
            yield Moment(f"{_name(vertex)} runs its step once for each item.", dict(roles), vertex)
        elif loops.is_output(vertex) and vertex in values:
            yield Moment(f"{_name(vertex)} takes {inline(values[vertex])} from the loop.", dict(roles), vertex)
        elif vertex not in values:
            yield Moment(f"{_name(vertex)} runs.", dict(roles), vertex)
        elif vertex in fed or not vertex.inputs or not all(source in values for source in vertex.inputs):
            verb = "is fed" if vertex in fed else "draws" if vertex.op.random else "holds"
            roles |= dict.fromkeys(leaving, "mark")
            yield Moment(f"{_name(vertex)} {verb} {inline(values[vertex])}.", dict(roles), vertex)
        else:
            arrays, names = [values[source] for source in vertex.inputs], list(map(_name, vertex.inputs))
            caption = f"{_name(vertex)} takes {listed(map(inline, arrays))}, and gives {inline(values[vertex])}."
            yield Moment(caption, dict(roles), vertex, worked(vertex, arrays, names, values[vertex]))
        roles |= dict.fromkeys(leaving, "mark")
        roles |= dict.fromkeys(arriving, "passed")
    results = [f"{_name(node)} = {inline(values[node])}" for node in diagram.outputs[:4] if node in values]
    roles = {link: "mark" if isinstance(link, Link) and link.end is None else "passed" for link in roles}
    outcome = f"The run gives {listed(results)}." if results else "The run is done."
    yield Moment(" ".join([outcome, *numbers.remarks.footnotes]), roles)


def backward_moments(diagram: Diagram, backprop: Backprop, last: Moment) -> Iterator[Moment]:
    roles = dict.fromkeys(last.roles, "passed")

    def flowing(links: Iterable[Link], role: str) -> dict[Hashable, str]:
        return {("back", link): role for link in links if link in backprop.vjps}

    is_sum = sum(backprop.vjps[link].size for link in diagram.into[None] if link in backprop.vjps) > 1
    start = "the outputs' sum by each of them" if is_sum else "an output by itself"
    yield Moment(
        f"Now backwards. The gradient of {start} is 1.", roles | flowing(diagram.into[None], "mark"), is_going_back=True
    )
    roles |= flowing(diagram.into[None], "gradient")
    for vertex in reversed(diagram.members):
        onward = [link for link in diagram.into[vertex] if link in backprop.vjps]
        arriving = [backprop.vjps[link] for link in diagram.out_of[vertex] if link in backprop.vjps]
        if not onward and len(arriving) < 2:
            continue
        sentences, products = [], []
        if isinstance(vertex, Node) and vertex in backprop.totals:
            total = backprop.totals[vertex]
            if len(arriving) > 1:
                sentences.append(f"{len(arriving)} gradients meet at {_name(vertex)}, and add up to {inline(total)}.")
            products = [
                equation(f"{array_text(total)} × {factor(backprop.local[link])}", backprop.vjps[link])
                for link in onward
                if link in backprop.local and total.size == backprop.vjps[link].size == 1
            ]
        if onward:
            passed = listed(f"{inline(backprop.vjps[link])} to {_name(link.start)}" for link in onward)
            sentences.append(f"{_name(vertex)} multiplies its gradient by the local derivative, and passes {passed}.")
        now = flowing(onward, "mark") | {("under", vertex): "note" if onward else "mark"}
        yield Moment(" ".join(sentences), roles | now, vertex, "\n".join(products), is_going_back=True)
        roles |= flowing(onward, "gradient") | {("under", vertex): "note"}
    sources = [
        node
        for node in diagram.nodes
        if node in backprop.totals and backprop.totals.keys().isdisjoint(node.inputs) and not loops.is_output(node)
    ]
    found = [f"{inline(backprop.totals[node])} for {_name(node)}" for node in sources[:6]]
    found += ["more"] * (len(sources) > len(found))
    yield Moment(f"The gradient is {listed(found)}." if found else "The gradients are done.", roles)


def _used(links: list[Link], diagram: Diagram) -> list[Link]:
    return [link for link in links if link.user not in diagram.unused and link.node not in diagram.unused]


def _name(vertex: Vertex) -> str:
    return mention(vertex, 30)
