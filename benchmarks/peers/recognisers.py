"""Transcribes each group of WAV files with one engine. Only that engine is imported."""

import os
import time
import warnings
import wave
from collections.abc import Callable
from typing import Any

from benchmarks.peers.reporting import read_job, report, seconds_since_start

Reader = Callable[[list[str]], list[str]]


def ours(model: str, threads: int, **settings: Any) -> Reader:
    from speechseq.audio.decoding import AudioFile
    from speechseq.pipeline.loading import load_pipeline
    from speechseq.pipeline.transcription import End, transcribe_all

    pipeline = load_pipeline(model, device="cpu", threads=threads, **settings)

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


def read_samples(path: str) -> Any:
    import numpy as np

    with wave.open(path) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(2**15)


def onnx_asr(model: str, threads: int, precision: str) -> Reader:
    import onnxruntime
    from onnx_asr import load_model

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    quantization = "int8" if precision == "int8" else None
    recognizer = load_model("nemo-conformer-ctc", model, quantization=quantization, sess_options=options)
    return lambda files: list(map(recognizer.recognize, files))


def open_sherpa_onnx(model: str, threads: int, precision: str) -> Callable[[Any], str]:
    from sherpa_onnx import OfflineRecognizer

    os.chdir(model)  # it may look for external weights in the working directory
    graph = "model.int8.onnx" if precision == "int8" else "model.onnx"
    recognizer = OfflineRecognizer.from_nemo_ctc(graph, "vocab.txt", num_threads=threads)

    def read(samples: Any) -> str:
        stream = recognizer.create_stream()
        stream.accept_waveform(16_000, samples)
        recognizer.decode_stream(stream)
        return str(stream.result.text)

    return read


def sherpa_onnx(model: str, threads: int, precision: str) -> Reader:
    read = open_sherpa_onnx(model, threads, precision)
    return lambda files: [read(read_samples(file)) for file in files]


def transformers(model: str, threads: int) -> Reader:
    import torch
    from transformers import AutoProcessor, ParakeetForCTC, ParakeetForTDT

    warnings.filterwarnings("ignore", "Using the model-agnostic default")  # printed for each file
    torch.set_num_threads(threads)
    processor = AutoProcessor.from_pretrained(model)  # type: ignore[no-untyped-call]
    network: Any = (ParakeetForTDT if "tdt" in model else ParakeetForCTC).from_pretrained(
        model, dtype=torch.float32
    )

    def read(path: str) -> str:
        with torch.inference_mode():
            output = network.generate(**processor(read_samples(path), sampling_rate=16_000))
        return str(processor.batch_decode(getattr(output, "sequences", output), skip_special_tokens=True)[0])

    return lambda files: list(map(read, files))


def main() -> None:
    job = read_job()
    engines: dict[str, Callable[..., Reader]] = {
        "speechseq": ours,
        "faster-whisper": faster_whisper,
        "onnx-asr": onnx_asr,
        "sherpa-onnx": sherpa_onnx,
        "transformers": transformers,
    }
    engine, first, groups = (job.pop(key) for key in ("engine", "first", "groups"))
    read = engines[engine](**job)
    read([first])
    # On one thread the two agree, but other programs disturb the first less.
    clock = time.process_time if job["threads"] == 1 else time.perf_counter
    start_up, results = seconds_since_start(), []
    for files in groups:
        started = clock()
        results.append({"texts": read(files), "seconds": clock() - started})
    report(start_up, groups=results)


if __name__ == "__main__":
    main()
