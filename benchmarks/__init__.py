"""Measurements behind the figures in docs/figures.md. Run each as `python -m benchmarks.FOLDER.NAME`."""

import speechseq  # noqa: F401  (before a benchmark imports ONNX Runtime, whose telemetry it turns off)
