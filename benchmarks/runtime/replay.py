"""Times jobs with the encoder's outputs replayed from memory. `free_encoder.py` runs it in each checkout.

So it uses only the public interface, and takes the encoder's place inside ONNX Runtime.
"""

import json
import signal
import sys
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np

import speechseq

# In standard deviations. The same speech through another codec lies within it, and other speech at about 1.
_SAME_SPEECH = 0.1
_SAMPLING_S = 0.002
# The innermost call that lies in one of these names the stage.
STAGES = {
    "language check": ("pipeline/language_check", "pipeline/routing", "models/whisper/language_id"),
    "speakers": ("models/speakers/", "pipeline/speakers", "pipeline/attribution"),
    "marks": ("models/tagger/", "pipeline/punctuation"),
    "reading": ("audio/decoding", "audio/containers/", "audio/samples"),
    "spectrogram and chunks": ("audio/chunking", "audio/timeline", "pipeline/seams"),
    "features": ("models/parakeet/features",),
    "calling the encoder": ("models/parakeet/encoder", "runtime/scheduling"),
    "search": ("decoding/beam_search", "decoding/ctc", "decoding/words", "models/protocol"),
    "speech check": ("models/speech",),
    "words and sentences": ("pipeline/stages", "pipeline/transcription"),
}


class Replay:
    """A chunk that has not been heard before goes through the real encoder once, and is kept in `folder`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.misses, self._folder = 0, folder
        self._known = defaultdict[tuple[int, ...], list[tuple[np.ndarray, np.ndarray]]](list)
        for path in sorted(folder.glob("*.npz")):
            with np.load(path) as saved:
                self._known[tuple(saved["shape"].tolist())].append((saved["sketch"], saved["outputs"]))

    def install(self) -> None:
        import onnxruntime

        session, binding = onnxruntime.InferenceSession, onnxruntime.IOBinding
        self._run, run_bound = session.run, session.run_with_iobinding
        bind, get_outputs = binding.bind_cpu_input, binding.get_outputs

        def run(on: Any, names: Any, inputs: Any, *more: Any) -> Any:
            return [self._find(on, inputs)] if "keep" in inputs else self._run(on, names, inputs, *more)

        def bind_and_note(bound: Any, name: str, array: np.ndarray) -> None:
            vars(bound).setdefault("inputs", {})[name] = array
            bind(bound, name, array)

        def run_with_binding(on: Any, bound: Any, *more: Any) -> None:
            if "keep" in vars(bound).get("inputs", ()):
                bound.outputs = [SimpleNamespace(numpy=self._find(on, bound.inputs).view)]
            else:
                run_bound(on, bound, *more)

        session.run, session.run_with_iobinding, binding.bind_cpu_input = run, run_with_binding, bind_and_note
        binding.get_outputs = lambda bound: vars(bound).get("outputs") or get_outputs(bound)

    def _find(self, session: Any, inputs: dict[str, np.ndarray]) -> np.ndarray:
        features = inputs["features"]
        sketch = features[0, ::4, 16]
        for known, outputs in self._known[features.shape]:
            if np.abs(known - sketch).sum() < _SAME_SPEECH * len(sketch):
                return outputs
        [outputs] = self._run(session, ["log_probs"], inputs)
        np.savez(self._folder / uuid.uuid4().hex, shape=features.shape, sketch=sketch, outputs=outputs)
        self._known[features.shape].append((sketch.copy(), outputs))
        self.misses += 1
        return np.asarray(outputs)


def name_stage(frame: FrameType | None) -> str:
    while frame:
        path = frame.f_code.co_filename.replace("\\", "/").rpartition("speechseq/")[2]
        for stage, places in STAGES.items():
            if path.startswith(places):
                return stage
        frame = frame.f_back
    return "other"


@contextmanager
def sampling(seconds: Counter[str]) -> Iterator[None]:
    """Adds up the CPU time of each stage, for a job that runs on the main thread alone."""
    last = time.process_time()

    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal last
        spent, last = time.process_time() - last, time.process_time()
        seconds[name_stage(frame)] += spent  # type: ignore[assignment]

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, _SAMPLING_S, _SAMPLING_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main() -> None:
    """Takes the folder and the threads. Each line of the input is a job, and gets a line in reply."""
    (replay := Replay(Path(sys.argv[1]))).install()
    loaded = speechseq.load(device="cpu", threads=int(sys.argv[2]), plain=True)
    for job in map(json.loads, sys.stdin):
        recognizer, stages = loaded.using(**job["settings"]), Counter[str]()
        misses, cpu, wall = replay.misses, time.process_time(), time.perf_counter()
        if job["profile"]:
            with sampling(stages):
                text = recognizer.transcribe(job["file"]).text
        else:
            text = recognizer.transcribe(job["file"]).text
        times = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}
        print(
            json.dumps(times | {"text": text, "stages": stages, "misses": replay.misses - misses}), flush=True
        )


if __name__ == "__main__":
    main()
