"""TensorFlow 1's objects, each a thin view of the engine's. In reading order:

tensor, graph           a Tensor or an Operation stands for a node; `Graph.apply` calls the engine on those
wrapping                `tensor_op`, and what turns TensorFlow's arguments into the engine's
variables, scopes       variables, their initialisers, and sharing them by name
session, feeds          running, with TensorFlow's errors and its looser feeds
layer                   what layers and cells have in common
dtypes, shapes, nests, messages
                        TensorFlow's small types
namespaces, keywords    its dotted names, and the keywords that its functions have had
"""
