"""Who spoke when, in NIST's RTTM, which diarization tools read."""

import re
from collections import Counter
from collections.abc import Iterable

from speechseq.errors import SpeechseqError
from speechseq.formats.voices import split_at_turns
from speechseq.results import TimedText, Turn
from speechseq.text.prose import on_one_line

# Fields end at a space. Tools that read them as a table take a quote, or <NA>, for something else.
_UNSAFE = re.compile(r'[ "<>]')


def as_rttm(transcript: TimedText, recording_id: str) -> str:
    turns = transcript.turns or [
        Turn(segment.start, segment.end, segment.speaker)
        for segment in split_at_turns(transcript.segments)
        if segment.speaker
    ]
    if transcript.segments and not turns:
        raise SpeechseqError("rttm lists who spoke when, and this transcript has no speakers")
    names, recording = _name_uniquely(turn.speaker for turn in turns), _as_field(recording_id)
    return "".join(
        f"SPEAKER {recording} 1 {turn.start:.3f} {turn.end - turn.start:.3f}"
        f" <NA> <NA> {names[turn.speaker]} <NA> <NA>\n"
        for turn in sorted(turns, key=lambda turn: turn.start)
    )


def _name_uniquely(speakers: Iterable[str]) -> dict[str, str]:
    """Where "Ann Lee" and "Ann_Lee" would be one field, the second is Ann_Lee_ and a third Ann_Lee_2."""
    names, taken, clashes = dict[str, str](), set[str](), Counter[str]()
    for speaker in dict.fromkeys(speakers):
        name = field = _as_field(speaker)
        while name in taken:
            clashes[field] += 1
            name = f"{field}_{clashes[field] if clashes[field] > 1 else ''}"
        names[speaker] = name
        taken.add(name)
    return names


def _as_field(text: str) -> str:
    printable = text.encode(errors="replace").decode()  # a file's name need not be valid text
    return _UNSAFE.sub("_", on_one_line(printable)) or "_"
