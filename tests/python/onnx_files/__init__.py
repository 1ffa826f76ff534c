"""Export to ONNX, and import from it."""
