"""Which of a container's audio tracks is read."""

from collections.abc import Sequence
from numbers import Integral

import av

from speechseq.errors import AudioError, SpeechseqError
from speechseq.languages import UNDETERMINED, code_of_tag

_MOST_LISTED = 8
_LONGEST_LABEL = 40


def check_track(number: int | None) -> None:
    if number is not None and not (isinstance(number, Integral) and number >= 1):
        raise SpeechseqError(f"track must be a whole number, counted from 1, not {number!r}")


def choose_track(
    tracks: Sequence[av.AudioStream], number: int | None, language: str | None
) -> av.AudioStream:
    """Track `number`, or else one tagged with the code `language`, or else the default one."""
    if not tracks:
        raise AudioError("it has no audio track")
    if number is not None and number > len(tracks):
        raise AudioError(f"it has no audio track {number}, only {_list_tracks(tracks)}")

    def rank(track: av.AudioStream) -> tuple[bool, ...]:
        is_tagged = language is not None and code_of_tag(track.language or "") == language
        return track.codec_context is not None, is_tagged, av.stream.Disposition.default in track.disposition

    track = max(tracks, key=rank) if number is None else tracks[number - 1]
    if track.codec_context is None:
        raise AudioError("FFmpeg has no decoder for its audio track")
    return track


def describe_choice(tracks: Sequence[av.AudioStream], chosen: av.AudioStream) -> str:
    number = [track.index for track in tracks].index(chosen.index) + 1
    return f"has audio tracks {_list_tracks(tracks)}; track {number} was read, and --track N reads another"


def _list_tracks(tracks: Sequence[av.AudioStream]) -> str:
    names = [f"{number}{_label(track)}" for number, track in enumerate(tracks[:_MOST_LISTED], 1)]
    if len(tracks) > _MOST_LISTED:
        names.append(f"{len(tracks) - _MOST_LISTED} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _label(track: av.AudioStream) -> str:
    tags = (track.metadata.get("title") or track.metadata.get("name"), track.language)
    text = ", ".join(tag for tag in tags if tag and tag != UNDETERMINED)
    # The file's own text, on its way to a terminal.
    text = "".join(filter(str.isprintable, text[:_LONGEST_LABEL]))
    return f" ({text})" if text else ""
