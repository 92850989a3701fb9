"""A known transcript, as the words that its writer typed."""

import html
import re
from pathlib import Path
from typing import NamedTuple

from speechseq.errors import SpeechseqError
from speechseq.files import problem, read_text
from speechseq.text.markup import LOST_LETTER, strip_markup
from speechseq.text.prose import find_sentence_ends
from speechseq.text.timestamps import strip_timestamps

LONGEST_SCRIPT = 1_000_000  # characters: about 20 hours of speech
_LARGEST_FILE_MEGABYTES = 4  # which holds that many in any encoding
_SIGNS = frozenset("&+@%")
# Byte-order marks of joined files, a terminal's colours, and other things that an editor does not show.
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\ufeff\u200b\x00-\x08\x0e-\x1b\x7f]")
_BREAKING_TAG = re.compile(r"</?(?:p|div|br|li|ul|ol|h[1-6]|body)(?:\s[^<>]{0,500})?/?>", re.IGNORECASE)
_INLINE_TAG = re.compile(
    r"</?(?:i|b|u|a|em|strong|span|font)(?:\s[^<>=]{0,50}=[^<>]{0,500})?>", re.IGNORECASE
)
_ENTITY = re.compile(r"&#?\w{2,8};")


class ScriptWord(NamedTuple):
    text: str
    line: int
    ends_sentence: bool


def read_script(path: Path) -> str:
    text = read_text(path, _LARGEST_FILE_MEGABYTES)
    if (lost := text.find("\ufffd")) >= 0:
        raise problem(path, text.count("\n", 0, lost) + 1, LOST_LETTER)
    return text


def script_words(text: str) -> list[ScriptWord]:
    """A dash or other mark that stands alone is joined to the word before it, or at a line's start after."""
    if len(text) > LONGEST_SCRIPT:
        raise SpeechseqError(f"the text has more than {LONGEST_SCRIPT:,} characters; align it in parts")
    try:
        text = strip_markup(_UNSEEN.sub("", text))
    except SpeechseqError as error:
        raise SpeechseqError(f"the text cannot be used: {error}") from error
    text = _INLINE_TAG.sub("", _BREAKING_TAG.sub(" ", text))
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    # Each word is kept as its pieces, or a long row of marks would be copied again for each.
    words: list[tuple[list[str], int, bool]] = []
    held: list[str] = []
    for number, line in strip_timestamps(re.split("\r\n?|\n", text)):
        if words and not line.strip():  # a heading or a paragraph ends here, with or without a mark
            words[-1] = (*words[-1][:2], True)
        for typed in line.split():
            if any(character.isalnum() or character in _SIGNS for character in typed):
                pieces, held = held, []
            elif words and words[-1][1] == number:
                pieces = words.pop()[0]
            else:
                held.append(typed)
                continue
            pieces.append(typed)
            words.append((pieces, number, False))
    if not words:
        raise SpeechseqError("the text has no words")
    words[-1][0].extend(held)
    texts = [" ".join(pieces) for pieces, _, _ in words]
    ends = find_sentence_ends(texts)
    return [ScriptWord(texts[at], line, is_last or at in ends) for at, (_, line, is_last) in enumerate(words)]
