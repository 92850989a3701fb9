"""Has the recogniser transcribe the training clips that come without a text. The result is model-labelled.

    python -m export.transcripts FOLDER [SHARE SHARES]

Each share writes a file of its own into FOLDER, and goes on where it stopped.
"""

import json
import random
import sys
from pathlib import Path

from export.testbed.corpus import DATA, clips
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.models.parakeet.features import excerpt_features
from speechseq.pipeline.loading import load_pipeline

BATCH_CLIPS = 4


def read_transcripts(folder: Path) -> dict[Path, str]:
    lines = (line for path in folder.glob("transcripts-*.jsonl") for line in path.read_bytes().splitlines())
    return {DATA / entry["audio"]: entry["text"] for entry in map(json.loads, lines)}


def main(folder: str, share: str = "0", shares: str = "1") -> None:
    """In batches of one length and without a file's padding, which takes half the time."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    untold, done = [c for c in clips("speech/train-more") if not c.text], read_transcripts(Path(folder))
    untold = [clip for clip in untold[int(share) :: int(shares)] if clip.path not in done]
    untold.sort(key=lambda clip: clip.duration)
    batches = [untold[at : at + BATCH_CLIPS] for at in range(0, len(untold), BATCH_CLIPS)]
    random.Random(0).shuffle(batches)
    model = load_pipeline(plain=True, beam=1).model.ctc("be a teacher")
    with (Path(folder) / f"transcripts-{share}.jsonl").open("a", encoding="utf-8") as file:
        for batch in batches:
            powers = [mel_power(clip.samples(), model.chunking.mel_bands) for clip in batch]
            features = [excerpt_features(power[len(power) % HOPS_PER_FRAME :], lead=1) for power in powers]
            with model.encoder.pool.session() as session:
                encoded = model.encoder.encode_on(session, [rows[: -2 * HOPS_PER_FRAME] for rows in features])
            for clip, log_probs in zip(batch, encoded, strict=True):
                text = " ".join(word.text for word in model.best_words(model.search(0, log_probs)))
                entry = {"audio": clip.path.relative_to(DATA).as_posix(), "text": text}
                print(json.dumps(entry), file=file, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
