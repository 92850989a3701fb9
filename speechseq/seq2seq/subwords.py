"""A translator's vocabulary: byte-pair (BPE) subwords that join up to the text again."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

END, UNKNOWN = 0, 1
LONGEST_SENTENCE = 250  # subwords
_SPACE = "\u2581"


def tidied(text: str) -> str:
    """It keeps the number of words, which alignments count."""
    text = unicodedata.normalize("NFC", text).replace("\u2019", "'").replace(_SPACE, "_")
    return " ".join(text.split())


@dataclass(frozen=True)
class Subwords:
    tokenizer: Tokenizer

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> Self:
        """The same texts give the same vocabulary, so models of other seeds can form an ensemble."""
        special = ["\n", "\ufffd"]  # no tidied text can spell the end token
        tokenizer = Tokenizer(models.BPE(unk_token=special[UNKNOWN]))
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation(), pre_tokenizers.Digits(True)]
        )
        trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=special, show_progress=False)
        tokenizer.train_from_iterator(map(tidied, texts), trainer)
        return cls(tokenizer)

    def __len__(self) -> int:
        return int(self.tokenizer.get_vocab_size())

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(tidied(text)).ids)

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        """A piece that starts a word starts with a space."""
        return [str(self.tokenizer.id_to_token(token)).replace(_SPACE, " ") for token in tokens]

    def text(self, tokens: Sequence[int]) -> str:
        return " ".join("".join(self.pieces(tokens)).split())

    def word_numbers(self, tokens: Sequence[int]) -> list[int]:
        """For each token, which word of the text it is part of. A space belongs to the next word."""
        return [len(f"{start}.".split()) - 1 for start in accumulate(self.pieces(tokens))]
