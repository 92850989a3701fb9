"""The recipe of the tagger. `python -m export.tagger` runs it."""
