"""Runs in faster-whisper's own environment. Arguments: model, beam, threads, and WAV files."""

import json
import sys
import time

from faster_whisper import WhisperModel

if __name__ == "__main__":
    folder, beam, threads, *files = sys.argv[1:]
    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=int(threads))
    started = time.perf_counter()
    results = [model.transcribe(file, language="en", beam_size=int(beam))[0] for file in files]
    texts = ["".join(segment.text for segment in segments) for segments in results]
    print(json.dumps({"texts": texts, "seconds": time.perf_counter() - started}))
