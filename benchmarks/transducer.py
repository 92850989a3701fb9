"""The transducer's greedy tokens in float32 against those of `transformers`, on the real weights."""

import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import ParakeetForTDT

import speechseq
from benchmarks.corpus import clips
from speechseq.audio.chunking import cut_into_chunks
from speechseq.models.frame_synchronous import FrameModel
from speechseq.progress import no_progress
from speechseq.store import cache as store

MODEL = "nvidia/parakeet-tdt-0.6b-v3"


def main() -> None:
    checkpoint, same = store.checkpoint_of(MODEL, no_progress), []
    reference: Any = ParakeetForTDT.from_pretrained(MODEL)
    with tempfile.TemporaryDirectory() as scratch:
        folder = store.write_converted(checkpoint, MODEL, Path(scratch, "model"), "float32", no_progress)
        model = speechseq.load(folder.path, device="cpu")._reader
        assert isinstance(model, FrameModel)
        for clip in clips("speech/commonvoice")[::10]:
            for chunk in cut_into_chunks([clip.samples()], model.bands):
                [theirs] = reference.generate(input_features=torch.from_numpy(chunk.features[None])).sequences
                [ours] = model.search(chunk, model.encode(chunk)).hypotheses()
                same.append(ours.tokens == tuple(t for t in theirs.tolist() if t != checkpoint.blank))
    print(f"the same tokens on {sum(same)} of {len(same)} pieces")


if __name__ == "__main__":
    main()
