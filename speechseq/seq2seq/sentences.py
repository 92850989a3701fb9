"""The sentences that `translate` reads, and what it finds out about each."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from speechseq.decoding.attention import AttentionHypothesis
from speechseq.errors import SpeechseqError, cause_of
from speechseq.files import name_of, problem
from speechseq.results import Segment, Word
from speechseq.seq2seq.subwords import UNKNOWN, tidied
from speechseq.seq2seq.translator import Sentence
from speechseq.text.markup import read_lines
from speechseq.text.prose import ends_sentence, words_of
from speechseq.text.timestamps import CUE_TIMES

_TIE = 1e-4


class Sources(NamedTuple):
    texts: list[str]
    segments: list[Segment] | None  # one for each text, if they come from a transcript


def read_sources(path: Path) -> Sources:
    """The lines of a text, or the sentences of a transcript in the `json` format."""
    lines = read_lines(path)
    whole = "\n".join(lines)
    if path.suffix.lower() != ".json" and not re.match(r'\s*\{\s*"', whole):
        if times := [number for number, line in enumerate(lines, 1) if CUE_TIMES.match(line)]:
            raise problem(path, times[0], "these are subtitles; give what 'transcribe -f json' writes")
        return Sources(lines, None)
    try:
        segments = [part for segment in json.loads(whole)["segments"] for part in _sentences(segment)]
    except json.JSONDecodeError as error:
        raise problem(path, error.lineno, f"it is not the JSON of one transcript: {error.msg}") from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else cause_of(error)
        raise SpeechseqError(
            f"{name_of(path)} is not a transcript as 'transcribe -f json' writes it: {cause}"
        ) from error
    return Sources([segment.text for segment in segments], segments)


def attribution(
    sentence: Sentence, output: AttentionHypothesis, reference: str, alpha: float
) -> dict[str, Any]:
    """The search is at fault if the reference scores higher than what it found; otherwise the model is."""
    tokens = sentence.targets.tokens(reference)
    if UNKNOWN in tokens:  # a character that the model cannot write
        return {"cause": "unscorable", "reference_score": None}
    score = sentence.score(tokens).score(alpha)
    if tidied(reference) == sentence.targets.text(output.tokens):
        return {"cause": "correct", "reference_score": score}
    found = output if output.ended else sentence.score(output.tokens)
    return {"cause": "search" if score > found.score(alpha) + _TIE else "model", "reference_score": score}


def pharaoh(links: Sequence[tuple[int, int]]) -> str:
    return " ".join(f"{source}-{target}" for source, target in links)


def _sentences(fields: dict[str, Any]) -> Iterator[Segment]:
    timed = tuple(Word(word["word"], *_span(word), 1.0) for word in fields.get("words") or ())
    channel = int(fields.get("channel") or 0) or None
    words, first = words_of(Segment(*_span(fields), fields["text"], timed)), 0
    for after, word in enumerate(words, 1):
        if after == len(words) or ends_sentence(word.word, words[after].word):
            text = " ".join(word.word for word in words[first:after])
            yield Segment(words[first].start, word.end, text, (), channel=channel)
            first = after


def _span(fields: dict[str, Any]) -> tuple[float, float]:
    start, end = float(fields["start"]), float(fields["end"])
    if not 0 <= start <= end < 1e9:
        raise ValueError(f"{start} to {end} is no span of time")
    return start, end
