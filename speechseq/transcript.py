"""The result of transcribing one recording."""

from dataclasses import dataclass

from speechseq.defaults import DEFAULT_CUE_SECONDS, DEFAULT_LINE_COUNT, DEFAULT_LINE_WIDTH, OutputFormat
from speechseq.formats.cues import Layout
from speechseq.formats.writers import written
from speechseq.results import TimedText


@dataclass(frozen=True, slots=True)
class Transcript(TimedText):
    def to_format(
        self,
        format: OutputFormat,
        *,
        max_line_width: int = DEFAULT_LINE_WIDTH,
        max_line_count: int = DEFAULT_LINE_COUNT,
        max_cue_seconds: float = DEFAULT_CUE_SECONDS,
    ) -> str:
        """The content of a txt, md, json, srt, vtt or tsv file. The limits are those of a subtitle."""
        return written(self, format, Layout(max_line_width, max_line_count, max_cue_seconds))
