"""Paragraphs headed by their times, for checking quotes against the recording."""

import re
from collections.abc import Iterator

from speechseq.formats.subtitles import clock
from speechseq.languages import space_between
from speechseq.results import TimedText, Word
from speechseq.text.prose import ends_sentence, label_of, without_closing_marks, words_of

_DOUBTFUL_BELOW = 0.5
# In seconds. A paragraph ends at a pause, at a sentence's end once it is long, and anywhere at twice that.
_PAUSE = 2.0
_LONG = 30.0
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$]|^\(")


def as_md(transcript: TimedText) -> str:
    paragraphs = []
    for channel, words in _paragraphs(transcript):
        parts = [f"**[{clock(round(1000 * words[0].start), hours=True)}]** {label_of(channel)}"]
        for before, word in zip([None, *words], words, strict=False):
            parts += [
                space_between(before.word if before else "", word.word, transcript.language),
                _marked(word),
            ]
        paragraphs.append("".join(parts) + "\n")
    return "\n".join(paragraphs)


def _paragraphs(transcript: TimedText) -> Iterator[tuple[int | None, list[Word]]]:
    channel: int | None = None
    words: list[Word] = []
    for segment in transcript.segments:
        for word in words_of(segment):
            if words and (segment.channel != channel or _ends_before(words, word)):
                yield channel, words
                words = []
            channel = segment.channel
            words.append(word)
    if words:
        yield channel, words


def _ends_before(paragraph: list[Word], word: Word) -> bool:
    last = paragraph[-1]
    longest = _LONG if ends_sentence(last.word) else 2 * _LONG
    return word.start - last.end >= _PAUSE or last.end - paragraph[0].start >= longest


def _marked(word: Word) -> str:
    text = _MARKUP.sub(r"\\\g<0>", word.word)
    if word.probability >= _DOUBTFUL_BELOW:
        return text
    bare = text if "\\" in text else without_closing_marks(text)
    return f"[{bare}?]{text[len(bare) :]}"
