"""Faults in the subtitles of real conversations. Each word's speaker comes from the reference turns."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

import pysubs2

import speechseq
from export.testbed.corpus import DATA
from speechseq import Segment, Transcript, Word
from speechseq.defaults import OutputFormat

_HANGING = re.compile(
    r"\b(an?|the|about|after|as|at|before|between|by|during|for|from|in|into|of|on|over|than|through|to|under"
    r"|with|without),?$",
    re.IGNORECASE,
)


def add_speakers(transcript: Transcript, turns: list[list[Any]]) -> Transcript:
    numbers: dict[str, int] = {}

    def name(word: Word) -> str:
        turn = max(turns, key=lambda t: (min(word.end, t[1]) - max(word.start, t[0]), t[1] - t[0]))
        return f"Speaker {numbers.setdefault(turn[2], len(numbers) + 1)}"

    segments = []
    for speaker, group in groupby(transcript.words, name):
        words = tuple(replace(word, speaker=speaker) for word in group)
        text = " ".join(word.word for word in words)
        segments.append(Segment(words[0].start, words[-1].end, text, words, speaker=speaker))
    return Transcript(tuple(segments))


def count_faults(transcripts: Iterable[Transcript], format: OutputFormat) -> Counter[str]:
    """A fault is forced where a turn, a pause of 1 s or the next cue leaves no choice."""
    counts: Counter[str] = Counter()
    for transcript in transcripts:
        cues = pysubs2.SSAFile.from_string(transcript.to_format(format), format_=format).events
        words, end = transcript.words, 0
        apart = [True, *map(_are_apart, words, words[1:]), True]
        for cue, following in zip(cues, [*cues[1:], None], strict=False):
            spoken = re.sub(r"^\[Speaker \d+\]\s", "", cue.plaintext)
            start, end = end, end + len(spoken.split())
            faults = {
                "two speakers": (len({word.speaker for word in words[start:end]}) > 1, False),
                "ends on an article or preposition": (bool(_HANGING.search(spoken)), apart[end]),
                "one word": (end - start == 1, apart[start] and apart[end]),
                "over 20 characters a second": (
                    50 * len(cue.plaintext) > cue.duration,
                    following is not None and following.start == cue.end,
                ),
            }
            counts["cues"] += 1
            for fault, (is_there, is_forced) in faults.items():
                counts[fault] += is_there
                counts[f"{fault}, not forced"] += is_there and not is_forced
    return counts


def _are_apart(first: Word, second: Word) -> bool:
    return second.start - first.end >= 1 or first.speaker != second.speaker


def main() -> None:
    folder, recognizer = DATA / "speech/conversations", speechseq.load(device="cpu")
    entries = list(map(json.loads, (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines()))
    alone = [recognizer.transcribe(folder / entry["audio"]) for entry in entries]
    labelled = [add_speakers(t, entry["turns"]) for t, entry in zip(alone, entries, strict=True)]
    print("srt:", dict(count_faults(alone, "srt")))
    print("srt with speakers:", dict(count_faults(labelled, "srt")))
    print("vtt with speakers:", dict(count_faults(labelled, "vtt")))


if __name__ == "__main__":
    main()
