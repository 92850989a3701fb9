"""Forced alignment of long audio: its time, its memory, and how many words get the recogniser's own times.

The network reads a few minutes once; those log-probabilities and their text are then repeated.
"""

import argparse
import math
import time
import tracemalloc

from export.testbed.corpus import joined, passages
from speechseq.audio.chunking import cut_into_chunks
from speechseq.audio.sources import AudioArray
from speechseq.audio.units import FRAME, SAMPLE_RATE, seconds
from speechseq.pipeline.aligning import Span, align_chunks
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.timing import timed
from speechseq.text.script import script_words
from speechseq.transcript import Transcript


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--read", type=float, default=180, help="seconds that the network reads")
    parser.add_argument("--minutes", type=float, default=60, help="length of the repeated recording")
    arguments = parser.parse_args()
    model = load_pipeline(device="cpu", plain=True).model.ctc("be measured")
    samples, text = joined(passages("speech/other", arguments.read))
    chunks = [(p, model.encode(p)) for p in cut_into_chunks(AudioArray(samples, SAMPLE_RATE), model.chunking)]
    frames = math.ceil(len(samples) / FRAME)
    repeats = math.ceil(60 * arguments.minutes / seconds(frames))
    repeated = [
        (Span(model.first_frame_of(p) + shift, p.start + seconds(shift), p.end + seconds(shift)), log_probs)
        for shift in range(0, repeats * frames, frames)
        for p, log_probs in chunks
    ]
    script = script_words(f"{text} " * repeats)

    began = time.perf_counter()
    words = Transcript(align_chunks(repeated, script, model.vocabulary)).words
    took = time.perf_counter() - began
    tracemalloc.start()
    align_chunks(repeated, script, model.vocabulary)
    _, peak = tracemalloc.get_traced_memory()
    print(
        f"{seconds(repeats * frames) / 60:.0f} minutes, {len(words)} words: {took:.1f} s, {peak / 1e6:.0f} MB"
    )

    heard = [w for p, scores in chunks for w in timed(model.decode(p, scores).words, p.start, p.end)]
    starts = {(word.word, round(word.start, 2)) for word in heard}
    each = len(words) // repeats
    same = sum(
        (word.word.lower(), round(word.start - seconds(index // each * frames), 2)) in starts
        for index, word in enumerate(words)
    )
    print(f"{same / len(words):.1%} of the words are recognised too, with the same start")


if __name__ == "__main__":
    main()
