"""In and out of tfmini: its own files, ONNX, and other libraries' models. In reading order:

tfmini's own files
    atomic, limits      writing a file whole or not at all; how large one may be
    archive             the container: arrays, and a header of JSON
    nodes, layers       each as a plain record, and back
    sessions, models    what a file holds of a graph, and of a network
    migrations          files of earlier versions

Other libraries
    foreign/            their models, drawn or imported
    onnx_export/        ours, as ONNX
    onnx_reference      running an ONNX model, to check either way

What pictures and equations are made from
    subject             whatever a user calls a model, as nodes with values
    chain               a chain of dense layers
    architecture/       any model's blocks, without their weights
"""
