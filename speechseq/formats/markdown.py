"""Paragraphs headed by their times, for checking quotes against the recording."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from speechseq.formats.subtitles import clock
from speechseq.formats.voices import Voice, group_by_voice
from speechseq.languages import joined
from speechseq.results import TimedText, Word
from speechseq.text.prose import ends_sentence, without_closing_marks

_DOUBTFUL_BELOW = 0.5
# A paragraph ends at a pause between sentences. Inside one, it takes a silence.
_PAUSE_S = 2.0
_SILENCE_S = 10.0
# A long paragraph ends with its sentence, a longer one at any breath, and one twice as long anywhere.
_LONG_S = 30.0
_BREATH_S = 0.5
_SHORTEST_REST_S = 10.0
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$]|^\(")


def as_md(transcript: TimedText) -> str:
    is_punctuated = any(map(ends_sentence, transcript.text.split()))
    return "\n".join(
        f"{_heading(voice, words[0])}{_marked_text(words, transcript.language)}\n"
        for voice, turn in group_by_voice(transcript.segments)
        for passage in _between_pauses(turn, is_punctuated)
        for words in _paragraphs(passage)
    )


def _heading(voice: Voice, first: Word) -> str:
    name = voice.speaker and f" {_escaped(voice.speaker)}:"
    return f"**[{clock(round(1000 * first.start), hours=True)}]{name}** {Voice(voice.channel).label}"


def _between_pauses(words: list[Word], is_punctuated: bool) -> Iterator[list[Word]]:
    start = 0
    for index, (last, word) in enumerate(pairwise(words), 1):
        is_mid_sentence = is_punctuated and not ends_sentence(last.word, word.word)
        if word.start - last.end >= (_SILENCE_S if is_mid_sentence else _PAUSE_S):
            yield words[start:index]
            start = index
    yield words[start:]


def _paragraphs(words: list[Word]) -> Iterator[list[Word]]:
    start = 0
    for index, (last, word) in enumerate(pairwise(words), 1):
        stretch = (
            1 if ends_sentence(last.word, word.word) else 1.5 if word.start - last.end >= _BREATH_S else 2
        )
        is_long = last.end - words[start].start >= stretch * _LONG_S
        if is_long and words[-1].end - word.start >= _SHORTEST_REST_S:
            yield words[start:index]
            start = index
    yield words[start:]


def _marked_text(words: list[Word], language: str) -> str:
    parts = []
    for is_overlap, run in groupby(words, lambda word: word.overlap):
        by_doubt = groupby(run, lambda word: word.probability < _DOUBTFUL_BELOW)
        text = joined(
            (_marked_run(group, is_doubtful, language) for is_doubtful, group in by_doubt), language
        )
        parts.append(f"[overlap: {text}]" if is_overlap else text)
    return joined(parts, language)


def _marked_run(words: Iterable[Word], is_doubtful: bool, language: str) -> str:
    text = joined((word.word for word in words), language)
    if is_doubtful and (bare := without_closing_marks(text)):
        return f"[unclear: {_escaped(bare)}]{_escaped(text[len(bare) :])}"
    return _escaped(text)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
