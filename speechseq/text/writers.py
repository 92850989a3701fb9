"""The output formats."""

import json
from collections.abc import Callable

from speechseq.defaults import OutputFormat
from speechseq.results import Transcript


def as_txt(transcript: Transcript) -> str:
    return "".join(f"{segment.text}\n" for segment in transcript.segments)


def as_json(transcript: Transcript, **extra: str) -> str:
    return json.dumps(extra | transcript.to_dict(), ensure_ascii=False) + "\n"


WRITERS: dict[OutputFormat, Callable[[Transcript], str]] = {"txt": as_txt, "json": as_json}
