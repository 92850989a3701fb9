"""The check that every stored format of ours makes of its version."""

from speechseq.errors import SpeechseqError


def check_version(
    version: object, newest: int, source: object, error: type[SpeechseqError] = SpeechseqError
) -> None:
    """A version that is no number raises `TypeError`, like any other damaged field."""
    if not isinstance(version, int | float):
        raise TypeError(f"its format version must be a number, not {version!r}")
    if version > newest:
        raise error(f"{source} has format {version}, from a newer speechseq: upgrade")
