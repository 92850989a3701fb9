"""Rebuilds the weightless graphs in each family's `graphs` folder, which keep torch out of a first run.

Run it after any change to a network:  python -m export.recognizer_graph [MODEL...]
"""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from speechseq.models.families import STORE
from speechseq.store.checkpoint import CONFIG, read_config
from speechseq.store.tracing import trace

if __name__ == "__main__":
    for name in sys.argv[1:] or STORE.pins:
        revision = STORE.pins[name].revision if name in STORE.pins else None
        settings = read_config(Path(hf_hub_download(name, CONFIG, revision=revision)))
        family = STORE.kind_for(settings)
        config = family.config_from(settings)
        for graph in family.graphs:
            (path := family.shipped_graph(config, graph)).parent.mkdir(exist_ok=True)
            path.write_bytes(trace(family.signature(config, graph)).SerializeToString())
            print(f"{name}: wrote {path.name}")
