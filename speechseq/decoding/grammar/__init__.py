"""Commands: sentence templates as a graph, and a search of CTC log-probabilities through it."""
