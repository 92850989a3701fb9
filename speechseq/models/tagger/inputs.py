"""Words and pauses as the tagger reads them, in training and in use."""

from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

UNKNOWN, FIRST, LAST = "[UNK]", "[CLS]", "[SEP]"
MOST_PIECES = 4  # of one word
_PAUSE_EDGES_S = (0.04, 0.12, 0.2, 0.28, 0.44, 0.6, 0.85, 1.2, 1.8, 2.6)
# A piece that ends no word has bucket 0.
_UNKNOWN_PAUSE = 1
PAUSE_BUCKETS = len(_PAUSE_EDGES_S) + 3


class Inputs(NamedTuple):
    pieces: list[int]
    pauses: list[int]  # for each piece, the bucket of the pause after it
    ends: list[int]  # for each word, the place of its last piece


class WordPieces:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        ids = {piece: at for at, piece in enumerate(vocabulary)}
        self._first, self._last, self._unknown = ids[FIRST], ids[LAST], ids[UNKNOWN]
        self._tokenizer = Tokenizer(models.WordPiece(ids, unk_token=UNKNOWN))
        self._tokenizer.normalizer = normalizers.BertNormalizer()
        self._tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
        self.split = lru_cache(50_000)(self._split)

    def encode(self, words: Sequence[str], pauses_s: Sequence[float | None]) -> Inputs:
        """Each pause is the one after its word."""
        pieces, pauses, ends = [self._first], [0], []
        for word, pause in zip(words, pauses_s, strict=True):
            pieces += self.split(word)
            pauses += [0] * (len(pieces) - len(pauses))
            pauses[-1] = _UNKNOWN_PAUSE + (0 if pause is None else 1 + bisect(_PAUSE_EDGES_S, pause))
            ends.append(len(pieces) - 1)
        return Inputs([*pieces, self._last], [*pauses, 0], ends)

    def _split(self, word: str) -> list[int]:
        *head, last = self._tokenizer.encode(word).ids or [self._unknown]
        return [*head[: MOST_PIECES - 1], last]
