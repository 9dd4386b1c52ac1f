"""What a model is made of, without its weights: what block diagrams and summaries are made from. In reading order:

description     blocks, and the modules around them
reading         the architecture of whatever a user calls a model
graph_blocks    a graph's blocks, one for each layer and for each formula between layers
plain_layers    layers that were written with plain ops
"""
