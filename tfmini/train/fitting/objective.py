"""The graphs that train and score a network. They stand apart from its own, which stays as the lecture draws it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.graph import Graph, Node, Variable, building_apart, substitute, topological_order
from tfmini.layers.call import Call
from tfmini.layers.dropout import dropout
from tfmini.layers.model import Model
from tfmini.runtime import Session
from tfmini.train.data.examples import Examples
from tfmini.train.fitting.feeding import Feeding, fed_inputs
from tfmini.train.fitting.scores import Score, Scoring, is_mean_of_rows
from tfmini.train.fitting.statistics import Statistics
from tfmini.train.history import OPTIMIZER
from tfmini.train.optimizer import Optimizer
from tfmini.train.regularizers import l2_penalty


class Recipe(NamedTuple):
    """All that shapes the graph of a training step. An equal recipe reuses that graph, and its compiled program."""

    optimizer: Optimizer
    l2: float
    dropout: dict[Call, float]
    feedings: tuple[Feeding, ...]
    scorings: tuple[Scoring, ...]
    cohorts: tuple[int | None, ...]  # for each parameter: None if it is not trained, and equal for those of equal age
    layer_settings: list[Any]
    seed: int
    tier: str


class Trainer:
    """The graph of one step: the layers with dropout, the loss with its penalty, the gradients and the update."""

    def __init__(self, model: Model, recipe: Recipe) -> None:
        self.recipe = recipe
        with building_apart(graph := Graph(recipe.seed)):
            self.inputs, inputs = fed_inputs(model, recipe.feedings)
            outputs = model.apply(inputs, training=True, after=self._dropped)
            self.parameters: list[Any] = [parameter.variable(graph) for parameter in model.parameters]
            cohorts = {v: at for v, at in zip(self.parameters, recipe.cohorts, strict=True) if at is not None}
            weights = [v for one, v in zip(model.parameters, self.parameters, strict=True) if one.is_weight]
            weights = [variable for variable in weights if variable in cohorts]
            penalty = l2_penalty(weights, recipe.l2) if recipe.l2 and weights else None
            self.scored = scored = _scored(recipe.scorings, outputs, penalty)
            self.scores = scored.scores

            optimizer = replace(recipe.optimizer)  # a copy, so that the recipe's has no slots in this graph
            count = ops.var(np.int64(0), name="step", trainable=False) if callable(optimizer.learning_rate) else None
            pairs = optimizer.compute_gradients(scored.objective, list(cohorts))
            self.step = optimizer.apply_gradients(pairs, count, "optimizer", cohorts=cohorts)
        self.memory = self._named_memory(outputs, optimizer, cohorts)
        self.session = Session(graph, recipe.tier)
        self.held: dict[Variable, Array] = {}  # the session's values, if the last fit ran to its end
        written = {node.inputs[0] for node in topological_order(outputs) if node.op.writes}
        updated = [one for one, own in zip(model.parameters, self.parameters, strict=True) if own in written]
        self.statistics = Statistics(model, recipe.feedings, updated, recipe.tier) if updated else None

    def load(self, parameters: Sequence[Array], memory: dict[str, Array]) -> dict[Variable, Array]:
        """Put these values in the session, with initial ones for all that `memory` lacks. Returns them all."""
        state = dict(zip(self.parameters, parameters, strict=True))
        state |= {variable: memory[name] for name, variable in self.memory.items() if name in memory}
        if new := {one: one.initial for one in self.memory.values() if one not in state}:
            state |= self.session.run(new)
        held, self.held = self.held, {}
        self.session.restore({variable: value for variable, value in state.items() if held.get(variable) is not value})
        return state

    def _dropped(self, call: Call, node: Node) -> Node:
        if not self.recipe.dropout.get(call):
            return node
        place = list(self.recipe.dropout).index(call)
        return dropout(node, self.recipe.dropout[call], seed=place, name=f"dropout_{place + 1}")

    def _named_memory(
        self, outputs: list[Node], optimizer: Optimizer, cohorts: dict[Variable, int]
    ) -> dict[str, Variable]:
        """All variables but the parameters, under names that another recipe or another process would give them too."""
        parameters, of_layers = set(self.parameters), dict.fromkeys(topological_order(outputs))
        memory: dict[str, Variable] = {}
        uses: Counter[str] = Counter()
        for node in of_layers | dict.fromkeys(topological_order(self.step)):
            if isinstance(node, Variable) and node not in parameters:
                name = node.name if node in of_layers else OPTIMIZER + node.name.split("/", 1)[-1]
                memory[f"{name}#{uses[name]}" if uses[name] else name] = node  # the streams of a scope share a name
                uses[name] += 1
        # What a cohort shares, as it does Adam's count of steps, goes by each member's name: any may be frozen later.
        for (owner, name), slot in optimizer.slots.items():
            for other in cohorts if slot.shape == () and owner in cohorts else ():
                if (cohorts[other], other.dtype) == (cohorts[owner], owner.dtype):
                    memory.setdefault(f"{OPTIMIZER}{other.name}/{name}", slot)
        return memory


class Scorer:
    """Measures the loss and the metrics on given examples, for the weights of many epochs in one call."""

    def __init__(self, model: Model, feedings: tuple[Feeding, ...], scorings: tuple[Scoring, ...], tier: str) -> None:
        self.feedings, self.scorings = feedings, scorings
        with building_apart(graph := Graph(model.graph.seed)):
            self.inputs, inputs = fed_inputs(model, feedings)
            outputs = model.apply(inputs)
            self.stacks = [ops.placeholder(one.dtype, [None, *one.shape], one.name) for one in model.parameters]
            values = [ops.squeeze(stack, 0) for stack in self.stacks]
            copies = substitute(
                outputs, dict(zip([one.variable(graph) for one in model.parameters], values, strict=True))
            )
            self.scored = _scored(scorings, [copies[node] for node in outputs])
        measures = [measure for one in scorings for _, measure in (("loss", one.loss), *one.metrics)]
        self.needs_all_rows = not all(map(is_mean_of_rows, measures))
        self.session = Session(graph, tier)

    def score(
        self, examples: Examples, stacks: Sequence[Array], block_rows: int, expected_epochs: int = 0
    ) -> dict[str, Array]:
        """Each score for each epoch, given each parameter's values stacked by epoch."""
        nodes, units = zip(*self.scored.scores.values(), strict=True)
        data, epochs = dict(zip(self.stacks, stacks, strict=True)), len(stacks[0]) if stacks else 1
        blocks = [slice(start, start + block_rows) for start in range(0, examples.rows, block_rows)]
        totals = np.zeros((len(nodes), epochs))
        if not stacks or (self.needs_all_rows and len(blocks) > 1):
            for epoch in range(epochs):
                weights = {stack: values[epoch : epoch + 1] for stack, values in data.items()}
                totals[:, epoch] = self.session.run(nodes, self._feeds_of_all_rows(examples, blocks, weights))
        else:
            arrays = dict(zip(self.inputs, examples.inputs, strict=True)) | self.scored.feeds(examples)
            for block in blocks:
                feeds = {node: array[block] for node, array in arrays.items()}
                means = self.session.run_batches(nodes, data, np.arange(epochs)[None], 1, feeds, expected_epochs)
                totals += np.concatenate(means, dtype=float) * (len(feeds[self.inputs[0]]) / examples.rows)
        return {name: total * unit for name, total, unit in zip(self.scored.scores, totals, units, strict=True)}

    def _feeds_of_all_rows(
        self, examples: Examples, blocks: list[slice], weights: dict[Node, Array]
    ) -> dict[Node, Any]:
        """The layers still work in blocks, and only their outputs are put together."""
        ends = self.scored.ends
        feeds = (
            weights | {x: rows[block] for x, rows in zip(self.inputs, examples.inputs, strict=True)} for block in blocks
        )
        outputs = map(np.concatenate, zip(*(self.session.run(ends, one) for one in feeds), strict=True))
        return dict(zip(ends, outputs, strict=True)) | self.scored.feeds(examples)


class Scored(NamedTuple):
    targets: list[Node]  # a placeholder for each output
    ends: list[Node]  # the outputs and their logits, which are all that the scores take from the layers
    objective: Node
    scores: dict[str, Score]
    weights: dict[Any, Node]  # placeholders, by the keys of `Examples.weights`

    def feeds(self, examples: Examples) -> dict[Node, Array]:
        weights = {node: examples.weights[key].astype(node.dtype, copy=False) for key, node in self.weights.items()}
        return dict(zip(self.targets, examples.y, strict=True)) | weights


def _scored(scorings: Sequence[Scoring], outputs: Sequence[Node], penalty: Node | None = None) -> Scored:
    def penalized(loss: Node) -> Node:
        return loss if penalty is None else loss + penalty

    targets = [scoring.placeholder() for scoring in scorings]
    logits = [scoring.head.logits(output) for scoring, output in zip(scorings, outputs, strict=True)]
    weights: dict[Any, Node] = {}
    losses, scores = zip(*map(Scoring.nodes, scorings, targets, outputs, logits, repeat(weights)), strict=True)
    total = reduce(ops.add, losses)
    objective = penalized(total)
    named = {"loss": Score(objective)} | {name: score for each in scores for name, score in each.items()}
    if len(scorings) == 1:  # then the loss is that output's, in the user's units
        loss, unit = named["loss"]
        named["loss"] = Score(objective if loss is total else penalized(loss), unit)
    return Scored(targets, list(dict.fromkeys([*outputs, *logits])), objective, named, weights)
