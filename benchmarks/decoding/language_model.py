"""A trigram of the training text in our search and in pyctcdecode's, on the same log-probabilities."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.decoding.encoded import Encoded, decode_all, encode_all
from benchmarks.peers.environments import python_of
from export.testbed.corpus import clips, wer
from export.testbed.trigram import write_trigram
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.defaults import DEFAULT_BEAM, DEFAULT_LM_WEIGHT, DEFAULT_WORD_BONUS
from speechseq.pipeline.loading import load_pipeline

PEER = """
import json, statistics, sys, time
import numpy, pyctcdecode
job = json.load(sys.stdin)
chunks = list(numpy.load(job["chunks"]).values())
decoder = pyctcdecode.build_ctcdecoder(job["labels"], job["lm"], alpha=job["weight"], beta=job["bonus"])
times = []
for _ in range(3):
    started = time.perf_counter()
    texts = [decoder.decode(chunk, beam_width=job["beam"]) for chunk in chunks]
    times.append(time.perf_counter() - started)
json.dump([texts, statistics.median(times)], sys.stdout)
"""


def peer_decode(
    vocabulary: Vocabulary, encoded: Encoded, lm: Path, weight: float, bonus: float
) -> tuple[list[str], float]:
    labels = [piece.replace(" ", "▁") or "<unk>" for piece in vocabulary.pieces]
    labels[vocabulary.blank] = ""
    np.savez(saved := lm.with_name("chunks.npz"), *(log_probs for clip in encoded for _, log_probs in clip))
    job = {"labels": labels, "chunks": str(saved), "lm": str(lm), "beam": DEFAULT_BEAM}
    given = json.dumps(job | {"weight": weight, "bonus": bonus})
    done = subprocess.run(
        [*python_of("pyctcdecode"), "-c", PEER], input=given, stdout=subprocess.PIPE, text=True, check=True
    )
    texts, seconds = json.loads(done.stdout)
    return [" ".join(texts.pop(0) for _ in clip) for clip in encoded], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default="speech/other")
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--lm-weight", type=float, default=DEFAULT_LM_WEIGHT)
    parser.add_argument("--word-bonus", type=float, default=DEFAULT_WORD_BONUS)
    options = parser.parse_args()
    sample = clips(options.folder, "quick.jsonl")[: options.clips]
    pipeline = load_pipeline(device="cpu", plain=True)
    reader = pipeline.model.ctc("be measured")
    encoded, network = encode_all(reader, sample)
    print(f"{len(sample)} clips; all but the search took {network:.1f} s")
    with tempfile.TemporaryDirectory() as scratch:
        texts = [clip.text.lower() for clip in clips("speech/train")]
        lm = write_trigram(texts, Path(scratch) / "trigram.arpa")
        weight, bonus = options.lm_weight, options.word_bonus
        guided = pipeline.changed(lm=lm, lm_weight=weight, word_bonus=bonus).model.ctc("be measured")
        results = {"no model": decode_all(reader, encoded), "trigram": decode_all(guided, encoded)}
        results["pyctcdecode"] = peer_decode(reader.vocabulary, encoded, lm, weight, bonus)
    for name, (outputs, seconds) in results.items():
        print(f"{name}: WER {wer([clip.text for clip in sample], outputs):.2f}, search {seconds:.2f} s")


if __name__ == "__main__":
    main()
