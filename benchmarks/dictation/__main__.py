"""Dictation: how many synthetic dictations come out exact, and how long the last word takes.

python -m benchmarks.dictation marks [VOICE...]    # needs flite and espeak-ng
python -m benchmarks.dictation latency [SECONDS]
python -m benchmarks.dictation accuracy
python -m benchmarks.dictation names
"""

import statistics
import sys
import time

import speechseq
from benchmarks.dictation import names
from export.testbed.corpus import joined, passages, wer
from export.testbed.dictations import CASES, dictate, synthesise
from speechseq.arrays import Floats
from speechseq.audio.units import FRAME, FRAME_SECONDS, SAMPLE_RATE
from speechseq.dictation.dictation import Dictation, Dictator
from speechseq.dictation.replacements import Replacements
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline

VOICES = ("flite:kal16", "flite:rms", "flite:slt", "espeak-ng:en-us")


def measure_marks(dictator: Dictator, voices: list[str]) -> None:
    for voice in voices:
        written = {said: dictate(dictator, synthesise(said, voice)) for said in CASES}
        print(f"{voice}: {sum(written[said] == text for said, text in CASES.items())} of {len(CASES)} exact")
        for said, text in CASES.items():
            if written[said] != text:
                print(f"  {written[said]!r} for {text!r}")


def time_ending(dictator: Dictator, samples: Floats) -> float:
    """The wait after the last sample, on a clock that audio arrives by and that only CPU time advances.

    So a step that is still running when the key is released counts too.
    """
    dictation, clock, duration = Dictation(dictator), 0.0, len(samples) / SAMPLE_RATE
    for start in range(0, len(samples), FRAME):
        clock = max(clock, min(start / SAMPLE_RATE + FRAME_SECONDS, duration)) - time.process_time()
        dictation.feed(samples[start : start + FRAME])
        if clock + time.process_time() < duration:
            dictation.write()
        clock += time.process_time()
    began = time.process_time()
    dictation.finish()
    return clock + time.process_time() - began - duration


def measure_latency(recognizer: speechseq.Recognizer, dictator: Dictator, longest_s: float) -> None:
    """Read speech, cut off in mid-flow: the worst case, since a pause lets the work catch up."""
    samples, _ = joined(passages("speech/clean", longest_s))
    readings = []
    for start in range(0, 20 * SAMPLE_RATE, 4 * SAMPLE_RATE):
        began = time.process_time()
        recognizer.transcribe(samples[start : start + 4 * SAMPLE_RATE], sample_rate=SAMPLE_RATE)
        readings.append(time.process_time() - began)
    print(f"reading 4 s: {(reading := statistics.median(readings)):.2f} s of CPU time")
    ratios = []
    for length in (*(round(s * SAMPLE_RATE) for s in (2, 3.9, 4.1, 5, 6, 7, 8, 9, 10, 15)), len(samples)):
        ratios.append(time_ending(dictator, samples[:length]) / reading)
        print(f"  after {length / SAMPLE_RATE:5.1f} s: {ratios[-1]:.2f} times that")
    print(f"median {statistics.median(ratios):.2f}, worst {max(ratios):.2f}")


def measure_accuracy(pipeline: Pipeline) -> None:
    """What the short windows and the bias cost on speech that has no spoken marks."""
    samples, reference = joined(passages("speech/clean", 40) + passages("speech/other", 90))
    for plain in (True, False):
        using = pipeline.changed(plain=plain)
        dictated = dictate(Dictator(using, Replacements({})), samples)
        whole = speechseq.Recognizer(using).transcribe(samples, sample_rate=SAMPLE_RATE).text
        rates = (f"{wer([reference], [text]):.2f}" for text in (dictated, whole))
        print(f"{plain=}, {len(reference.split())} words: WER", " dictated, ".join(rates), "as a file")


def main(what: str, *arguments: str) -> None:
    pipeline = load_pipeline(threads=1, fillers="drop")
    dictator = Dictator(pipeline, Replacements({}))
    if what == "marks":
        measure_marks(dictator, list(arguments or VOICES))
    elif what == "names":
        names.measure_text()
        names.measure_speech(dictator)
    elif what == "accuracy":
        measure_accuracy(pipeline)
    else:
        measure_latency(speechseq.Recognizer(pipeline), dictator, float(arguments[0]) if arguments else 60)


if __name__ == "__main__":
    main(*sys.argv[1:])
