"""What happens at each step of a run, forward and back."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from tfmini.draw.opview.backprop import Backprop
from tfmini.draw.opview.diagram import Diagram, Link, Vertex, is_plain_number
from tfmini.draw.opview.glyphs import mention, summary_of
from tfmini.draw.opview.numbers import Numbers
from tfmini.draw.opview.scenario import Scenario
from tfmini.draw.opview.wording import array_text, equation, factor, inline, worked
from tfmini.draw.text import listed, shortened
from tfmini.graph import Node
from tfmini.ops import loops

_LONGEST = 30


class Moment(NamedTuple):
    """`roles` has the colour of all that the run has reached: links, ("back", link) and ("under", vertex)."""

    caption: str
    roles: dict[Hashable, str]
    working: Vertex | None = None
    sum: str = ""
    is_going_back: bool = False  # then the nodes that no gradient has reached are grey
    subject: Vertex | None = None  # where to look while no node is working


def forward_moments(diagram: Diagram, numbers: Numbers, scenario: Scenario) -> Iterator[Moment]:
    values, fed, names = numbers.values, scenario.feeds, _names(diagram)
    subjects = names | {
        one: f"Scaling back to your units: {names[one]}" for one in scenario.scaling_back if one in names
    }
    running = [vertex for vertex in diagram.members if vertex not in diagram.unused]
    roles: dict[Hashable, str] = {}
    yield Moment("Nothing has run yet. Each node will run once, after all that it needs.", {}, subject=running[0])
    for vertex in running:
        arriving, leaving = (_used(links, diagram) for links in (diagram.into[vertex], diagram.out_of[vertex]))
        if isinstance(vertex, Node) and is_plain_number(vertex):
            roles |= dict.fromkeys(leaving, "mark")
            continue
        if vertex in diagram.loss_scopes and (result := diagram.members[vertex][-1]) in values:
            yield Moment(f"{names[vertex]} gives {inline(values[result])}.", dict(roles), vertex)
        elif not isinstance(vertex, Node):
            yield Moment(f"{names[vertex]} runs ({', '.join(summary_of(vertex, diagram))}).", dict(roles), vertex)
        elif vertex.op is loops.loop:
            yield Moment(f"{names[vertex]} runs its step once for each item.", dict(roles), vertex)
        elif loops.is_output(vertex) and vertex in values:
            yield Moment(f"{names[vertex]} takes {inline(values[vertex])} from the loop.", dict(roles), vertex)
        elif vertex not in values:
            yield Moment(f"{names[vertex]} runs.", dict(roles), vertex)
        elif vertex in fed or not vertex.inputs or not all(source in values for source in vertex.inputs):
            verb = "is fed" if vertex in fed else "draws" if vertex.op.random else "holds"
            roles |= dict.fromkeys(leaving, "mark")
            origin = (
                f", which scaling made of your {inline(raw)}"
                if (raw := scenario.unscaled.get(vertex)) is not None
                else ""
            )
            yield Moment(f"{subjects[vertex]} {verb} {inline(values[vertex])}{origin}.", dict(roles), vertex)
        else:
            arrays, short = [values[one] for one in vertex.inputs], [mention(one, _LONGEST) for one in vertex.inputs]
            caption = f"{subjects[vertex]} takes {listed(map(inline, arrays))}, and gives {inline(values[vertex])}."
            yield Moment(caption, dict(roles), vertex, worked(vertex, arrays, short, values[vertex]))
        roles |= dict.fromkeys(leaving, "mark")
        roles |= dict.fromkeys(arriving, "passed")
    results = [f"{names[node]} = {inline(values[node])}" for node in diagram.outputs[:4] if node in values]
    roles = {link: "mark" if isinstance(link, Link) and link.end is None else "passed" for link in roles}
    outcome = f"The run gives {listed(results)}." if results else "The run is done."
    yield Moment(" ".join([outcome, *numbers.remarks.footnotes]), roles, subject=running[-1])


def backward_moments(diagram: Diagram, backprop: Backprop, last: Moment) -> Iterator[Moment]:
    roles, names = dict.fromkeys(last.roles, "passed"), _names(diagram)

    def flowing(links: Iterable[Link], role: str) -> dict[Hashable, str]:
        return {("back", link): role for link in links if link in backprop.vjps}

    is_sum = sum(backprop.vjps[link].size for link in diagram.into[None] if link in backprop.vjps) > 1
    start = "the outputs' sum by each of them" if is_sum else "an output by itself"
    caption, now = f"Now backwards. The gradient of {start} is 1.", flowing(diagram.into[None], "mark")
    yield Moment(caption, roles | now, is_going_back=True, subject=last.subject)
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
                sentences.append(f"{len(arriving)} gradients meet at {names[vertex]}, and add up to {inline(total)}.")
            products = [
                equation(f"{array_text(total)} × {factor(backprop.local[link])}", backprop.vjps[link])
                for link in onward
                if link in backprop.local and total.size == backprop.vjps[link].size == 1
            ]
        if onward:
            passed = listed(f"{inline(backprop.vjps[link])} to {names[link.start]}" for link in onward)
            sentences.append(f"{names[vertex]} multiplies its gradient by the local derivative, and passes {passed}.")
        now = flowing(onward, "mark") | {("under", vertex): "note" if onward else "mark"}
        yield Moment(" ".join(sentences), roles | now, vertex, "\n".join(products), is_going_back=True)
        roles |= flowing(onward, "gradient") | {("under", vertex): "note"}
    sources = [
        node
        for node in diagram.nodes
        if node in backprop.totals and backprop.totals.keys().isdisjoint(node.inputs) and not loops.is_output(node)
    ]
    found = [f"{inline(backprop.totals[node])} for {names[node]}" for node in sources[:6]]
    found += ["more"] * (len(sources) > len(found))
    caption = f"The gradient is {listed(found)}." if found else "The gradients are done."
    yield Moment(caption, roles, subject=next((node for node in sources if node in diagram.members), last.subject))


def _used(links: list[Link], diagram: Diagram) -> list[Link]:
    return [link for link in links if link.user not in diagram.unused and link.node not in diagram.unused]


def _names(diagram: Diagram) -> dict[Vertex, str]:
    """Where one name serves in several scopes, as W does in each layer, it is "W of hidden_1"."""
    names = {vertex: mention(vertex, _LONGEST) for vertex in [*diagram.members, *diagram.nodes]}
    scopes = {vertex: vertex.name.rpartition("/")[0] if isinstance(vertex, Node) else "" for vertex in names}
    uses = Counter(name for name, _ in {(names[vertex], scopes[vertex]) for vertex in names})
    return {
        vertex: f"{name} of {shortened(scopes[vertex], _LONGEST)}" if uses[name] > 1 and scopes[vertex] else name
        for vertex, name in names.items()
    }
