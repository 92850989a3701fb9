"""Transcribes each group of WAV files with one engine. Only that engine is imported."""

import time
import warnings
import wave
from collections.abc import Callable
from typing import Any

from benchmarks.peers.reporting import read_job, report, seconds_since_start

Reader = Callable[[list[str]], list[str]]


def ours(model: str, threads: int, **settings: Any) -> Reader:
    import speechseq
    from speechseq.audio.decoding import AudioFile
    from speechseq.pipeline.transcription import End, transcribe_all
    from speechseq.recognizer import pipeline_of

    pipeline = pipeline_of(speechseq.load(model, device="cpu", threads=threads, **settings))

    def read(files: list[str]) -> list[str]:
        """As `speechseq transcribe` reads several files."""
        updates = transcribe_all(pipeline, map(AudioFile, files))
        return [update.transcript.text for update in updates if isinstance(update, End)]

    return read


def faster_whisper(model: str, threads: int, beam: int, language: str = "en") -> Reader:
    from faster_whisper import WhisperModel

    whisper = WhisperModel(model, device="cpu", compute_type="int8", cpu_threads=threads)
    return lambda files: [
        "".join(segment.text for segment in whisper.transcribe(file, language=language, beam_size=beam)[0])
        for file in files
    ]


def transformers(model: str, threads: int) -> Reader:
    import numpy as np
    import torch
    from transformers import AutoProcessor, ParakeetForCTC, ParakeetForTDT

    warnings.filterwarnings("ignore", "Using the model-agnostic default")  # printed for each file
    torch.set_num_threads(threads)
    processor = AutoProcessor.from_pretrained(model)  # type: ignore[no-untyped-call]
    network: Any = (ParakeetForTDT if "tdt" in model else ParakeetForCTC).from_pretrained(
        model, dtype=torch.float32
    )

    def read(path: str) -> str:
        with wave.open(path) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(2**15)
        with torch.inference_mode():
            output = network.generate(**processor(samples, sampling_rate=16_000))
        return str(processor.batch_decode(getattr(output, "sequences", output), skip_special_tokens=True)[0])

    return lambda files: list(map(read, files))


def main() -> None:
    job = read_job()
    engines: dict[str, Callable[..., Reader]] = {
        "speechseq": ours,
        "faster-whisper": faster_whisper,
        "transformers": transformers,
    }
    engine, first, groups = (job.pop(key) for key in ("engine", "first", "groups"))
    read = engines[engine](**job)
    read([first])
    start_up, results = seconds_since_start(), []
    for files in groups:
        started = time.perf_counter()
        results.append({"texts": read(files), "seconds": time.perf_counter() - started})
    report(start_up, groups=results)


if __name__ == "__main__":
    main()
