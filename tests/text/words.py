"""Timed words from a line of text."""

from dataclasses import dataclass

from speechseq.results import Word


@dataclass(frozen=True, slots=True)
class Tagged(Word):
    tag: int = 0


def spoken(text):
    """A bar is a change of speaker."""
    turns = text.split("|")
    said = [
        (word, "AB"[at % 2] if turns[1:] else None) for at, turn in enumerate(turns) for word in turn.split()
    ]
    return [Word(word, at * 0.4, at * 0.4 + 0.3, 0.9, speaker) for at, (word, speaker) in enumerate(said)]


def text_of(words):
    return " ".join(word.word for word in words)
