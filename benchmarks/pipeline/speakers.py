"""Who said it: python -m benchmarks.pipeline.speakers [real|interviews|formats|short|long]

`real` times the recogniser and the diarizer on the calls and meetings. `interviews` takes each word's true
speaker from the text. `formats` counts speakers in copies of all those. `short` has readers whose sound
changes, and turns without pauses. `long` runs the diarizer alone, with a made-up word every 0.3 s.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

import speechseq
from export.testbed.campplus import export_campplus
from export.testbed.corpus import DATA, Clip, clips, decode, read_conversations
from export.testbed.simulated_conversations import Condition, join_clips, simulate, transmit
from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.spooled import SpooledRecording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.marks import plain
from speechseq.evaluation.scores.diarization import count_errors, summarise
from speechseq.models.speakers.diarizer import Diarizer
from speechseq.models.speakers.loading import SpeakerModels
from speechseq.pipeline.attribution import Speakers
from speechseq.pipeline.speakers import TurnFinder, run_to_end
from speechseq.results import Turn, Word
from speechseq.runtime.devices import default_threads
from speechseq.settings import Settings

HEADER = "| | DER | missed | false alarm | confusion | wrong-speaker words | right count |"
Counts = dict[str, float]
_LONG_CASES: list[tuple[int, Condition]] = [(8, "room"), (2, "telephone")]
_SITTINGS: list[tuple[Condition, int]] = [("telephone", 1), ("room", 1), ("clean", 2), ("telephone", 2)]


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
            speakers = run_to_end(finder.find(AudioFile(path), spool))
        words, turns = speakers.attribute(heard[-1]), speakers.list_turns()
        spent += np.diff([*times, time.process_time()])
        counts[kind_of(path)].append(count_errors(reference, turns, words, spool.duration or 0))
    print(HEADER, *(format_row(*item) for item in counts.items()), sep="\n")
    print(
        f"CPU: {spent[0]:.0f} s for --plain and {spent[1]:.0f} s more, so {spent.sum() / spent[0]:.2f} times"
    )
    return heard


def score_by_text(turns: Sequence[tuple[str, str]], words: Sequence[Word]) -> Counts:
    """`turns` are speakers with their texts. A word is judged if it lines up with the same word there."""
    said = [(plain(word), speaker) for speaker, text in turns for word in text.replace("-", " ").split()]
    matcher = SequenceMatcher(None, [plain(word.word) for word in words], [word for word, _ in said], False)
    reference = [
        Turn(words[at + step].start, words[at + step].end, said[there + step][1])
        for at, there, length in matcher.get_matching_blocks()
        for step in range(length)
    ]
    found = [Turn(word.start, word.end, word.speaker or "") for word in words]
    return count_errors(reference, found, words, words[-1].end)


def measure_interviews() -> None:
    recognizer = speechseq.load(device="cpu", speakers="auto", speaker_model=export_campplus())
    folder = DATA / "speech/interviews"
    for entry in map(json.loads, (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines()):
        words = recognizer.transcribe(folder / entry["audio"]).words
        counts = score_by_text([turn[2:] for turn in entry["turns"]], words)
        wrong = f"{counts['wrong_words']} of {counts['words']} words wrong"
        print(f"{entry['audio']}: {counts['found_speakers']} speakers, {wrong}", flush=True)


def count_speakers(diarizer: Diarizer, samples: Floats) -> int:
    return len({span.label for span in run_to_end(diarizer.diarize(samples)).spans})


def measure_formats() -> None:
    """The copies are made by the `ffmpeg` program."""
    diarizer = SpeakerModels(default_threads()).load(export_campplus())
    for path in (*read_conversations(), *(clip.path for clip in clips("speech/interviews"))):
        with tempfile.TemporaryDirectory() as scratch:
            copies = [Path(scratch, f"copy.{ending}") for ending in ("wav", "mp3")]
            for copy in copies:
                subprocess.run(["ffmpeg", "-v", "error", "-i", path, "-ar", "16000", copy], check=True)
            counts = [count_speakers(diarizer, decode(file)) for file in (path, *copies)]
        print(f"{path.stem}: {counts} from Opus, WAV and MP3", flush=True)


def make_sittings(condition: Condition, is_same: bool) -> list[Floats]:
    """15 s of each reader, and then 12 s of the same or of another in that condition."""
    voices, random = group_voices("speech/clean", "speech/other"), np.random.default_rng(0)
    recordings = []
    for index, voice in enumerate(voices):
        later = voice if is_same else voices[index - 1]
        first, second = join_clips(voice[:6])[0][: 15 * SAMPLE_RATE], join_clips(later[6:12])[0]
        both = np.concatenate([first, transmit(second[: 12 * SAMPLE_RATE], condition, random)])
        recordings.append(both + random.standard_normal(len(both), np.float32) * np.float32(3e-4))
    return recordings


def make_quick_turns() -> list[tuple[Floats, list[Turn]]]:
    """Pairs of readers, with four short utterances each."""
    voices = group_voices("speech/clean", "speech/other")
    short = [some[:4] for voice in voices if len(some := [c for c in voice if c.duration < 4.5]) >= 4]
    pairs = zip(short[::2], short[1::2], strict=False)
    return [join_clips([clip for both in zip(*pair, strict=True) for clip in both]) for pair in pairs]


def measure_short() -> None:
    recognizer = speechseq.load(device="cpu", speakers="auto", speaker_model=export_campplus())
    diarizer, counts = SpeakerModels(default_threads()).load(export_campplus()), []
    for samples, reference in make_quick_turns():
        heard = recognizer.transcribe(samples, sample_rate=SAMPLE_RATE)
        counts.append(count_errors(reference, heard.turns, heard.words, reference[-1].end))
    print(HEADER, format_row("quick turns", counts), sep="\n", flush=True)
    for condition, people in _SITTINGS:
        found = [count_speakers(diarizer, samples) for samples in make_sittings(condition, people == 1)]
        print(
            f"{people} in two sittings, {condition}: {found.count(people)} of {len(found)} right", flush=True
        )


def group_voices(*folders: str) -> list[list[Clip]]:
    voices = defaultdict[str, list[Clip]](list)
    for clip in (clip for folder in folders for clip in clips(folder)):
        voices[clip.speaker].append(clip)
    return list(voices.values())


def measure_simulated(name: str, samples: Floats, reference: Sequence[Turn]) -> None:
    diarizer, started = SpeakerModels(default_threads()).load(export_campplus()), time.process_time()
    speakers = Speakers(run_to_end(diarizer.diarize(samples)))
    spent, seconds = time.process_time() - started, len(samples) / SAMPLE_RATE
    starts = [float(start) for turn in reference for start in np.arange(turn.start, turn.end - 0.24, 0.3)]
    words = speakers.attribute([Word("a", at, at + 0.24, 1) for at in sorted(starts)])
    counts = count_errors(reference, speakers.list_turns(), words, seconds)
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


_MEASURES = {
    "real": measure_real,
    "interviews": measure_interviews,
    "formats": measure_formats,
    "short": measure_short,
    "long": measure_long,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or _MEASURES:
        _MEASURES[name]()
