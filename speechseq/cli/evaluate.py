"""`speechseq evaluate`."""

from speechseq.errors import SpeechseqError


def evaluate() -> None:
    """Not built yet."""
    raise SpeechseqError("evaluate is not built yet")
