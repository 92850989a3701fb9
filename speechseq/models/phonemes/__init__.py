"""Our small streaming network for English phonemes."""
