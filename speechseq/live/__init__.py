"""Streams, endpointing and commits."""
