"""What several commands share."""

from pathlib import Path

# Synthetic speech, on which two ways of running a model are compared.
SAMPLE = Path(__file__).parents[1] / "sample.wav"
