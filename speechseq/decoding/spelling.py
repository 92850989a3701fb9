"""A typed word as the tokens that the network is likely to emit for it."""

import re

from speechseq.decoding.abbreviations import ABBREVIATIONS
from speechseq.decoding.spoken_forms import spoken_forms
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.errors import SpeechseqError

_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound"}
_SHORT_FORMS = {written.lower().rstrip("."): said for written, said in ABBREVIATIONS.items()}
_EDGE_MARKS = re.compile(r"^[^\w$€£&+@%]+|[^\w&+%]+$")


class Speller:
    """`heard` is the recogniser's own reading. It settles how "1500" or "NATO" was said."""

    def __init__(self, vocabulary: Vocabulary, heard: str) -> None:
        self._tokens = {piece: tokens[0] for piece, tokens in vocabulary.tokens_by_piece.items()}
        self._vocabulary = vocabulary
        self._heard = f" {heard.lower()} "
        self._known: dict[str, list[int] | None] = {}

    def tokens(self, typed: str) -> list[int] | None:
        """None where there is no telling how the word sounds."""
        bare = _EDGE_MARKS.sub("", typed)
        if bare not in self._known:
            self._known[bare] = self._spell(bare)
        return self._known[bare]

    def _spell(self, bare: str) -> list[int] | None:
        try:
            forms = [" ".join(" ".join(form).split()) for form in spoken_forms(bare)]
        except SpeechseqError:  # another script, or too long
            return None
        if unit := _CURRENCIES.get(bare[0]):
            forms = [f"{form}{ending}" for ending in (f" {unit}s", f" {unit}", "") for form in forms]
        if bare.lower() in _SHORT_FORMS:
            forms = [_SHORT_FORMS[bare.lower()], *forms]
        has_digits = any(character.isdigit() for character in bare)
        if len(forms) > 1 or has_digits:
            forms = [form for form in forms if f" {form} " in self._heard] or ([] if has_digits else forms)
        pieces = [piece for word in forms[0].split() for piece in self._merged(word)] if forms else []
        known = pieces and all(piece in self._tokens for piece in pieces)
        return [self._tokens[piece] for piece in pieces] if known else None

    def _merged(self, word: str) -> list[str]:
        """BPE drops a letter that it does not know, and the word then stays whole, as no token."""
        pieces = [token.value for token in self._vocabulary.bpe.tokenize(f" {word}")]
        return pieces if "".join(pieces) == f" {word}" else [f" {word}"]
