"""Dictation: how many synthetic dictations come out exact, and how long the last word takes.

python -m benchmarks.dictation marks [VOICE...]    # needs flite and espeak-ng
python -m benchmarks.dictation latency [SECONDS]
python -m benchmarks.dictation accuracy
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import speechseq
from benchmarks.corpus import decode, joined, passages, wer
from speechseq.arrays import Floats
from speechseq.audio.units import FRAME, FRAME_SECONDS, SAMPLE_RATE
from speechseq.dictation.dictation import Dictation, Dictator
from speechseq.dictation.replacements import Replacements
from speechseq.recognizer import pipeline_of

VOICES = ("flite:kal16", "flite:rms", "flite:slt", "espeak-ng:en-us")
# What is said, with "|" for a pause of 2 s, and what must be written.
CASES = {
    "Dear Sarah comma new paragraph": "Dear Sarah,\n\n",
    "Thanks for your letter period I will answer it soon period": (
        "Thanks for your letter. I will answer it soon."
    ),
    "Are you coming tonight question mark": "Are you coming tonight?",
    "That is wonderful exclamation mark": "That is wonderful!",
    "We need three things colon bread comma milk comma and butter full stop": (
        "We need three things: bread, milk, and butter."
    ),
    "She called it open quote a small problem close quote period": 'She called it "a small problem".',
    "Best regards comma new line Peter": "Best regards,\nPeter",
    "The report is ready period Send it today scratch that Please read it first period": (
        "The report is ready. Please read it first."
    ),
    "I would like to book a table for | four people": "I would like to book a table for four people.",
    "Please send me the | latest version | period": "Please send me the latest version.",
    "It rained for a long period of time": "It rained for a long period of time.",
    "The colon is part of the large intestine": "The colon is part of the large intestine.",
    "There is a question mark over it": "There is a question mark over it.",
    "They launched a new line of shoes period": "They launched a new line of shoes.",
    "The car came to a full stop": "The car came to a full stop.",
    "It is common to feel calmer afterwards": "It is common to feel calmer afterwards.",
}


def synthesise(said: str, voice: str) -> Floats:
    program, name = voice.split(":")
    parts = [np.zeros(SAMPLE_RATE // 4, np.float32)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "said.wav")
        for at, text in enumerate(said.split("|")):
            flags = ["-voice", name, "-o", path, "-t"] if program == "flite" else ["-v", name, "-w", path]
            subprocess.run([program, *map(str, flags), text], check=True)
            parts += [np.zeros(2 * SAMPLE_RATE * bool(at), np.float32), decode(path)]
    samples = np.concatenate(parts)
    return samples + 3e-4 * np.random.default_rng(0).standard_normal(len(samples), np.float32)


def dictate(dictator: Dictator, samples: Floats) -> str:
    dictation = Dictation(dictator)
    for start in range(0, len(samples), FRAME):
        dictation.feed(samples[start : start + FRAME])
        dictation.write()
    return dictation.finish()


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


def measure_accuracy(recognizer: speechseq.Recognizer) -> None:
    """What the short windows and the bias cost on speech that has no spoken marks."""
    samples, reference = joined(passages("speech/clean", 40) + passages("speech/other", 90))
    for plain in (True, False):
        using = recognizer.using(plain=plain)
        dictated = dictate(Dictator(pipeline_of(using), Replacements({})), samples)
        whole = using.transcribe(samples, sample_rate=SAMPLE_RATE).text
        rates = (f"{wer([reference], [text]):.2f}" for text in (dictated, whole))
        print(f"{plain=}, {len(reference.split())} words: WER", " dictated, ".join(rates), "as a file")


def main(what: str, *arguments: str) -> None:
    recognizer = speechseq.load(threads=1, fillers="drop")
    dictator = Dictator(pipeline_of(recognizer), Replacements({}))
    if what == "marks":
        measure_marks(dictator, list(arguments or VOICES))
    elif what == "accuracy":
        measure_accuracy(recognizer)
    else:
        measure_latency(recognizer, dictator, float(arguments[0]) if arguments else 60)


if __name__ == "__main__":
    main(*sys.argv[1:])
