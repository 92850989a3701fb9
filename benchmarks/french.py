"""Multi30k's French, spoken by espeak-ng: synthetic speech, which Whisper finds far harder than people's.

python -m benchmarks.french MODEL [SENTENCES]
"""

import gzip
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import jiwer
import sacrebleu

import speechseq
from benchmarks.corpus import DATA, decode
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.recognizer import model_of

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


def main(model: str, sentences: str = "20") -> None:
    recognizer, texts = speechseq.load(model, device="cpu", language="fr"), passages("fr", int(sentences))
    sounds = list(map(spoken, texts))

    def read(recognizer: speechseq.Recognizer) -> list[speechseq.Transcript]:
        return [recognizer.transcribe(sound, sample_rate=SAMPLE_RATE) for sound in sounds]

    print(
        f"WER {word_error_rate(texts, [transcript.text for transcript in read(recognizer)]):.1f}", flush=True
    )
    if "task" in model_of(recognizer).honours:
        translations = read(recognizer.using(language=None, task="translate"))
        print(f"detected: {' '.join(transcript.language for transcript in translations)}")
        english = [transcript.text for transcript in translations]
        print(f"translated: {sacrebleu.corpus_bleu(english, [passages('en', int(sentences))])}\n{english[0]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
