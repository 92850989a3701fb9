"""Non-words and errors with and without the cost for words outside the dictionary."""

import argparse
import random
import re
from collections.abc import Sequence

from benchmarks.decoding.encoded import Encoded, decode_all, encode_all
from export.testbed.corpus import Clip, clips, wer
from speechseq.decoding.dictionary import find_pronunciations
from speechseq.defaults import DEFAULT_NON_WORD_COST
from speechseq.models.protocol import FrameModel
from speechseq.pipeline.loading import load_pipeline

_HALVES = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "both": slice(None)}


def list_sets() -> dict[str, list[Clip]]:
    accented = [clip for clip in clips("speech/train") if clip.speaker.startswith("so")]
    return {
        "conversations": clips("speech/conversations"),
        "commonvoice": clips("speech/commonvoice"),
        "accented": random.Random(0).sample(accented, 100),
        "clean": clips("speech/clean", "quick.jsonl"),
        "other": clips("speech/other", "quick.jsonl"),
    }


def count_non_words(reference: str, output: str) -> int:
    """Words that are neither entries of the dictionary nor in the reference."""
    meant = set(re.findall(r"[\w']+", reference.lower().replace("\u2019", "'")))
    return sum(word not in meant and not find_pronunciations(word) for word in output.split())


def compare(name: str, model: FrameModel, sample: Sequence[Clip], encoded: Encoded) -> None:
    references = [clip.text for clip in sample]
    for cost in (0, DEFAULT_NON_WORD_COST):
        outputs, seconds = decode_all(
            model.using(model.settings.changed({"non_word_cost": cost})), encoded, 1
        )
        known = [output for reference, output in zip(references, outputs, strict=True) if reference]
        print(
            f"{name}, cost {cost:g}: {sum(map(count_non_words, references, outputs))} non-words, "
            f"WER {wer(list(filter(None, references)), known):.2f}, search {seconds:.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=_HALVES, default="held-out")
    half = _HALVES[parser.parse_args().half]
    model = load_pipeline(device="cpu", plain=True).model.ctc("be measured")
    for name, sample in list_sets().items():
        compare(name, model, sample[half], encode_all(model, sample[half])[0])


if __name__ == "__main__":
    main()
