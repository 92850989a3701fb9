"""Punctuation and capitals against the texts of interviews and of Common Voice, and what they cost.

python -m benchmarks.text.readable [interviews|quality|time] [MODEL]
"""

import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

import speechseq
from export.testbed.corpus import clips, joined, passages, wer
from export.testbed.marks import Written, list_interviews, paired, reference_of, score_marks, written
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_MODEL

GROUP = 5
PAUSE_SECONDS = 0.7


def tally(references: Iterable[list[Written]], outputs: Iterable[str]) -> dict[str, float]:
    """The mark after a recording's last word is left out, since it is always there."""
    counts = Counter[str]()
    for reference, output in zip(references, map(written, outputs), strict=True):
        for side in filter(None, (reference := list(reference), output)):
            side[-1] = side[-1]._replace(mark="")
        for wanted, given in paired(reference, output):
            for mark in ("ends_sentence", "has_comma"):
                sides = [bool(word and getattr(word, mark)) for word in (wanted, given)]
                counts.update({mark: sum(sides), f"{mark} right": 2 * all(sides)})
            if wanted and given and wanted.word.lower() == given.word.lower():
                counts.update(words=1, cased=wanted.word == given.word)
    return {
        "sentence-end F1": counts["ends_sentence right"] / counts["ends_sentence"],
        "comma F1": counts["has_comma right"] / counts["has_comma"],
        "cased rightly": counts["cased"] / counts["words"],
    }


def without_pauses(samples: Floats, words: Sequence[speechseq.Word]) -> Floats:
    return samples[
        max(round((words[0].start - 0.1) * SAMPLE_RATE), 0) : round((words[-1].end + 0.15) * SAMPLE_RATE)
    ]


def with_pause(samples: Floats, words: Sequence[speechseq.Word]) -> Floats:
    """The clip's own quietest 0.1 s, repeated at the quietest point between its two middle words."""
    blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    energy = blocks.var(axis=1)
    before, after = words[len(words) // 2 - 1 : len(words) // 2 + 1]
    first, last = round(before.end * 100) - 4, round(after.start * 100) + 4
    cut = first + int(energy[first:last].argmin())
    quiet = int(np.convolve(energy + (energy == 0), np.ones(10), "valid").argmin())
    pause = np.resize(blocks[quiet : quiet + 10], round(PAUSE_SECONDS * SAMPLE_RATE))
    return np.concatenate([samples[: 160 * cut], pause, samples[160 * cut :]])


def quality(recognizer: speechseq.Recognizer) -> None:
    def read(parts: Iterable[Floats]) -> str:
        return recognizer.transcribe(np.concatenate(list(parts)), sample_rate=SAMPLE_RATE).text

    everything = clips("speech/commonvoice")
    groups = [everything[start : start + GROUP] for start in range(0, len(everything), GROUP)]
    references, sounds = list(map(reference_of, groups)), {clip: clip.samples() for clip in everything}
    apart = {clip: recognizer.transcribe(sounds[clip], sample_rate=SAMPLE_RATE) for clip in everything}
    texts, outputs = (
        [" ".join(c.text for c in g) for g in groups],
        [read(map(sounds.__getitem__, g)) for g in groups],
    )
    alone = wer(texts, [" ".join(apart[clip].text for clip in group) for group in groups])
    print(f"WER {alone:.2f} apart, {wer(texts, outputs):.2f} joined in fives")
    tight = [
        read(without_pauses(sounds[c], apart[c].words) for c in group if apart[c].words) for group in groups
    ]
    for name, results in (("joined", outputs), ("pauses cut out", tight)):
        print(
            f"{name}: {', '.join(f'{key} {value:.3f}' for key, value in tally(references, results).items())}"
        )
    long = [
        c
        for c in everything
        if len(apart[c].words) >= 6 and not any(w.ends_sentence for w in written(c.text)[:-1])
    ]
    for name, results in (
        ("as spoken", [apart[clip].text for clip in long]),
        (f"with {PAUSE_SECONDS} s of pause", [read([with_pause(sounds[c], apart[c].words)]) for c in long]),
    ):
        broken = sum(any(word.ends_sentence for word in written(text)[:-1]) for text in results)
        print(f"sentences with a false end inside, {name}: {broken} of {len(long)}")


def measure_interviews(recognizer: speechseq.Recognizer) -> None:
    interviews = list_interviews(fitted=False)
    outputs = [recognizer.transcribe(clip.path).text for clip in interviews]
    scores = score_marks([clip.text for clip in interviews], outputs)
    print("F1 in held-out interviews:", ", ".join(f"{name} {score:.3f}" for name, score in scores.items()))


def cost(recognizer: speechseq.Recognizer) -> None:
    samples, _ = joined(passages("speech/clean", 300))

    def seconds_for(plain: bool) -> float:
        started = time.perf_counter()
        recognizer.using(plain=plain).transcribe(samples, sample_rate=SAMPLE_RATE)
        return time.perf_counter() - started

    recognizer.transcribe(samples[: 90 * SAMPLE_RATE], sample_rate=SAMPLE_RATE)  # opens the workers' session
    ratios = [seconds_for(plain=False) / seconds_for(plain=True) for _ in range(3)]
    print(
        f"{statistics.median(ratios):.2f} times the time of --plain ({min(ratios):.2f} to {max(ratios):.2f})"
    )


def main(part: str = "", model: str = DEFAULT_MODEL) -> None:
    recognizer = speechseq.load(model, device="cpu")
    for name, measure in {"interviews": measure_interviews, "quality": quality, "time": cost}.items():
        if part in ("", name):
            measure(recognizer)


if __name__ == "__main__":
    main(*sys.argv[1:])
