"""Turn-taking: how soon `speech_start` comes and what fools it, and what each pause costs in conversations.

python -m benchmarks.live.turns activity
python -m benchmarks.live.turns pauses WORDS.json    # the calls' words are kept there, and replayed
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import speechseq
from benchmarks.live.captions import hiss
from export.testbed.corpus import DATA, clips, decode
from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, HOP, SAMPLE_RATE, frames_in, seconds
from speechseq.defaults import PauseChoice
from speechseq.live.activity import SpeechTracker
from speechseq.live.endpointing import Endpointer
from speechseq.live.utterance import LiveUtterance

PAUSES: tuple[PauseChoice, ...] = (0.4, 0.6, 0.8, 1.0, 1.5, 2.0, "auto")
_LONGEST_HESITATION_S = 3.0  # a speaker who is silent for longer has given up the turn
_ONSET_DB = 25  # below the loudest 10 ms
Steps = list[tuple[int, list[tuple[str, int]]]]  # each step's edge, and its last words with their ends


def timeline_of(samples: Floats) -> Timeline:
    timeline = Timeline(80)
    timeline.feed(samples)
    timeline.finish()
    return timeline


def speech_starts(samples: Floats) -> Iterator[float]:
    """When they would be sent, with a pause of 1 s."""
    timeline, tracker, is_speaking = timeline_of(samples), SpeechTracker(), False
    while tracker.position < timeline.end:
        tracker.advance(timeline)
        if not is_speaking and tracker.find_onset(timeline) is not None:
            is_speaking = True
            yield seconds(tracker.position)
        if tracker.speech_end and seconds(tracker.position - tracker.speech_end) >= 1:
            is_speaking = False
            tracker.forget_before(tracker.position)


def in_quiet_room(sound: Floats, lead: int) -> Floats:
    padded = np.pad(sound, (SAMPLE_RATE + lead, SAMPLE_RATE // 2))
    return padded + 0.3 * hiss(len(padded) / SAMPLE_RATE)


def measure_activity() -> None:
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
    for clip in clips("noise/household"):
        count = len(list(speech_starts(clip.samples())))
        print(f"{clip.path.stem}, {clip.duration:.0f} s: {count} false starts")
    events = map(json.loads, (DATA / "noise/events/manifest.jsonl").read_text(encoding="utf-8").splitlines())
    held_out = [event for event in events if event["audio"].startswith("5-")]
    fooled = Counter(
        event["label"]
        for event in held_out
        if any(speech_starts(in_quiet_room(decode(DATA / "noise/events" / event["audio"]), 0)))
    )
    print(f"{fooled.total()} of {len(held_out)} other sounds give a false start: {dict(fooled)}")


def record_words(calls: list[dict[str, Any]]) -> dict[str, Steps]:
    recognizer, step, recorded = speechseq.load(plain=True), LiveUtterance.step, dict[str, Steps]()

    def recording_step(utterance: LiveUtterance, timeline: Timeline, *others: Any) -> Any:
        words = step(utterance, timeline, *others)
        recorded.setdefault(name, []).append((timeline.end, [(word.text, word.end) for word in words[-4:]]))
        return words

    with patch.object(LiveUtterance, "step", recording_step):
        for name in (call["audio"] for call in calls):
            recognizer.stream().feed(decode(DATA / "speech/conversations" / name))
    return recorded


def words_at(steps: Steps, now: int, span: range) -> list[tuple[str, int]]:
    """Those that end in the span, as they were known at frame `now`."""
    words: list[tuple[str, int]] = []
    for edge, newest in steps:
        if span.start < edge <= now and newest:
            words = [word for word in words if word[1] < newest[0][1] - 1] + newest
    return [(text, end) for text, end in words if end in span]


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


def replay(samples: Floats, turn: range, steps: Steps) -> Iterator[tuple[PauseChoice, bool, float]]:
    """For each pause, whether it cut the turn short, and its wait after the last word. Silence follows."""
    if not (spoken := words_at(steps, turn.stop + 12, turn)):
        return
    timeline = timeline_of(np.pad(samples[turn.start * FRAME : turn.stop * FRAME], (0, 4 * SAMPLE_RATE)))
    tracker, endpointers = SpeechTracker(), {pause: Endpointer(pause) for pause in PAUSES}
    cuts: dict[PauseChoice, list[int]] = {pause: [turn.start] for pause in PAUSES}
    while tracker.position < timeline.end:
        tracker.advance(timeline)
        heard = words_at(steps, now := turn.start + tracker.position, turn)
        speech_end = max(tracker.speech_end or 0, heard[-1][1] - turn.start if heard else 0)
        for pause, endpointer in endpointers.items():
            endpointer.tracker, words = tracker, [text for text, end in heard if end > cuts[pause][-1]]
            is_open = turn.start + speech_end > cuts[pause][-1]
            if is_open and endpointer.has_ended(timeline, speech_end, partial(list, words)):
                cuts[pause].append(now)
    first, last = spoken[0][1], spoken[-1][1]
    for pause, frames in cuts.items():
        wait = next((frame - last for frame in frames if frame >= last), 0)
        yield pause, any(first <= frame < last for frame in frames[1:]), seconds(wait)


def measure_pauses(store: str) -> None:
    lines = (DATA / "speech/conversations/manifest.jsonl").read_text(encoding="utf-8").splitlines()
    # In the meetings people talk over each other, so a pause does not mark their turns.
    calls = [entry for entry in map(json.loads, lines) if entry["audio"].startswith("call-")]
    if not (path := Path(store)).exists():
        path.write_text(json.dumps(record_words(calls)), encoding="utf-8")
    outcomes: dict[PauseChoice, list[tuple[bool, float]]] = {pause: [] for pause in PAUSES}
    for name, steps in json.loads(path.read_text(encoding="utf-8")).items():
        samples = decode(DATA / "speech/conversations" / name)
        for turn in turns_of(next(call for call in calls if call["audio"] == name)):
            for pause, was_cut, wait in replay(samples, turn, steps):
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
