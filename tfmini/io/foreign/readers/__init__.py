"""From each library's model to a trace. `sklearn_source` is the shortest, and shows what the others do at length.

For each library, one file is its Source, and others know its layers and ops:

sklearn_source
onnx_source     onnx_operators, onnx_notes
keras_source    keras_recorder, keras_layers, keras_files, keras_lambdas
torch_source    torch_recorder, torch_functions, torch_layers

They share `steps` and `activations`, which all libraries have alike; `examples`, which reads a user's example=; and
`borrowing`, which leaves a model as it was.
"""
