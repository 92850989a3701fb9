"""What each output of a CTC network spells."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from speechseq.decoding.spoken_forms import MARKS, folded
from speechseq.errors import ModelError, cause_of

if TYPE_CHECKING:
    from tokenizers.models import BPE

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
        """Read as JSON: only the spellings are needed, and `tokenizers` takes time to import."""
        try:
            saved = json.loads(path.read_bytes())
            entries = saved["model"]["vocab"]
            if isinstance(entries, list):  # a unigram model: tokens and their scores, in order
                entries = {token: index for index, (token, _) in enumerate(entries)}
            tokens = {index: token for token, index in entries.items()}
            tokens |= {added["id"]: added["content"] for added in saved["added_tokens"]}
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path} cannot be read: {cause_of(error)}") from error
        return cls([tokens.get(index, "") for index in range(size)], blank)

    @cached_property
    def pieces(self) -> list[str]:
        """Each token without case or accents, after a space if it starts a word."""
        pairs = zip(self.starts_word, self.spellings, strict=True)
        return [" " * starts + folded(spelling) for starts, spelling in pairs]

    @cached_property
    def unpunctuated_pieces(self) -> list[str]:
        """A mark ends a word as a space does."""
        return [MARKS.sub(" ", piece) for piece in self.pieces]

    @cached_property
    def tokens_by_piece(self) -> dict[str, list[int]]:
        tokens: dict[str, list[int]] = {}
        for token, piece in enumerate(self.pieces):
            if piece:
                tokens.setdefault(piece, []).append(token)
        return tokens

    @cached_property
    def bpe(self) -> "BPE":
        """Byte-pair encoding into `pieces`. A vocabulary lists its tokens in the order of their merges."""
        from tokenizers.models import BPE

        pieces = [*self.tokens_by_piece, *sorted(self.letters - self.tokens_by_piece.keys())]
        numbers = {piece: number for number, piece in enumerate(pieces)}
        halves = ((piece[:cut], piece[cut:]) for piece in pieces for cut in range(1, len(piece)))
        return BPE(
            numbers, [(first, second) for first, second in halves if first in numbers and second in numbers]
        )

    @cached_property
    def letters(self) -> frozenset[str]:
        return frozenset(" ".join(self.pieces))

    def text(self, tokens: Iterable[int]) -> str:
        return " ".join("".join(" " * self.starts_word[t] + self.spellings[t] for t in tokens).split())


def _is_special(token: str) -> bool:
    return len(token) > 2 and token[0] == "<" and token[-1] == ">"
