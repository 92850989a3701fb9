"""What the wake word costs: processor time, delay and memory."""

import statistics
import time

import numpy as np

import speechseq
from export.testbed.corpus import Clip, clips, passages
from export.testbed.wake_trials import LEAD_SECONDS, in_noise
from speechseq.arrays import Floats
from speechseq.audio.chunking import chunk_of
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, FRAME_SECONDS, SAMPLE_RATE
from speechseq.decoding.phrase import PhraseScorer
from speechseq.live.events import Wake
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline
from speechseq.wake.phrases import letters_of


def share_of_a_core(detector: speechseq.WakeDetector, samples: Floats) -> float:
    """Of all threads together, fed as a microphone feeds it."""
    stream, started = detector.stream(), time.process_time()
    for start in range(0, len(samples), FRAME):
        stream.feed(samples[start : start + FRAME])
    return (time.process_time() - started) / (len(samples) / SAMPLE_RATE)


def phrase_end(pipeline: Pipeline, clip: Clip) -> float:
    """Where the recogniser aligns the phrase's last token, in the clip without noise."""
    model = pipeline.model.ctc("be measured")
    (timeline := Timeline(model.chunking.mel_bands)).feed(clip.samples())
    chunk, scorer = (
        chunk_of(timeline, 0, timeline.end),
        PhraseScorer(letters_of(clip.text), model.vocabulary),
    )
    match = max(scorer.matches(model.encode(chunk), ended=True))
    return (model.first_frame_of(chunk) + match.end) * FRAME_SECONDS


def heard_after(detector: speechseq.WakeDetector, clip: Clip) -> float | None:
    """When the event would come, were the clip played in real time."""
    stream, samples, clock = detector.stream(), in_noise(clip.samples(), clip.path.name), 0.0
    for start in range(0, len(samples), FRAME):
        began = time.perf_counter()
        events = stream.feed(samples[start : start + FRAME])
        clock = max(clock, (start + FRAME) / SAMPLE_RATE) + time.perf_counter() - began
        if any(isinstance(event, Wake) and event.phrase == clip.text for event in events):
            return clock - LEAD_SECONDS
    return None


def main() -> None:
    pipeline = load_pipeline(device="cpu", plain=True, threads=1)  # as `speechseq wake` does
    recognizer = speechseq.Recognizer(pipeline)
    spoken = clips("wake/phrases")[::10]
    phrases = sorted({clip.text for clip in spoken})
    talk = passages("speech/clean", 150) + passages("speech/other", 150)
    speech = np.concatenate([in_noise(c.samples(), c.path.name, lead=0)[:-SAMPLE_RATE] for c in talk])
    room = 1e-3 * np.random.default_rng(0).standard_normal(600 * SAMPLE_RATE, np.float32)
    ends = [phrase_end(pipeline, clip) for clip in spoken]
    for name, second in (("two stages", recognizer), ("--light", None)):
        alone = [speechseq.WakeDetector([p], recognizer=second, light=not second) for p in phrases]
        shares = [share_of_a_core(detector, speech) for detector in alone]
        print(f"{name}, speech: {np.mean(shares):.1%} of a core, {min(shares):.1%} to {max(shares):.1%}")
        print(f"{name}, quiet room: {share_of_a_core(alone[0], room):.2%}")
        together = speechseq.WakeDetector(phrases, recognizer=second, light=not second)
        times = [(heard_after(together, clip), end) for clip, end in zip(spoken, ends, strict=True)]
        delays = [1000 * (at - end) for at, end in times if at is not None]
        print(f"{name}, median delay of {len(delays)}: {statistics.median(delays):.0f} ms")


if __name__ == "__main__":
    main()
