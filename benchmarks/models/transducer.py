"""The transducer's greedy tokens in float32 against those of `transformers`, on the real weights."""

import tempfile
from pathlib import Path
from typing import Any, cast

import torch
from transformers import ParakeetForTDT

from export.testbed.corpus import clips
from speechseq.audio.chunking import cut_into_chunks
from speechseq.models.families import STORE
from speechseq.models.protocol import FrameModel
from speechseq.pipeline.loading import load_pipeline
from speechseq.progress import no_progress

MODEL = "nvidia/parakeet-tdt-0.6b-v3"


def main() -> None:
    checkpoint, same = STORE.checkpoint_of(MODEL, no_progress), []
    reference: Any = ParakeetForTDT.from_pretrained(MODEL)
    with tempfile.TemporaryDirectory() as scratch:
        folder = STORE.write_converted(checkpoint, MODEL, Path(scratch, "model"), "float32", no_progress)
        model = cast(FrameModel, load_pipeline(folder.path, device="cpu").model)
        for clip in clips("speech/commonvoice")[::10]:
            for chunk in cut_into_chunks([clip.samples()], model.chunking):
                [theirs] = reference.generate(
                    input_features=torch.from_numpy(model.features(chunk)[None])
                ).sequences
                [ours] = model.search(0, model.encode(chunk)).hypotheses()
                same.append(ours.tokens == tuple(t for t in theirs.tolist() if t != checkpoint.blank))
    print(f"the same tokens on {sum(same)} of {len(same)} pieces")


if __name__ == "__main__":
    main()
