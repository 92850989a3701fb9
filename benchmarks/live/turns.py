"""Turn-taking: how soon `speech_start` comes and what fools it, and what each pause costs in conversations.

python -m benchmarks.live.turns activity [MUSIC...]  # with any files of instrumental music
python -m benchmarks.live.turns pauses WORDS.json    # the calls' words are kept there, and replayed
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import speechseq
from benchmarks.live.captions import hiss
from export.testbed.corpus import DATA, clips, decode
from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, HOP, SAMPLE_RATE, frames_in, seconds
from speechseq.decoding.words import FrameWord
from speechseq.defaults import PauseChoice
from speechseq.live.endpointer import Endpointer
from speechseq.live.turn_options import TurnOptions

PAUSES: tuple[PauseChoice, ...] = (0.4, 0.6, 0.8, 1.0, 1.5, 2.0, "auto")
_LONGEST_HESITATION_S = 3.0  # a speaker who is silent for longer has given up the turn
_ONSET_DB = 25  # below the loudest 10 ms


def find_boundaries(
    samples: Floats, pause: PauseChoice | None = None, words: Sequence[FrameWord] = ()
) -> Iterator[tuple[str, int]]:
    """Each with the frame in which it is sent. The words stand in for the recogniser."""

    def begin(start: int) -> Any:
        def read(_: Timeline, end: int) -> Any:
            return SimpleNamespace(words=[w for w in words if start < w.end <= end], is_unfinished=False)

        return SimpleNamespace(since=start, read=read)

    timeline, endpointer = Timeline(80), Endpointer(TurnOptions(pause), begin, len(samples))
    for start in range(0, len(samples), FRAME):
        timeline.feed(samples[start : start + FRAME])
        timeline.forget_before(timeline.end - 400)
        yield from ((kind, timeline.end) for kind, _ in endpointer.follow(timeline))


def speech_starts(samples: Floats) -> Iterator[float]:
    return (seconds(frame) for kind, frame in find_boundaries(samples) if kind == "start")


def in_quiet_room(sound: Floats, lead: int) -> Floats:
    padded = np.pad(sound, (SAMPLE_RATE + lead, SAMPLE_RATE // 2))
    return padded + 0.3 * hiss(len(padded) / SAMPLE_RATE)


def measure_activity(*music: str) -> None:
    rng, words = np.random.default_rng(0), clips("speech/short-words")
    for name, chosen in (
        ("single words", words),
        ("of which yes", [clip for clip in words if clip.text == "yes"]),
        ("sentences", clips("speech/other", "quick.jsonl")),
    ):
        delays = []
        for clip in chosen:
            sound, lead = clip.samples()[: 3 * SAMPLE_RATE // 2], int(rng.integers(FRAME))
            energy = np.convolve(sound**2, np.ones(HOP), "same")
            onset = 1 + (lead + np.argmax(energy > energy.max() / 10 ** (_ONSET_DB / 10))) / SAMPLE_RATE
            delays.append(next(speech_starts(in_quiet_room(sound, lead)), np.inf) - onset)
        late = np.array(delays)
        print(
            f"{len(late)} {name}: median {1000 * np.median(late):.0f} ms, {np.mean(late <= 0.25):.0%} within "
            f"250 ms, {np.mean(late <= 0.4):.0%} within 400 ms, {np.isinf(late).sum()} never"
        )
    for path in (*(clip.path for clip in clips("noise/household")), *map(Path, music)):
        count = len(list(speech_starts(samples := decode(path))))
        print(f"{path.stem}, {len(samples) / SAMPLE_RATE:.0f} s: {count} false starts")
    events = map(json.loads, (DATA / "noise/events/manifest.jsonl").read_text(encoding="utf-8").splitlines())
    held_out = [event for event in events if event["audio"].startswith("5-")]
    fooled = Counter(
        event["label"]
        for event in held_out
        if any(speech_starts(in_quiet_room(decode(DATA / "noise/events" / event["audio"]), 0)))
    )
    print(f"{fooled.total()} of {len(held_out)} other sounds give a false start: {dict(fooled)}")


def record_words(calls: list[dict[str, Any]]) -> dict[str, list[tuple[str, int, int]]]:
    recognizer = speechseq.load(plain=True)
    return {
        name: [
            (word.word, frames_in(word.start), frames_in(word.end))
            for segment in recognizer.transcribe(DATA / "speech/conversations" / name).segments
            for word in segment.words
        ]
        for name in (call["audio"] for call in calls)
    }


def turns_of(call: dict[str, Any]) -> Iterator[range]:
    """The frames of all that one person says before the other speaks."""
    turns: list[list[Any]] = []
    for start, end, speaker, text in call["turns"]:
        if all(word[0] in "[<" for word in text.split()):  # as "[noise]"
            continue
        if turns and turns[-1][2] == speaker and start - turns[-1][1] <= _LONGEST_HESITATION_S:
            turns[-1][1] = end
        else:
            turns.append([start, end, speaker])
    for before, (start, end, _), after in zip([[0, 0], *turns], turns, [*turns[1:], [np.inf]], strict=False):
        yield range(
            frames_in(max(start - 0.4, min(before[1], start))), frames_in(min(end + 0.4, max(after[0], end)))
        )


def replay(
    samples: Floats, turn: range, said: list[tuple[str, int, int]]
) -> Iterator[tuple[PauseChoice, bool, float]]:
    """For each pause, whether it cut the turn short, and its wait after the last word. Silence follows."""
    words = [FrameWord(text, a - turn.start, b - turn.start, 1.0) for text, a, b in said if b in turn]
    samples = np.pad(samples[turn.start * FRAME : turn.stop * FRAME], (0, 4 * SAMPLE_RATE))
    for pause in PAUSES if words else ():
        ends = [frame for kind, frame in find_boundaries(samples, pause, words) if kind == "end"]
        first, last = words[0].end, words[-1].end
        wait = next((frame - last for frame in ends if frame >= last), 0)
        yield pause, any(first <= frame < last for frame in ends), seconds(wait)


def measure_pauses(store: str) -> None:
    lines = (DATA / "speech/conversations/manifest.jsonl").read_text(encoding="utf-8").splitlines()
    # In the meetings people talk over each other, so a pause does not mark their turns.
    calls = [entry for entry in map(json.loads, lines) if entry["audio"].startswith("call-")]
    if not (path := Path(store)).exists():
        path.write_text(json.dumps(record_words(calls)), encoding="utf-8")
    outcomes: dict[PauseChoice, list[tuple[bool, float]]] = {pause: [] for pause in PAUSES}
    for name, words in json.loads(path.read_text(encoding="utf-8")).items():
        samples = decode(DATA / "speech/conversations" / name)
        for turn in turns_of(next(call for call in calls if call["audio"] == name)):
            for pause, was_cut, wait in replay(samples, turn, words):
                outcomes[pause].append((was_cut, wait))
    for pause, results in outcomes.items():
        cut, waits = np.array(results).T
        print(
            f"{pause:>4}: waits {np.median(waits):.2f} s (median), {waits.mean():.2f} s (mean), "
            f"and cuts {cut.sum():.0f} of {len(cut)} turns short"
        )


if __name__ == "__main__":
    measures: dict[str, Any] = {
        "activity": measure_activity,
        "pauses": measure_pauses,
    }
    measures[sys.argv[1]](*sys.argv[2:])
