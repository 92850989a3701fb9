"""The tagger, a small BERT that gives words their marks and case. `export/tagger/` trains it."""
