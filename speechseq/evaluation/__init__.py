"""Metrics, error analysis and reports. Needs the `eval` extra."""
