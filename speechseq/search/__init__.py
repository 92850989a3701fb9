"""Searches over log-probabilities: arrays in, hypotheses out."""
