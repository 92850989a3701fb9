"""The fields of an upload that ask who spoke. Clips come in the request, never as a path."""

import base64

from starlette.datastructures import FormData

from speechseq.errors import SpeechseqError
from speechseq.servers.limits import MEGABYTE, Refusal
from speechseq.servers.uploads import read_texts
from speechseq.settings import Changes, Settings, parse_speakers

# OpenAI's limits are 4 clips of 10 s, which as 48 kHz stereo WAV in base64 take 2.5 MB each.
_MOST_CLIPS = 4
LARGEST_CLIP_FIELD = 3 * MEGABYTE
CLIP_FIELD = "known_speaker_references"


def read_speaker_fields(form: FormData, served: Settings, required: bool = False) -> Changes:
    """On top of the server's own settings. With `required`, a request that says nothing means auto."""
    names, urls = read_texts(form, "known_speaker_names"), read_texts(form, CLIP_FIELD)
    if not len(set(names)) == len(names) == len(urls) <= _MOST_CLIPS:
        message = f"send up to {_MOST_CLIPS} different known_speaker_names, and as many {CLIP_FIELD}"
        raise Refusal(message, param="known_speaker_names")
    speakers = served.speakers or ("auto" if required or names else None)
    for text in read_texts(form, "speakers"):
        try:
            speakers = parse_speakers(text)
        except SpeechseqError as error:
            raise Refusal(str(error), param="speakers") from error
    clips = dict(served.speaker_clips) | dict(zip(names, map(_decode_data_url, urls), strict=True))
    return {"speakers": speakers, "speaker_clips": clips}


def _decode_data_url(url: str) -> bytes:
    header, _, content = url.partition(",")
    try:
        if header.lower().startswith("data:") and header.lower().endswith(";base64"):
            return base64.b64decode(content)
    except ValueError:
        pass
    raise Refusal(f"each of {CLIP_FIELD} must be a data URL, as data:audio/wav;base64,…", param=CLIP_FIELD)
