"""How well a given text fits a short recording."""

from speechseq.audio.chunking import chunk_of
from speechseq.audio.sources import Recording
from speechseq.audio.timeline import Timeline
from speechseq.errors import AudioError
from speechseq.models.protocol import AnyModel

LONGEST_SECONDS = 30


def score_text(model: AnyModel, recording: Recording, text: str) -> float:
    timeline = Timeline(model.chunking.mel_bands)
    for block in recording:
        timeline.feed(block)
        if timeline.seconds > LONGEST_SECONDS:
            raise AudioError(f"a text can be scored against at most {LONGEST_SECONDS} s of audio")
    timeline.finish()
    if not timeline.end:
        raise AudioError("there is no audio to score the text against")
    return model.objective(model.encode(chunk_of(timeline, 0, timeline.end)), text)
