"""What each output of a CTC network spells."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer

from speechseq.errors import ModelError, cause_of

# SentencePiece's mark, wav2vec's separator and a plain space.
_WORD_MARKS = "▁| "


class Vocabulary:
    """Subwords or characters. A token that begins with a word mark starts a new word."""

    def __init__(self, tokens: Sequence[str], blank: int) -> None:
        self.blank = blank
        self.starts_word = [bool(token) and token[0] in _WORD_MARKS for token in tokens]
        self.spellings = [
            "" if index == blank or _is_special(token) else token.lstrip(_WORD_MARKS)
            for index, token in enumerate(tokens)
        ]

    @classmethod
    def from_file(cls, path: Path, size: int, blank: int) -> Self:
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise ModelError(f"{path} cannot be read: {cause_of(error)}") from error
        return cls([tokenizer.id_to_token(index) or "" for index in range(size)], blank)

    def text(self, tokens: Iterable[int]) -> str:
        return " ".join("".join(" " * self.starts_word[t] + self.spellings[t] for t in tokens).split())


def _is_special(token: str) -> bool:
    return len(token) > 2 and token[0] == "<" and token[-1] == ">"
