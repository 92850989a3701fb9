"""Who said it: python -m benchmarks.pipeline.speakers [real|long]

`real` times the recogniser and the diarizer on the calls and meetings. `long` runs the
diarizer alone on simulated conversations, with a made-up word every 0.3 s.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import speechseq
from export.testbed.campplus import export_campplus
from export.testbed.corpus import Clip, clips, read_conversations
from export.testbed.simulated_conversations import Condition, simulate
from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.spooled import SpooledRecording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.evaluation.scores.diarization import count_errors, summarise
from speechseq.models.speakers.loading import SpeakerModels
from speechseq.pipeline.speakers import SpeakerAttribution, TurnFinder, run_to_end
from speechseq.results import Turn, Word
from speechseq.runtime.devices import default_threads
from speechseq.settings import Settings

HEADER = "| | DER | missed | false alarm | confusion | wrong-speaker words | right count |"
Counts = dict[str, float]
_LONG_CASES: list[tuple[int, Condition]] = [(8, "room"), (2, "telephone")]


def kind_of(path: Path) -> str:
    return path.name.partition("-")[0] + "s"


def format_row(name: str, counts: Sequence[Counts]) -> str:
    totals = summarise(counts)
    shares = " | ".join(f"{totals[key]:.1f}" for key in ("der", "missed", "false_alarm", "confusion"))
    wrong = f"{totals['wrong_speaker_words']:.1f}% of {totals['words']}"
    return f"| {name} | {shares} | {wrong} | {totals['right_counts']} of {len(counts)} |"


def measure_real() -> list[tuple[Word, ...]]:
    """Also gives each recording's words."""
    recognizer = speechseq.load(device="cpu", plain=True, threads=1)
    finder = TurnFinder(SpeakerModels().load(export_campplus()), Settings(speakers="auto"))
    counts, spent, heard = defaultdict[str, list[Counts]](list), np.zeros(2), []
    for path, reference in read_conversations().items():
        times = [time.process_time()]
        heard.append(recognizer.transcribe(path).words)
        times.append(time.process_time())
        with SpooledRecording() as spool:
            turns = run_to_end(finder.find(AudioFile(path), spool))
        words = list(map(SpeakerAttribution(turns).attribute, heard[-1]))
        spent += np.diff([*times, time.process_time()])
        counts[kind_of(path)].append(count_errors(reference, turns, words, spool.duration or 0))
    print(HEADER, *(format_row(*item) for item in counts.items()), sep="\n")
    print(
        f"CPU: {spent[0]:.0f} s for --plain and {spent[1]:.0f} s more, so {spent.sum() / spent[0]:.2f} times"
    )
    return heard


def group_voices(*folders: str) -> list[list[Clip]]:
    voices = defaultdict[str, list[Clip]](list)
    for clip in (clip for folder in folders for clip in clips(folder)):
        voices[clip.speaker].append(clip)
    return list(voices.values())


def measure_simulated(name: str, samples: Floats, reference: Sequence[Turn]) -> None:
    diarizer, started = SpeakerModels(default_threads()).load(export_campplus()), time.process_time()
    turns = run_to_end(diarizer.diarize(samples))
    spent, seconds = time.process_time() - started, len(samples) / SAMPLE_RATE
    starts = [float(start) for turn in reference for start in np.arange(turn.start, turn.end - 0.24, 0.3)]
    words = list(map(SpeakerAttribution(turns).attribute, (Word("a", at, at + 0.24, 1) for at in starts)))
    counts = count_errors(reference, turns, words, seconds)
    print(format_row(name, [counts]), f"{counts['found_speakers']} found, {spent:.0f} s of CPU", flush=True)


def measure_long() -> None:
    voices, random = group_voices("speech/clean", "speech/other"), np.random.default_rng(0)
    print(HEADER)
    for count, condition in _LONG_CASES:
        chosen = [voices[index] for index in random.choice(len(voices), count, replace=False)]
        measure_simulated(f"{count} voices, {condition}", *simulate(chosen, 3600, condition, seed=count))
    # Nobody reads for an hour here, so the reader with the most chapters starts again.
    reader = max(voices, key=lambda voice: len({clip.path.name.split("-")[1] for clip in voice}))
    measure_simulated("one reader", *simulate([reader], 3600, "clean", seed=1))


if __name__ == "__main__":
    if "real" in (sys.argv[1:] or ["real"]):
        measure_real()
    if "long" in (sys.argv[1:] or ["long"]):
        measure_long()
