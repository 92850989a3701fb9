"""The result of transcribing one recording."""

from dataclasses import dataclass

from speechseq import defaults
from speechseq.defaults import OutputFormat
from speechseq.formats.cues import Layout
from speechseq.formats.writers import written
from speechseq.results import TimedText


@dataclass(frozen=True, slots=True)
class Transcript(TimedText):
    def to_format(
        self,
        format: OutputFormat,
        *,
        max_line_width: int = defaults.DEFAULT_LINE_WIDTH,
        max_line_count: int = defaults.DEFAULT_LINE_COUNT,
        max_cue_seconds: float = defaults.DEFAULT_CUE_SECONDS,
        max_cps: float = defaults.DEFAULT_CPS,
        recording_id: str = defaults.DEFAULT_RECORDING_ID,
    ) -> str:
        """The content of a txt, md, json, srt, vtt, tsv or rttm file.

        The limits are those of a subtitle. `recording_id` is the name that rttm gives the recording.
        """
        layout = Layout(max_line_width, max_line_count, max_cue_seconds, max_cps)
        return written(self, format, layout, recording_id)
