"""Whether English speech that has paused sounds finished, by its last words and its first."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from speechseq.text.edits import make_set

Completeness = Literal["finished", "open", "unfinished"]

# Words that ask for more.
_DANGLING = make_set(
    """um umm uh er erm ah the a an my your our their its every and but or nor because if although unless
    whether whereas than as of to for with from at into onto about between without towards via versus
    i i'm i'd i'll i've we're we'd we'll we've you're you'd you'll you've he's she's they're they'd they'll
    they've it's that's there's what's let's we they he she is are was were am be been being very which whose
    gonna wanna gotta need want mister missus comma"""
)
_DANGLING_PAIRS = ("i'd like", "would like", "i have", "i mean", "and then", "and so", "i think", "it's like")
# Whole although their last word dangles elsewhere.
_SHORT_ANSWERS = make_set("yes yeah no sure here there")
_BEING = make_set("is are was were am")
_STRANDED = make_set("to for with from at about of")
_QUESTION_WORDS = make_set("what what's where where's when who who's why how how's which")
_AUXILIARIES = make_set("is are was were am do does did can could will would should shall may have has")
_SUBJECTS = make_set("i you we they he she it there that this")
_CLOSING = make_set(
    """yes yeah yep no nope okay ok alright right correct sure exactly please thanks bye goodbye stop cancel
    today tomorrow tonight yesterday now again too else instead o'clock pm"""
)
_CLOSING_PAIRS = ("thank you", "that's all", "that's it", "you're welcome", "never mind")
_DIGITS = make_set("zero oh one two three four five six seven eight nine double triple")
_PHONE_NUMBER_DIGITS = 10
_SHORTEST_QUESTION = 3  # words


def judge_completeness(words: Sequence[str]) -> Completeness:
    """The words are plain: in lower case, and without marks. Other languages are nearly always open."""
    if not words:
        return "open"
    last, pair = words[-1], " ".join(words[-2:])
    if pair in _DANGLING_PAIRS or words == ["so"] or words == ["well"]:
        return "unfinished"
    if is_amid_digits(words):
        return "unfinished"
    if last in _BEING and words[0] in _SHORT_ANSWERS and len(words) > 1 and words[-2] in _SUBJECTS:
        return "finished"  # "yes it is"
    if last in _STRANDED | _BEING and words[0] in _QUESTION_WORDS and len(words) > _SHORTEST_QUESTION:
        return "open"  # "what can I help you with"
    if last in _DANGLING:
        return "unfinished"
    return "finished" if last in _CLOSING or pair in _CLOSING_PAIRS or _is_question(words) else "open"


def is_amid_digits(words: Sequence[str]) -> bool:
    """People read out a long number in groups, with pauses between them."""
    return 2 <= len(list(takewhile(_DIGITS.__contains__, reversed(words)))) < _PHONE_NUMBER_DIGITS


def _is_question(words: Sequence[str]) -> bool:
    if len(words) <= _SHORTEST_QUESTION or words[-1] in _AUXILIARIES | _SUBJECTS - {"it"}:
        return False
    return words[0] in _QUESTION_WORDS or (words[0] in _AUXILIARIES and words[1] in _SUBJECTS)
