"""Spoken marks and their names. The tagger tells a name from the same words in a sentence."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple


class Mark(Enum):
    COMMA = ","
    FULL_STOP = "."
    QUESTION = "?"
    EXCLAMATION = "!"
    COLON = ":"
    SEMICOLON = ";"
    DASH = " \N{EN DASH}"
    HYPHEN = "-"
    OPEN_QUOTE = "open quote"
    CLOSE_QUOTE = "close quote"
    OPEN_BRACKET = "("
    CLOSE_BRACKET = ")"
    OPEN_SQUARE = "["
    CLOSE_SQUARE = "]"
    LINE = "\n"
    PARAGRAPH = "\n\n"
    BULLET = "\n•"
    SCRATCH = "scratch that"
    DELETE_WORD = "delete last word"

    @property
    def sign(self) -> str:
        return '"' if self in (Mark.OPEN_QUOTE, Mark.CLOSE_QUOTE) else self.value


class Name(NamedTuple):
    mark: Mark
    length: int  # in words, as it was heard
    usual: str  # as the tagger knows it


PUNCTUATION = frozenset(mark for mark in Mark if mark.value in ",.?!:;")
BREAKS = frozenset({Mark.LINE, Mark.PARAGRAPH, Mark.BULLET})
OPENING = frozenset({Mark.OPEN_QUOTE, Mark.OPEN_BRACKET, Mark.OPEN_SQUARE})
CLOSING = frozenset({Mark.CLOSE_QUOTE, Mark.CLOSE_BRACKET, Mark.CLOSE_SQUARE})
LITERAL = "literal"  # before a mark's name, it gives the words

_NAMES = {
    Mark.COMMA: ["comma"],
    Mark.FULL_STOP: ["period", "full stop"],
    Mark.QUESTION: ["question mark"],
    Mark.EXCLAMATION: ["exclamation mark", "exclamation point"],
    Mark.COLON: ["colon"],
    Mark.SEMICOLON: ["semicolon"],
    Mark.DASH: ["dash"],
    Mark.HYPHEN: ["hyphen"],
    Mark.OPEN_QUOTE: ["open quote", "begin quote"],
    Mark.CLOSE_QUOTE: ["close quote", "end quote", "unquote"],
    Mark.OPEN_BRACKET: ["open bracket", "open parenthesis", "open paren"],
    Mark.CLOSE_BRACKET: ["close bracket", "close parenthesis", "close paren"],
    Mark.LINE: ["new line"],
    Mark.PARAGRAPH: ["new paragraph"],
    Mark.BULLET: ["bullet point", "new bullet"],
    Mark.SCRATCH: ["scratch that"],
    Mark.DELETE_WORD: ["delete last word"],
}
# As people also say them, and recognisers spell them.
_VARIANTS = {
    "comma": ["coma", "comm a", "comm"],
    "full stop": ["fullstop", "full-stop"],
    "semicolon": ["semi colon", "semi-colon"],
    "open quote": ["open quotes"],
    "close quote": ["close quotes", "closed quote", "closed quotes"],
    "open bracket": ["open brackets", "open parentheses"],
    "close bracket": ["close brackets", "closed bracket", "close parentheses", "closed parenthesis"],
    "new line": ["newline"],
}
_USUAL = {name: (mark, name) for mark, names in _NAMES.items() for name in names}
_KNOWN = {
    **_USUAL,
    **{variant: _USUAL[name] for name, variants in _VARIANTS.items() for variant in variants},
    "open square bracket": (Mark.OPEN_SQUARE, "open bracket"),
    "close square bracket": (Mark.CLOSE_SQUARE, "close bracket"),
}
_LIKE_COMMA = ("come a", "calm a")
_FIRST_WORDS = frozenset({LITERAL, *(name.split()[0] for name in (*_KNOWN, *_LIKE_COMMA))})
# As hotwords. More would turn "Colin" into a colon and "calm" into a comma.
BIAS = dict.fromkeys([*_USUAL, "open quotes", "close quotes"], 0.7) | {
    "period": 0.5,
    "comma": 1.3,
    "dash": 0.3,
}


def may_begin_mark(word: str) -> bool:
    return word in _FIRST_WORDS


def find_name(said: Sequence[str], at: int) -> Name | None:
    """The name that begins there. The words are bare and in lower case."""
    # It sounds the same, and the recogniser likes "a new paragraph" better.
    if (
        " ".join(said[at : at + 2]) in _LIKE_COMMA
        and (name := find_name(said, at + 2))
        and name.mark in BREAKS
    ):
        return Name(Mark.COMMA, 2, "comma")
    for words in (said[at : at + length] for length in (3, 2, 1)):
        if known := _KNOWN.get(" ".join(words)):
            return Name(known[0], len(words), known[1])
    return None
