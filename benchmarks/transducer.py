"""The transducer's greedy tokens in float32 against those of `transformers`, on the real weights."""

import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import ParakeetForTDT

import speechseq
from benchmarks.corpus import clips
from speechseq.offline.frame_reader import FrameReader
from speechseq.offline.pieces import cut_into_pieces
from speechseq.runtime import store
from speechseq.runtime.progress import no_progress

MODEL = "nvidia/parakeet-tdt-0.6b-v3"


def main() -> None:
    checkpoint, same = store.checkpoint_of(MODEL, no_progress), []
    reference: Any = ParakeetForTDT.from_pretrained(MODEL)
    with tempfile.TemporaryDirectory() as scratch:
        folder = store.write_converted(checkpoint, MODEL, Path(scratch, "model"), "float32", no_progress)
        reader = speechseq.load(folder.path, device="cpu")._reader
        assert isinstance(reader, FrameReader)
        for clip in clips("speech/commonvoice")[::10]:
            for piece in cut_into_pieces([clip.samples()], reader.bands):
                [theirs] = reference.generate(input_features=torch.from_numpy(piece.features[None])).sequences
                [ours] = reader.search(piece, reader.encode(piece)).hypotheses()
                same.append(ours.tokens == tuple(t for t in theirs.tolist() if t != checkpoint.blank))
    print(f"the same tokens on {sum(same)} of {len(same)} pieces")


if __name__ == "__main__":
    main()
