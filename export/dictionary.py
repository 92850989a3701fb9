"""Packs CMU's pronouncing dictionary, and trains the network that guesses at words it lacks.

    python -m export.dictionary cmudict.dict

The file is from https://github.com/cmusphinx/cmudict. Stress marks and comments are dropped.
"""

import lzma
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from export.networks import ToPhonemes, muon_and_adam
from speechseq.decoding.dictionary import CMUDICT
from speechseq.decoding.g2p import LETTER_TO_SOUND, LETTERS, PHONEMES, Sounds, guessed, sounds_from
from speechseq.runtime.small_export import small_graph
from speechseq.training.loop import Budget, train

SECONDS = 180
Entry = tuple[str, Sounds]


def read_entries(path: Path) -> list[tuple[str, str]]:
    pattern = r"^([a-z']+)(?:\(\d\))? ([A-Z\d ]+)"
    found = re.findall(pattern, path.read_text(encoding="utf-8"), re.MULTILINE)
    entries = dict.fromkeys((word, re.sub(r"\d", "", names).strip()) for word, names in found)
    return sorted(entries, key=lambda entry: entry[0])


def batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Words of one length together, so that nothing is padded."""
    by_length = defaultdict(list)
    for entry in entries:
        by_length[len(entry[0])].append(entry)
    while True:
        yield random.choices(by_length[len(random.choice(entries)[0])], k=256)


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    named = read_entries(Path(sys.argv[1]))
    text = "".join(f"{word}\t{names}\n" for word, names in named)
    CMUDICT.write_bytes(lzma.compress(text.encode()))
    entries = [(word, sounds_from(names)) for word, names in named]
    held_out = set(random.sample(sorted({word for word, _ in entries}), 2000))
    network = ToPhonemes(torch.nn.Embedding(len(LETTERS), 96), width=96, blocks=5, tokens=len(PHONEMES))

    def loss_of(batch: list[Entry]) -> Tensor:
        log_probs = network(torch.tensor([[LETTERS.index(c) for c in f" {word} "] for word, _ in batch]))
        targets = torch.tensor([sound for _, sounds in batch for sound in sounds])
        lengths = [log_probs.shape[1]] * len(batch), [len(sounds) for _, sounds in batch]
        return torch.nn.functional.ctc_loss(log_probs.transpose(0, 1), targets, *lengths, zero_infinity=True)  # type: ignore[arg-type]

    training = batches([entry for entry in entries if entry[0] not in held_out])
    train(network, muon_and_adam(network, 5e-3), training, loss_of, Budget(SECONDS), report=print)
    graph = small_graph(network, {"letters": torch.zeros(1, 5, dtype=torch.int64)}, ["log_probs"], {})
    LETTER_TO_SOUND.write_bytes(graph)
    right = {word for word, sounds in entries if word in held_out and sounds in guessed(word)}
    print(f"a guess is exactly right for {len(right) / len(held_out):.0%} of held-out words")


if __name__ == "__main__":
    main()
