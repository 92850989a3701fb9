"""`speechseq align`."""

from speechseq.errors import SpeechseqError


def align() -> None:
    """Not built yet."""
    raise SpeechseqError("align is not built yet")
