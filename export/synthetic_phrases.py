"""Synthetic speech of names and rare words, each phrase on its own. Read speech has few of those.

    python -m export.synthetic_phrases FOLDER cmudict.dict [COUNT]

Piper's voices are given CMU's phonemes with their stress, and flite reports its own, so labels are exact.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download

from export.snippets import Spoken
from export.testbed.conditions import trim
from export.testbed.corpus import clips, decode
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.g2p import sounds_from
from speechseq.training.wake.voices import PIPER_VOICES
from speechseq.wake.calibration import common_words

_PIPER_SHARES = (0.34, 0.34, 0.02)  # the last is slow, and flite has the rest
_FLITE_VOICES = ("awb", "rms", "slt", "kal16")
_GREETINGS = ("hey", "hey", "hey", "okay", "hi", "hello")
# As espeak-ng writes American English, from which the voices learnt. A 0 marks the unstressed form.
_IPA = dict(
    pair.split(":")
    for pair in """AA:ɑː AE:æ AH:ʌ AH0:ə AO:ɔː AW:aʊ AY:aɪ B:b CH:tʃ D:d DH:ð EH:ɛ ER:ɜː ER0:ɚ EY:eɪ F:f G:ɡ
    HH:h IH:ɪ IY:iː IY0:i JH:dʒ K:k L:l M:m N:n NG:ŋ OW:oʊ OY:ɔɪ P:p R:ɹ S:s SH:ʃ T:t TH:θ UH:ʊ UW:uː V:v W:w
    Y:j Z:z ZH:ʒ""".split()  # noqa: RUF001, SIM905
)
_STRESS = {"1": "\u02c8", "2": "\u02cc"}


class PiperVoice:
    def __init__(self, name: str) -> None:
        network, config = (hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json"))
        (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._config = json.loads(Path(config).read_bytes())

    def speak(self, words: list[list[str]], chance: np.random.Generator) -> Floats:
        def write(name: str) -> str:
            return _STRESS.get(name[-1], "") + (_IPA.get(name) or _IPA[name.rstrip("012")])

        text = " ".join("".join(map(write, word)) for word in words) + chance.choice(list("..!?,"))
        tokens = [self._config["phoneme_id_map"][letter][0] for letter in "_".join(f"^{text}$")]
        scales = np.array([chance.uniform(0.4, 0.8), chance.uniform(1, 1.5), chance.uniform(0.3, 0.9)])
        inputs = {"input": [tokens], "input_lengths": [len(tokens)], "scales": scales.astype(np.float32)}
        [sound] = self._session.run(None, inputs)
        return np.asarray(soxr.resample(sound.ravel(), self._config["audio"]["sample_rate"], SAMPLE_RATE))


def speak_with_flite(text: str, chance: np.random.Generator) -> tuple[str, Floats]:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        pace = f"duration_stretch={chance.uniform(0.9, 1.4):.2f}"
        command = ["flite", "-voice", chance.choice(_FLITE_VOICES), "--setf", pace, "-ps", "-t", text]
        names = subprocess.run([*command, "-o", file.name], capture_output=True, text=True, check=True).stdout
        return names.upper().replace("PAU", "").replace("AXR", "ER").replace("AX", "AH"), decode(
            Path(file.name)
        )


def read_phrases(folder: Path, held_out: bool) -> Iterator[Spoken]:
    """Every sixth is held out for the verifier."""
    for path in sorted((folder / "synthetic").glob("*.npz")):
        if (int(path.stem) % 6 == 0) == held_out:
            with np.load(path) as stored:
                text, names = stored["texts"].tolist()
                yield Spoken(text, sounds_from(names), stored["samples"].astype(np.float32))


def main(folder: str, cmudict: str, count: str = "3000") -> None:
    (Path(folder) / "synthetic").mkdir(parents=True, exist_ok=True)
    entries = re.findall(r"^([a-z]+) ([A-Z\d ]+)", Path(cmudict).read_text(encoding="utf-8"), re.MULTILINE)
    lexicon = {word: names.split() for word, names in entries}
    sets = ("phrases", "more-phrases", "near-misses")
    evaluated = {word for name in sets for clip in clips(f"wake/{name}") for word in clip.text.split()}
    rare = np.array([word for word in lexicon if word not in evaluated and 3 <= len(lexicon[word]) <= 8])
    common = np.array([word for word in common_words() if word in lexicon and word not in evaluated])
    hey = np.array(_GREETINGS)
    kinds = [rare], [rare], [hey, rare], [hey, rare], [common, rare], [rare, rare], [rare, common]
    voices = list(map(PiperVoice, PIPER_VOICES))
    for number in range(int(count)):
        if (path := Path(folder, "synthetic", f"{number}.npz")).exists():
            continue
        chance = np.random.default_rng(number)
        words = [str(chance.choice(options)) for options in kinds[chance.integers(len(kinds))]]
        if (voice := int(np.searchsorted(np.cumsum(_PIPER_SHARES), chance.random()))) < len(voices):
            samples = voices[voice].speak([lexicon[word] for word in words], chance)
            names = " ".join(name.rstrip("012") for word in words for name in lexicon[word])
        else:
            names, samples = speak_with_flite(" ".join(words), chance)
        np.savez(path, texts=[" ".join(words), names], samples=trim(samples).astype(np.float16))


if __name__ == "__main__":
    main(*sys.argv[1:])
