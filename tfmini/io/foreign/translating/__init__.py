"""From a trace to a Network of tfmini's own layers. In reading order:

translation     the whole way: inputs, then each step by its rule, then outputs
permuted        a tensor of the source may live in a node whose axes are in another order
builder         what a rule may use, and the table of rules
layer_rules, sequence_rules, op_rules, shape_rules
                one rule for each kind of step; together they are all that can be imported
parameters      which steps share weights, and copying those into layers
merging         several steps that tfmini has as one: a scaler, or a layer with its activation
agreement       the check of the result against the source
"""
