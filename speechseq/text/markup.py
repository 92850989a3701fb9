"""The words of a file that an editor saved with markup."""

import re
from pathlib import Path

from speechseq.errors import SpeechseqError
from speechseq.files import name_of, read_text

LOST_LETTER = "it has \ufffd, for a letter that was lost in another encoding; type the letter again"
_COLOUR_CODE = re.compile(r"(?:\x1b|\\u001b)\[[\d;]*m")  # from a terminal, and as JSON escapes it
_DOCUMENT = re.compile(r"\s*(?:<!doctype\s|<\?xml\s|<html[\s>]|%PDF-)", re.IGNORECASE)


def read_lines(path: Path, largest_megabytes: int | None = None) -> list[str]:
    """Only CR and LF end a line: `splitlines` would also cut at separators that sentences can hold."""
    text = read_text(path, largest_megabytes)
    try:
        lines = strip_markup(text).split("\n")
    except SpeechseqError as error:
        raise SpeechseqError(f"{name_of(path)}: {error}") from error
    return lines if lines[-1] else lines[:-1]


def strip_markup(text: str) -> str:
    """RTF, which TextEdit and WordPad save by default, gives its words. HTML, XML and PDF are refused."""
    text = _COLOUR_CODE.sub("", text)
    if _DOCUMENT.match(text):
        raise SpeechseqError("it is an HTML, XML or PDF document; save it as plain text")
    if not text.lstrip().startswith("{\\rtf"):
        return text
    from striprtf.striprtf import rtf_to_text

    try:
        # The space hides links from striprtf, which takes long to find them and adds their addresses.
        text = re.sub(r"(?i)\\fldinst\{", r"\\fldinst {", text)
        words: str = rtf_to_text(text)  # type: ignore[no-untyped-call]
        # RTF writes a character beyond 16 bits as two halves.
        return words.encode("utf-16", "surrogatepass").decode("utf-16")
    except (ValueError, LookupError, TypeError) as error:
        raise SpeechseqError("its RTF cannot be read; save it as plain text") from error
