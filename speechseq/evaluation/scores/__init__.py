"""Metrics over lines of text, and their agreement with people's ratings."""
