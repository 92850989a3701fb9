"""Captions, turns and long runs."""
