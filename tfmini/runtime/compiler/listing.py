"""A plan and its IR as text, for people to read."""

import numpy as np

from tfmini.graph import Node
from tfmini.graph.shapes import show
from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.loops.primitive import Loop
from tfmini.runtime.compiler.tracing import state, trace
from tfmini.runtime.interpreter import Steps, Values
from tfmini.runtime.loops import StepPlan
from tfmini.runtime.plan import Plan


def list_plan(plan: Plan) -> str:
    lines = [f"feed {node.name}" for node in plan.feeds] + [f"read {node.name}" for node in plan.reads]
    lines += _listed_steps(plan.steps)
    lines += [f"write {variable.name} = {node.name}" for variable, node in plan.writes.items()]
    return "\n".join([*lines, f"return {', '.join(node.name for node in plan.results)}"])


def _listed_steps(steps: Steps) -> list[str]:
    lines = []
    for node, inputs in steps.items():
        lines.append(f"{node.name} = {node.op.name}({', '.join(source.name for source in inputs)})")
        if isinstance(step := node.attrs.get("plan"), StepPlan):
            given, nexts = (", ".join(one.name for one in nodes) for nodes in (node.attrs["body"].inputs, step.results))
            lines += [f"    {line}" for line in [f"given {given}", *_listed_steps(step.steps), f"next {nexts}"]]
    return lines


def list_ir(plan: Plan, example: Values) -> str:
    """The IR as it is traced, before any pass has changed it."""
    ir, feeds, stores, results = trace(plan, example)
    returned = [state(ir, item) if isinstance(item, Node) else item for item in results]
    values = ir.needed_for([*feeds, *stores, *stores.values(), *filter(None, returned)])
    names: dict[IRValue, str] = {}
    lines = _listed(values, names)
    lines += [f"store {names[target]} = {names[value]}" for target, value in stores.items()]
    return "\n".join([*lines, f"return {', '.join(names[item] if item else 'None' for item in returned)}"])


def _listed(values: list[IRValue], names: dict[IRValue, str]) -> list[str]:
    lines = []
    for value in values:
        names[value] = f"%{len(names)}"
        if value.op == "loop":
            lines += _listed_loop(value, names)
        else:
            operands = ", ".join([*(names[arg] for arg in value.args), *_detail(value)])
            lines.append(f"{names[value]}: {value.dtype} {show(value.shape)} = {value.op}({operands})")
    return lines


def _listed_loop(value: IRValue, names: dict[IRValue, str]) -> list[str]:
    loop: Loop = value.detail
    body, sources = loop.needed_for([*loop.nexts, *loop.roots]), loop.initial | loop.sequences
    lines = []
    for leaf in filter(sources.__contains__, body):
        names[leaf] = f"%{len(names)}"
        lines.append(f"{names[leaf]}: {leaf.dtype} {show(leaf.shape)} = {leaf.detail}({names[sources[leaf]]})")
    lines += _listed([inner for inner in body if inner not in sources], names)
    lines += [f"next {names[state]} = {names[following]}" for state, following in loop.nexts.items()]
    lines += [f"stack {names[row]}" for row, _ in loop.stacked]
    heading = f"{names[value]} = loop of {loop.count} steps{', from the last item' * loop.reverse}:"
    return [heading, *(f"    {line}" for line in lines)]


def _detail(value: IRValue) -> list[str]:
    detail = value.detail[0] if value.op == "state" else value.detail
    if isinstance(detail, np.ndarray):
        return ["..." if detail.ndim else str(detail)]
    return [] if detail is None else [detail.name if isinstance(detail, Node) else str(detail)]
