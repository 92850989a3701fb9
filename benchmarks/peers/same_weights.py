"""The engines that run our default model's weights in ONNX Runtime.

python -m benchmarks.peers.same_weights [SECONDS [PRECISION...]]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.peers.environments import exported_as_nemo
from benchmarks.peers.files import measure, write_tasks
from speechseq.defaults import DEFAULT_MODEL


def main(seconds: str = "600", *precisions: str) -> None:
    print("WER at times real time\n| | a long file | utterances | peak memory | start-up |")
    folder = exported_as_nemo()
    with tempfile.TemporaryDirectory() as scratch:
        whole, in_pieces, utterances = write_tasks(Path(scratch), float(seconds))
        ours = measure("speechseq `--plain`", "speechseq", DEFAULT_MODEL, [whole, utterances], plain=True)
        peers = [
            measure(f"{engine}, {precision}", engine, folder, [in_pieces, utterances], precision=precision)
            for precision in precisions or ("int8", "float32")
            for engine in ("onnx-asr", "sherpa-onnx")
        ]
    file, short = (speed / max(peer[task] for peer in peers) for task, speed in enumerate(ours))
    print(f"{file:.2f} times the fastest peer on the long file, and {short:.2f} on utterances")


if __name__ == "__main__":
    main(*sys.argv[1:])
