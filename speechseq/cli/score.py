"""`speechseq score`."""

from speechseq.errors import SpeechseqError


def score() -> None:
    """Not built yet."""
    raise SpeechseqError("score is not built yet")
