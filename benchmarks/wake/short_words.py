"""Words said alone: how many come out empty, and how many sounds without speech get words instead."""

import argparse

import numpy as np

import speechseq
from benchmarks.wake.commands import HALVES
from export.testbed.corpus import clips
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE


def cut_loudest_second(samples: Floats) -> Floats:
    energies = np.cumsum(np.pad(samples, SAMPLE_RATE // 10) ** 2, dtype=np.float64)
    loudest = int((energies[SAMPLE_RATE // 5 :] - energies[: len(samples)]).argmax())
    return samples[max(loudest - SAMPLE_RATE // 2, 0) :][:SAMPLE_RATE]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="test")
    parser.add_argument("--live", action="store_true", help="as a stream's finals, not as files")
    arguments, recognizer = parser.parse_args(), speechseq.load(plain=True)

    def read(samples: Floats) -> str:
        if not arguments.live:
            return recognizer.transcribe(samples, sample_rate=SAMPLE_RATE).text
        stream = recognizer.stream(partials=False)
        return " ".join(e.text for e in stream.feed(samples) + stream.finish() if e.type == "final").strip()

    words = clips("speech/short-words")[HALVES[arguments.half]]
    texts = [read(clip.samples()) for clip in words]
    right = sum(text == clip.text for text, clip in zip(texts, words, strict=True))
    print(f"{len(words)} words: {texts.count('')} empty, {right} right", flush=True)
    noises = [clip.samples() for clip in clips("noise/events") if clip.path.name.startswith("5-")]
    for name, sounds in (("whole", noises), ("loudest second", [*map(cut_loudest_second, noises)])):
        print(f"{len(sounds)} clips without speech, {name}: {[*filter(None, map(read, sounds))]}", flush=True)


if __name__ == "__main__":
    main()
