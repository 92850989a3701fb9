"""Errors on rare words with and without them as hotwords, and what 1,000 irrelevant entries cost."""

import argparse
import random
from collections import Counter
from collections.abc import Collection, Sequence

import jiwer

from benchmarks.decoding.encoded import decode_all, encode_all
from export.testbed.corpus import Clip, clips, wer
from speechseq.defaults import DEFAULT_MODEL
from speechseq.models.protocol import FrameModel
from speechseq.pipeline.loading import load_pipeline


def rare_words(sample: Sequence[Clip]) -> list[str]:
    """Of six letters or more, and at most twice in all the evaluation speech."""
    counts = _evaluation_words()
    return sorted(word for word in _words(sample) if _letters(word) >= 6 and counts[word] <= 2)


def irrelevant_words(count: int = 1000) -> list[str]:
    """Equally rare words from the training text, which are nowhere in the evaluation speech."""
    heard, training = _evaluation_words(), _words(clips("speech/train"))
    pool = [
        word for word, times in training.items() if _letters(word) >= 6 and times <= 2 and not heard[word]
    ]
    return random.Random(0).sample(sorted(pool), count)


def errors_on(words: Collection[str], references: Sequence[str], outputs: Sequence[str]) -> int:
    """How often one of `words` in the references was replaced or left out."""
    aligned = jiwer.process_words([text.lower() for text in references], [text.lower() for text in outputs])
    return sum(
        word in words
        for reference, chunks in zip(aligned.references, aligned.alignments, strict=True)
        for chunk in chunks
        if chunk.type != "equal"
        for word in reference[chunk.ref_start_idx : chunk.ref_end_idx]
    )


def _letters(word: str) -> int:
    return sum(map(str.isalpha, word))


def _words(sample: Sequence[Clip]) -> Counter[str]:
    return Counter(word for clip in sample for word in clip.text.lower().split())


def _evaluation_words() -> Counter[str]:
    return _words(clips("speech/clean") + clips("speech/other"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", default="speech/other")
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    options = parser.parse_args()
    sample = clips(options.folder, "quick.jsonl")[: options.clips]
    references, rare, irrelevant = [clip.text for clip in sample], rare_words(sample), irrelevant_words()
    model = load_pipeline(options.model, device="cpu", plain=True).model
    assert isinstance(model, FrameModel)
    encoded, network = encode_all(model, sample)
    print(f"{len(sample)} clips, {len(rare)} rare words; all but the search took {network:.1f} s")
    lists = {"none": [], "rare": rare, "irrelevant": irrelevant, "both": rare + irrelevant}
    results = {
        n: decode_all(model.using(model.settings.changed({"hotwords": w})), encoded) for n, w in lists.items()
    }
    for name, (outputs, seconds) in results.items():
        longer = (network + seconds) / (network + results["none"][1]) - 1
        print(
            f"{name}: WER {wer(references, outputs):.2f}, {errors_on(rare, references, outputs)} errors "
            f"on rare words, search {seconds:.2f} s, time in all {longer:+.1%}"
        )


if __name__ == "__main__":
    main()
