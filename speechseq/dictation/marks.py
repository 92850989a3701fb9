"""Spoken marks, and how to tell them from the same words in a sentence."""

from collections.abc import Sequence
from enum import Enum

from speechseq.text.edits import make_set


class Mark(Enum):
    COMMA = ","
    FULL_STOP = "."
    QUESTION = "?"
    EXCLAMATION = "!"
    COLON = ":"
    SEMICOLON = ";"
    OPEN_QUOTE = "open quote"
    CLOSE_QUOTE = "close quote"
    LINE = "\n"
    PARAGRAPH = "\n\n"
    SCRATCH = "scratch that"


PUNCTUATION = frozenset(mark for mark in Mark if mark.value in ",.?!:;")
BREAKS = frozenset({Mark.LINE, Mark.PARAGRAPH})
LITERAL = "literal"  # before a mark's name, it gives the words

_NAMES = {
    Mark.COMMA: ["comma"],
    Mark.FULL_STOP: ["period", "full stop"],
    Mark.QUESTION: ["question mark"],
    Mark.EXCLAMATION: ["exclamation mark", "exclamation point"],
    Mark.COLON: ["colon"],
    Mark.SEMICOLON: ["semicolon"],
    Mark.OPEN_QUOTE: ["open quote", "open quotes", "begin quote"],
    Mark.CLOSE_QUOTE: ["close quote", "close quotes", "end quote", "unquote"],
    Mark.LINE: ["new line"],
    Mark.PARAGRAPH: ["new paragraph"],
    Mark.SCRATCH: ["scratch that"],
}
# As recognisers also spell them.
_SPELLINGS = {
    Mark.COMMA: ["coma", "comm a", "comm"],
    Mark.FULL_STOP: ["fullstop", "full-stop"],
    Mark.SEMICOLON: ["semi colon", "semi-colon"],
    Mark.CLOSE_QUOTE: ["closed quote", "closed quotes"],
    Mark.LINE: ["newline"],
}
_MARKS = {
    tuple(name.split()): mark for table in (_NAMES, _SPELLINGS) for mark in table for name in table[mark]
}
_LIKE_COMMA = {("come", "a"), ("calm", "a")}
_FIRST_WORDS = frozenset({LITERAL, *(name[0] for name in (*_MARKS, *_LIKE_COMMA))})
# As hotwords. More would turn "Colin" into a colon and "calm" into a comma.
BIAS = {name: 0.7 for names in _NAMES.values() for name in names} | {"period": 0.5, "comma": 1.3}
WORDS_OF_CONTEXT = 4  # on each side of a name's first word, that may decide what it is

# No clause ends in one of these, so a noun follows.
_ARTICLES = make_set("a an the my your our their its each every per whose")
# "I like that period" ends a sentence, and "during that period" does not.
_POINTERS = make_set("this that his her any some one another which what no")
_BEFORE_POINTER = make_set(
    "during in over throughout within after before since from until through has had got missed"
)
# Adjectives, which leave a noun wanting: "a long period".
_ANY_ADJECTIVE = make_set("big huge large small single double extra missing stray entire whole")
_ADJECTIVES = {
    Mark.FULL_STOP: make_set(
        """long longer short shorter brief limited extended prolonged certain given fixed difficult busy quiet
        early late later earlier initial previous current critical historical medieval modern classical
        romantic colonial victorian dry complete sudden free peak first second third last next same"""
    ),
    Mark.COMMA: make_set("serial trailing inverted decimal deep induced diabetic"),
    Mark.COLON: make_set("healthy human lower upper inflamed irritable ascending descending patient's"),
    Mark.LINE: make_set("brand exciting completely entirely bold"),
    Mark.PARAGRAPH: make_set("brand short long completely entirely"),
}
_DEGREES = make_set("very fairly rather really relatively")
# A sentence can end in one of these, so "the trial period" is words only if a verb or the like follows.
_NOUNS_BEFORE_PERIOD = make_set(
    """time day week month year hour trial notice test testing waiting transition review rest recovery holiday
    warranty payment sales study lunch war"""
)
_CONTINUATIONS = make_set(
    """is was ends ended begins began starts started lasts lasted expires expired runs saw between"""
)
# These need no article.
_COMPOUNDS = {
    Mark.FULL_STOP: make_set(
        """grace probationary probation incubation gestation menstrual billing reporting accounting retention
        enrollment cooling jurassic cretaceous triassic orbital refractory"""
    ),
    Mark.COMMA: make_set("oxford"),
    Mark.COLON: make_set("sigmoid transverse"),
    Mark.SCRATCH: make_set("to don't not never can can't could will won't would might should i you we they"),
    Mark.CLOSE_QUOTE: make_set("quote"),
}
_FOLLOWERS = {
    Mark.FULL_STOP: make_set("of drama dramas piece pieces costume costumes furniture pain pains cramps"),
    Mark.COMMA: make_set("separated delimited splice splices"),
    Mark.COLON: make_set("cancer cancers surgery polyps polyp screening cleanse"),
    Mark.LINE: make_set("of character characters manager"),
    Mark.SCRATCH: make_set("itch surface off"),
}
_OPENING_PHRASES = {("of", "course"), ("of", "all"), ("of", "these"), ("of", "those")}
_LONGEST_GAP_S = 0.7  # after which a neighbour belongs to another phrase


def may_begin_mark(word: str) -> bool:
    return word in _FIRST_WORDS


def find_name(said: Sequence[str], at: int) -> tuple[Mark, int] | None:
    """The mark whose name begins there, and its number of words. The words are bare and in lower case."""
    # It sounds the same, and the recogniser likes "a new paragraph" better.
    if tuple(said[at : at + 2]) in _LIKE_COMMA and _MARKS.get(tuple(said[at + 2 : at + 4])) in BREAKS:
        return Mark.COMMA, 2
    names = (tuple(said[at : at + length]) for length in (2, 1))
    return next(((_MARKS[name], len(name)) for name in names if name in _MARKS), None)


def is_meant_as_words(
    mark: Mark, before: Sequence[str], after: Sequence[str], pause_before: float, pause_after: float
) -> bool:
    """`before` goes back no further than the last mark."""
    last = before[-1] if before else ""
    is_joined = pause_before < _LONGEST_GAP_S
    if last in _ARTICLES and (is_joined or mark is not Mark.SCRATCH):
        return True
    following = after[0] if after and pause_after < _LONGEST_GAP_S else ""
    if following in _FOLLOWERS.get(mark, ()) and tuple(after[:2]) not in _OPENING_PHRASES:
        return True
    if not is_joined or mark is Mark.SCRATCH:
        return is_joined and last in _COMPOUNDS[mark]
    if last in _COMPOUNDS.get(mark, ()):
        return True
    goes_on = following in _CONTINUATIONS
    if last in _POINTERS and mark in (Mark.FULL_STOP, Mark.COLON):
        return goes_on or (len(before) > 1 and before[-2] in _BEFORE_POINTER)
    if last in _NOUNS_BEFORE_PERIOD and mark is Mark.FULL_STOP:
        return goes_on or (last in ("trial", "notice", "waiting") and bool(_ARTICLES & {*before[-3:]}))
    adjectives = _ANY_ADJECTIVE | _ADJECTIVES.get(mark, frozenset())
    leading = [word for word in before[-WORDS_OF_CONTEXT:] if word not in adjectives | _DEGREES]
    is_pronoun = last in ("same", "first", "second", "last", "whole") and not goes_on  # "I feel the same"
    return last in adjectives and bool(leading) and leading[-1] in _ARTICLES | {"this"} and not is_pronoun
