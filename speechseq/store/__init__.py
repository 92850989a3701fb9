"""The hub, the cache, and conversion to ONNX."""
