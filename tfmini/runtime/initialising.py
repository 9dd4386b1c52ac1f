"""Giving variables their initial values, on first use."""

from collections.abc import Sequence

from tfmini.graph import Node, Variable, topological_order
from tfmini.runtime.plan import make_plan
from tfmini.runtime.runner import Runner


def initialise(variables: Sequence[Variable], runner: Runner) -> None:
    """Initialise these variables, those that they are made from, and those made from them, before any changes."""
    store = runner.store

    def unset_sources(node: Node) -> Sequence[Node]:
        if isinstance(node, Variable):
            return () if node in store.arrays else [node.initial]
        return node.needs

    starting, followers = set(topological_order(variables, unset_sources)), []
    for other in variables[0].graph.variables:
        if other not in store.arrays and other not in starting and not other.initial.is_constant:
            sources = topological_order(other, unset_sources)
            is_fed = any(node.is_placeholder for node in sources)
            if not is_fed and any(isinstance(node, Variable) and node in starting for node in sources):
                followers.append(other)

    for variable in topological_order([*variables, *followers], unset_sources):
        if isinstance(variable, Variable) and variable not in store.arrays:
            plan = make_plan([variable.initial], [])
            values = runner.interpret(plan, [])
            store.write(
                {target: values[node].copy() for target, node in (plan.writes | {variable: plan.results[0]}).items()}
            )
