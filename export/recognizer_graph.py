"""Rebuilds the weightless graphs in `speechseq/runtime/graphs`, which keep torch out of a first run.

Run it after any change to the network:  uv run python export/recognizer_graph.py
"""

from pathlib import Path

from huggingface_hub import hf_hub_download

from speechseq.runtime.checkpoint import read_config
from speechseq.runtime.conversion import shipped_graph_path
from speechseq.runtime.tracing import trace

MODELS = ["nvidia/parakeet-ctc-0.6b"]

if __name__ == "__main__":
    for name in MODELS:
        sizes, _, _ = read_config(Path(hf_hub_download(name, "config.json")))
        path = shipped_graph_path(sizes)
        path.write_bytes(trace(sizes).SerializeToString())
        print(f"{name}: wrote {path.name}")
