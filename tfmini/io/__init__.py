"""In and out of tfmini: its own files, ONNX, and other libraries' models."""
