"""The audio, simulated conditions and stand-in models that recipes, tests and benchmarks share."""
