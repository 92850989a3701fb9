"""Live captions against the file result on the same audio: accuracy, commit lag and processing time."""

import statistics

import speechseq
from benchmarks.corpus import DATA, joined, passages, wer
from speechseq.audio.sources import AudioArray
from speechseq.audio.units import SAMPLE_RATE
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.running import listen_to


def measure(recognizer: speechseq.Recognizer, folder: str, seconds: float = 600) -> None:
    samples, text = joined(passages(folder, seconds))
    outcome = listen_to(recognizer, Utterance(DATA / folder, text), lambda: AudioArray(samples, SAMPLE_RATE))
    live = outcome.live
    assert live
    print(f"{folder}, {outcome.seconds:.0f} s, {len(text.split())} words")
    for name, output in (("file", outcome.file_text), ("finals", live.finals), ("commits", live.commits)):
        print(f"  WER of the {name}: {wer([text], [output]):.2f}")
    print(f"  mean commit lag: {1000 * statistics.mean(live.lags):.0f} ms, without computing")
    share, step = live.computing / outcome.seconds, recognizer.stream().step
    print(f"  computing: {share:.2f} of real time, {1000 * step * share:.0f} ms a step")


if __name__ == "__main__":
    loaded = speechseq.load(plain=True)
    for name in ("speech/clean", "speech/other"):
        measure(loaded, name)
