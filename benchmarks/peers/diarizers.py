"""Diarizes each WAV file with one engine. Only that engine is imported."""

import time
import wave
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.peers.reporting import read_job, report, seconds_since_start

Diarize = Callable[[Any], list[tuple[float, float, str]]]


def ours(embedder: str, threads: int) -> Diarize:
    from speechseq.models.speakers.loading import SpeakerModels
    from speechseq.pipeline.attribution import Speakers
    from speechseq.pipeline.speakers import run_to_end

    diarizer = SpeakerModels(threads).load(embedder)
    return lambda samples: [
        (turn.start, turn.end, turn.speaker)
        for turn in Speakers(run_to_end(diarizer.diarize(samples))).list_turns()
    ]


def sherpa(embedder: str, threads: int, segmentation: str, threshold: float) -> Diarize:
    import sherpa_onnx as peer

    config = peer.OfflineSpeakerDiarizationConfig(
        segmentation=peer.OfflineSpeakerSegmentationModelConfig(
            pyannote=peer.OfflineSpeakerSegmentationPyannoteModelConfig(model=segmentation),
            num_threads=threads,
        ),
        embedding=peer.SpeakerEmbeddingExtractorConfig(model=embedder, num_threads=threads),
        clustering=peer.FastClusteringConfig(threshold=threshold),
    )
    diarizer = peer.OfflineSpeakerDiarization(config)
    return lambda samples: [
        (turn.start, turn.end, str(turn.speaker)) for turn in diarizer.process(samples).sort_by_start_time()
    ]


def main() -> None:
    job = read_job()
    engines: dict[str, Callable[..., Diarize]] = {"speechseq": ours, "sherpa-onnx": sherpa}
    engine, files = job.pop("engine"), job.pop("files")
    diarize, turns = engines[engine](**job), []
    start_up, started = seconds_since_start(), time.process_time()
    for path in files:
        with wave.open(path) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(2**15)
        turns.append(diarize(samples))
    report(start_up, turns=turns, cpu=time.process_time() - started)


if __name__ == "__main__":
    main()
