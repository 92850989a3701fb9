"""The model store, conversion to ONNX, devices and runners."""
