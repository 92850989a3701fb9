"""Tells the timestamps of subtitles or a copied transcript from times that were spoken."""

import logging
import re

_TIME = r"\d{1,3}(?::[0-5]\d){1,2}(?:[.,]\d{1,3})?"
_SPAN = rf"{_TIME}(?: ?(?:-->|[-\u2013,]) ?{_TIME})?"
# A video's page also spells each time out, for screen readers, and that is copied too.
_SPELT = r"(?:\d+ hours?(?:, )?)?(?:\d+ minutes?(?:, )?)?(?:\d+ seconds?)?"
_BRACKETED = re.compile(rf"\*{{0,3}}\[{_SPAN}\]\**:?|<{_TIME}>|^\s*\({_SPAN}\):?|#{_TIME}-\d#")
_ALONE = re.compile(rf"(?P<time>{_SPAN}){_SPELT}")
_AFTER_NAME = re.compile(rf"(?:[^\s,!?]+\s+){{1,3}}\(?(?P<time>{_SPAN})\)?:?")
_LEADING = re.compile(rf"(?P<time>{_SPAN})(?:(?=\d){_SPELT}|:?\s+(?:[-\u2013|]\s+)?)")
_CUE_TIME = r"\d++(?::\d\d?){1,3}(?:[.,]\d{1,3})?"
CUE_TIMES = re.compile(rf"\s*+{_CUE_TIME}\s*+[-\u2013\u2014]{{1,3}} ?>\s*+{_CUE_TIME}(?:\s++\w++:\S++)*+")
# Voices and styles in WebVTT, and places on the screen in SRT.
_CUE_TAG = re.compile(r"</?(?:[vcibu]|lang|font)(?:[ .][^<>]*+)?>|\{\\[^{}]*+\}")
_log = logging.getLogger(__name__)


def strip_timestamps(lines: list[str], name: object = "the text") -> list[tuple[int, str]]:
    """The lines with their numbers from 1. One that held nothing else is left out, and so is not blank."""
    if any(map(CUE_TIMES.match, lines)):
        return _read_cues(lines)
    kept = {
        number: rest
        for number, line in enumerate(lines, 1)
        if (rest := _BRACKETED.sub(" ", line).strip()) or not line.strip()
    }
    alone, named = (_matches(kept, form, whole=True) for form in (_ALONE, _AFTER_NAME))
    leading = _matches(kept, _LEADING, whole=False)
    # A transcript stamps its lines in one way, so a time in another place was spoken.
    if stamps := next(
        (found for found in (alone, leading, named) if _are_stamps(found, found is alone)), None
    ):
        for number, stamp in stamps.items():
            if rest := stamp.string[stamp.end() :]:
                kept[number] = rest
            else:
                del kept[number]
                if kept.get(number + 1) and re.fullmatch(_SPELT, kept[number + 1]):
                    del kept[number + 1]
    elif (doubtful := alone | leading) and sum(map(bool, kept.values())) > 1:
        number = min(doubtful)
        message = "line %d of %s: %s is taken for spoken words; write a timestamp as [%s]"
        _log.warning(message, number, name, doubtful[number]["time"], doubtful[number]["time"])
    return list(kept.items())


def _read_cues(lines: list[str]) -> list[tuple[int, str]]:
    """The text of SRT or WebVTT. Blank lines are left out, since a sentence goes on across cues."""
    is_webvtt = next(filter(str.strip, lines)).lstrip().startswith("WEBVTT")
    kept: list[tuple[int, str]] = []
    is_in_cue = False
    for number, line in enumerate(lines, 1):
        if times := CUE_TIMES.match(line):
            if kept and kept[-1][1].isdigit() and (not is_webvtt or kept[-1][0] == number - 1):
                kept.pop()  # the cue's number
            is_in_cue, line = True, line[times.end() :]
        elif not line:
            is_in_cue = False
        # WebVTT has its header, notes, styles and the names of cues outside the cues.
        if (is_in_cue or not is_webvtt) and (text := _BRACKETED.sub(" ", _CUE_TAG.sub("", line)).strip()):
            kept.append((number, text))
    return kept


def _matches(lines: dict[int, str], form: re.Pattern[str], whole: bool) -> dict[int, re.Match[str]]:
    match = form.fullmatch if whole else form.match
    return {number: found for number, line in lines.items() if (found := match(line))}


def _are_stamps(found: dict[int, re.Match[str]], stand_alone: bool) -> bool:
    """They begin at 0, as nobody tells the time, or they have lines of their own and rise."""
    times = [[*map(int, re.split(r"[^\d:]", stamp["time"])[0].split(":"))] for stamp in found.values()]
    if not times or times[0][0] == 0:
        return bool(times)
    return stand_alone and len(times) > 1 and times == sorted(times, key=lambda time: (len(time), time))
