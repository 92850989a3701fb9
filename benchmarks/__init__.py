"""Measurements behind the figures in docs/figures.md. Run each as `python -m benchmarks.NAME`."""
