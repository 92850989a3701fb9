"""SubRip and WebVTT."""

import html
import re

from speechseq.formats.cues import USUAL_LAYOUT, Layout, cues_of
from speechseq.results import TimedText

_ARROW = re.compile("(?<!-)-{2,}+>")
# SubRip has no escapes. An invisible word joiner spoils what players would take for a tag, an entity, a style
# or a time.
_SUBRIP_MARKUP = re.compile(r"<(?=[ /]*[A-Za-z])|&(?=#?\w+;)|\{(?=\\|\w:)|\\(?=[Nnh])|:(?=\d+:\d+[.,]\d)")


def clock(milliseconds: int, hours: bool = False) -> str:
    """To the second. Hours are shown from the first on, or if asked for."""
    hour, rest = divmod(milliseconds // 1000, 3600)
    return f"{hour:02}:" * (hours or hour > 0) + f"{rest // 60:02}:{rest % 60:02}"


def as_srt(transcript: TimedText, layout: Layout = USUAL_LAYOUT) -> str:
    blocks = []
    for number, (start, end, lines, _) in enumerate(cues_of(transcript, layout), 1):
        times = " --> ".join(f"{clock(time, hours=True)},{time % 1000:03}" for time in (start, end))
        text = "\n".join(_spoil_markup(_ARROW.sub("->", line)) for line in lines)
        blocks.append(f"{number}\n{times}\n{text}\n\n")
    return "".join(blocks)


def _spoil_markup(line: str) -> str:
    inside, closing, rest = line.rpartition(">")  # any "<" before it would open a tag
    return _SUBRIP_MARKUP.sub("\\g<0>\u2060", inside.replace("<", "<\u2060") + closing + rest)


def as_vtt(transcript: TimedText, layout: Layout = USUAL_LAYOUT) -> str:
    blocks = ["WEBVTT\n\n"]
    for start, end, lines, speaker in cues_of(transcript, layout, shows_speakers=False):
        times = " --> ".join(f"{clock(time)}.{time % 1000:03}" for time in (start, end))
        text = html.escape(_ARROW.sub("->", "\n".join(lines)), quote=False)
        voice_tag = speaker and f"<v {html.escape(speaker, quote=False)}>"
        blocks.append(f"{times}\n{voice_tag}{text}\n\n")
    return "".join(blocks)
