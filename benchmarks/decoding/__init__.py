"""Hotwords, language models and the cost of non-words."""
