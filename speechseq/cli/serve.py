"""`speechseq serve`."""

from speechseq.errors import SpeechseqError


def serve() -> None:
    """Not built yet."""
    raise SpeechseqError("serve is not built yet")
