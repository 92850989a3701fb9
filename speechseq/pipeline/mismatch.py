"""Tells the user where a text and its recording part ways."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from speechseq.errors import SpeechseqError
from speechseq.formats.subtitles import clock
from speechseq.text.script import ScriptWord

# Shares of the words.
_HOPELESS, _DOUBTFUL = 0.35, 0.8
# Fewer words in a row than this are as likely the recogniser's mistake.
_SHORTEST_RUN = 4
_MOST_WARNINGS = 20
_log = logging.getLogger(__name__)


class ExtraSpeech(NamedTuple):
    start: float
    end: float
    words: int


def report_mismatch(
    script: Sequence[ScriptWord], heard: Sequence[bool | None], extra: Iterable[ExtraSpeech], spoken: int
) -> None:
    """Raises if the times would be worthless. `spoken` counts the words that the recording holds."""
    if not spoken:
        raise SpeechseqError("the audio holds no speech to align the text with")
    unknown = [word.text for word, was_heard in zip(script, heard, strict=True) if was_heard is None]
    if sum(not any(map(str.isdigit, text)) for text in unknown) > len(script) / 2:
        raise SpeechseqError("the model cannot spell most of the text; it must be English in Latin letters")
    found, checked = heard.count(True), len(script) - len(unknown)
    tally = f"only {found} of the text's {checked} words were heard"
    # Either may be a small part of the other.
    if found < _HOPELESS * min(checked, spoken):
        raise SpeechseqError(f"the text does not match the audio: {tally}")
    warnings = [f"{tally}; the times of the others are guesses"] if found < _DOUBTFUL * checked else []
    warnings += _unheard_runs(script, heard)
    warnings += (
        f"the text lacks about {words} words spoken from {_clock(start)} to {_clock(end)}"
        for start, end, words in extra
        if words >= _SHORTEST_RUN
    )
    for warning in warnings[:_MOST_WARNINGS]:
        _log.warning("%s", warning)
    if len(warnings) > _MOST_WARNINGS:
        _log.warning("the text and the audio differ in %d more places", len(warnings) - _MOST_WARNINGS)


def _unheard_runs(script: Sequence[ScriptWord], heard: Sequence[bool | None]) -> Iterator[str]:
    checked = (pair for pair in zip(script, heard, strict=True) if pair[1] is not None)
    for was_heard, group in groupby(checked, lambda pair: pair[1]):
        if not was_heard and len(words := [word for word, _ in group]) >= _SHORTEST_RUN:
            opening = " ".join(word.text for word in words[:_SHORTEST_RUN])[:60]
            yield f"line {words[0].line} of the text: {len(words)} words were not heard, from {opening!r} on"


def _clock(seconds: float) -> str:
    return clock(round(1000 * seconds))
