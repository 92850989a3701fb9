"""Multi30k's French, spoken by espeak-ng."""

import gzip
import re
import subprocess
import tempfile
from pathlib import Path

import jiwer

from export.testbed.corpus import DATA, decode
from speechseq.arrays import Floats

SENTENCES_IN_A_CLIP = 4


def passages(language: str, sentences: int) -> list[str]:
    lines = gzip.decompress((DATA / f"text/multi30k/val.{language}.gz").read_bytes()).decode().splitlines()
    ended = [line.rstrip(". ") + "." for line in lines[:sentences]]
    return [" ".join(ended[at : at + SENTENCES_IN_A_CLIP]) for at in range(0, sentences, SENTENCES_IN_A_CLIP)]


def spoken(text: str) -> Floats:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            ["espeak-ng", "-v", "fr", "-s", "140", "-w", path := Path(scratch, "a.wav"), text], check=True
        )
        return decode(path)


def word_error_rate(references: list[str], outputs: list[str]) -> float:
    wanted, given = (
        [" ".join(re.findall(r"\w+", text.lower())) for text in side] for side in (references, outputs)
    )
    return 100 * jiwer.wer(wanted, given)
