"""Captions each WAV file with one engine, with a new guess after each block. Only that engine is imported."""

import time
from collections.abc import Callable
from typing import Any

from benchmarks.peers.recognisers import open_sherpa_onnx, read_samples
from benchmarks.peers.reporting import read_job, report, seconds_since_start

BLOCK = 7680  # 0.48 s, as often as ours guesses

Captioner = Callable[[list[Any]], str]


def ours(model: str, threads: int, partials: bool) -> Captioner:
    import speechseq

    recognizer = speechseq.load(model, device="cpu", threads=threads, plain=True)

    def caption(blocks: list[Any]) -> str:
        stream = recognizer.stream(partials=partials)
        events = [event for block in blocks for event in stream.feed(block)] + stream.finish()
        return " ".join(event.text for event in events if event.type == "final")

    return caption


def sherpa_onnx(model: str, threads: int) -> Captioner:
    """It cannot stream these weights, so each guess reads the utterance so far again."""
    import numpy as np

    read = open_sherpa_onnx(model, threads, "int8")
    return lambda blocks: [read(np.concatenate(blocks[: count + 1])) for count in range(len(blocks))][-1]


def pocketsphinx(model: str, threads: int) -> Captioner:
    """With the model that its package holds."""
    from pocketsphinx import Decoder

    decoder = Decoder(loglevel="FATAL")

    def caption(blocks: list[Any]) -> str:
        decoder.start_utt()
        for block in blocks:
            decoder.process_raw((block * 2**15).astype("<i2").tobytes())
            decoder.hyp()
        decoder.end_utt()
        return str(best.hypstr) if (best := decoder.hyp()) else ""

    return caption


def read_blocks(path: str) -> list[Any]:
    samples = read_samples(path)
    return [samples[start : start + BLOCK] for start in range(0, len(samples), BLOCK)]


def main() -> None:
    job = read_job()
    engines: dict[str, Callable[..., Captioner]] = {
        "speechseq": ours,
        "sherpa-onnx": sherpa_onnx,
        "PocketSphinx": pocketsphinx,
    }
    engine, files = job.pop("engine"), [read_blocks(path) for path in job.pop("files")]
    caption = engines[engine](**job)
    caption(files[0][:3])
    start_up, started = seconds_since_start(), time.perf_counter()
    texts = list(map(caption, files))
    report(start_up, texts=texts, seconds=time.perf_counter() - started)


if __name__ == "__main__":
    main()
