"""The user's own replacements: what to write for what is said."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from speechseq.errors import SpeechseqError
from speechseq.pipeline.drafts import Draft
from speechseq.text.edits import list_cores, split_marks
from speechseq.text.prose import ends_sentence
from speechseq.toml_files import read_toml

_VERSION = 1
_MOST_ENTRIES = 2000
_LONGEST_TEXT = 1000


class Replacements:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = dict(_checked(said, written) for said, written in texts.items())
        self.longest = max(map(len, self._texts), default=0)  # in words

    @property
    def phrases(self) -> list[str]:
        return [" ".join(said) for said in self._texts]

    def has(self, words: Sequence[Draft]) -> bool:
        return len(words) <= self.longest and tuple(list_cores(words)) in self._texts

    def apply(self, words: Sequence[Draft]) -> Iterator[Draft]:
        """Of two that overlap, the earlier and then the longer wins. None reaches across a sentence end."""
        cores, at = list_cores(words), 0
        while at < len(words):
            end, word = self._find_end(words, cores, at), words[at]
            if end > at:
                text, closing = self._texts[tuple(cores[at:end])], split_marks(words[end - 1].word).closing
                closing = "" if closing == "." and ends_sentence(text) else closing
                word = replace(word, word=text + closing, end=words[end - 1].end, verbatim=True)
            yield word
            at = max(end, at + 1)

    def _find_end(self, words: Sequence[Draft], cores: list[str], start: int) -> int:
        found = start
        for end in range(start + 1, min(start + self.longest, len(words)) + 1):
            found = end if tuple(cores[start:end]) in self._texts else found
            if ends_sentence(words[end - 1].word):
                break
        return found


def read_replacements(path: Path | None, typed: Mapping[str, str]) -> Replacements:
    """A TOML file of `"what is said" = "what is written"`. Those that were typed come last, and so win."""
    listed = read_toml(path, _VERSION, largest_megabytes=1) if path else {}
    try:
        if len(listed) > _MOST_ENTRIES:
            raise SpeechseqError(f"there can be at most {_MOST_ENTRIES} replacements")
        for said, written in listed.items():
            _checked(said, written)
    except SpeechseqError as error:
        raise SpeechseqError(f"{path}: {error}") from error
    return Replacements({**listed, **typed})


def _checked(said: str, written: object) -> tuple[tuple[str, ...], str]:
    if not isinstance(written, str):
        raise SpeechseqError(f'{said[:40]!r} must be in the form "what is said" = "what is written"')
    words = tuple(filter(None, list_cores(Draft(word, 0, 0, 1) for word in said.split())))
    if not (words and written.strip()):
        raise SpeechseqError(f"the replacement {said[:40]!r} = {written[:40]!r} has an empty side")
    if len(written) > _LONGEST_TEXT:
        raise SpeechseqError(f"the text for {said[:40]!r} is longer than {_LONGEST_TEXT} characters")
    # They would be typed as Enter, Tab or Escape, which send messages and run commands.
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in written):
        raise SpeechseqError(f"the text for {said[:40]!r} holds a line break or a control character")
    return words, unicodedata.normalize("NFC", written.strip())
