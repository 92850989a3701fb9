"""Rebuilds the weightless graphs in `speechseq/runtime/graphs`, which keep torch out of a first run.

Run it after any change to a network:  python -m export.recognizer_graph [MODEL...]
"""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from speechseq.defaults import DEFAULT_MODEL
from speechseq.store.checkpoint import CONFIG, read_config
from speechseq.store.conversion import shipped_graph_path
from speechseq.store.tracing import trace

WHISPERS = [f"openai/whisper-{size}" for size in ("tiny", "base", "small")]
MODELS = [DEFAULT_MODEL, "nvidia/parakeet-tdt-0.6b-v3", *WHISPERS]

if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        sizes = read_config(Path(hf_hub_download(name, CONFIG))).sizes
        for graph in sizes.graphs:
            path = shipped_graph_path(sizes, graph)
            path.write_bytes(trace(sizes, graph).SerializeToString())
            print(f"{name}: wrote {path.name}")
