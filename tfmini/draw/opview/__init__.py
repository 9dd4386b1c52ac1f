"""The op view: the graph as it was written, with its values and gradients, still or step by step.

figure                        `draw.graph`, which calls on the rest in this order
scenario, goals               what is run: outputs, feeds, and the cost that a target adds
diagram                       what is drawn: vertices and links, with some scopes collapsed
numbers, backprop             values and gradients that follow from the numbers that are printed
annotations, wording, letters what is written beside the links
glyphs, ordinals              how a vertex looks, and which of its inputs is which
layout, motif                 what a layout is, and the lecture's own for chains of dense layers
ranks, layered, ordering, rows, columns, routing
                              the six steps of the layered layout, for any other graph
wrapping, turning             long graphs in several rows, and graphs that run another way
view, targets                 the scene, and what marks can point at
moments, stepping             `draw.steps`
digraph                       `to_graphviz`
"""
