"""English speech without its "um", its "uh" and its stuttered repeats."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from speechseq.results import Word
from speechseq.text.edits import W, is_next, list_cores, make_set, split_marks
from speechseq.text.prose import ends_sentence

_FILLER = re.compile(r"[Uu]h*m+|[Uu]h+|[Ee]rm?")
_LONGEST_PAUSE_S = 2.0
_LONGEST_REPEAT = 4  # words

# People stutter on the small words that begin a phrase. Others are doubled on purpose, as in "very very".
_NEVER_DOUBLED = make_set(
    """i i'm i'll i've i'd we we're we'll we've we'd he he's she she's they they're they'll they've you're
    you'll you've it's that's there's what's let's the a an my your our their its and but or if because when
    where which who what how why should would could don't doesn't didn't can't won't just these those as"""
)
# "What it is is", "I told you you were", "log in in time", "she had had enough".
_DOUBLED_ACROSS_CLAUSES = make_set("you it that this is was are were in on so there do did can will have by")
# "The man I spoke to to get it".
_PREPOSITIONS = make_set("to of for with at from about")
_BEFORE_STRANDED = make_set(
    "spoke spoken speak talk talked talking went go listen listened looking asked paid"
)
_SMALL_WORDS = _NEVER_DOUBLED | _DOUBLED_ACROSS_CLAUSES | _PREPOSITIONS
_CONJUNCTIONS = make_set("and but or so because if when which although though unless whereas")
_OPENERS = make_set(
    """well yes yeah no okay ok oh right alright sure now anyway however actually also first second finally
    hello hi thanks sorry please"""
)
_NUMBER_WORDS = make_set(
    """oh zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty sixty
    seventy eighty ninety hundred thousand million"""
)


def is_filler(text: str) -> bool:
    """Not in capitals, as "ER" is."""
    return bool(_FILLER.fullmatch(split_marks(text).core.rstrip("-")))


def without_fillers(words: Sequence[W], keep: Collection[int] = ()) -> tuple[W, ...]:
    """Marks and capitals are mended around what went. The words indexed in `keep` stay."""
    cores = list_cores(words)
    dropped = {
        index
        for index, word in enumerate(words)
        if index not in keep and is_filler(word.word) and not _is_answer(words, cores, index)
    }
    dropped |= _find_repeats(words, cores, [at for at in range(len(words)) if at not in dropped], keep)
    result: list[W] = []
    gone: list[W] = []
    for index, word in enumerate(words):
        if gone and gone[-1].speaker != word.speaker:
            _close_gap(result, gone, None)
            gone = []
        if index in dropped:
            gone.append(word)
            continue
        if index not in keep:
            word = _without_false_starts(word)
        if gone:
            word = _open_after_gap(result, gone, word, index in keep)
            _close_gap(result, gone, word)
        result.append(word)
        gone = []
    if gone:
        _close_gap(result, gone, None)
    return tuple(result)


def _is_answer(words: Sequence[Word], cores: list[str], index: int) -> bool:
    """ "Uh huh" and "uh oh" say something."""
    is_pair = cores[index : index + 2] in (["uh", "huh"], ["uh", "oh"], ["um", "hum"], ["um", "hmm"])
    return is_pair and is_next(words[index], words[index + 1], _LONGEST_PAUSE_S)


def _find_repeats(
    words: Sequence[Word], cores: list[str], left: list[int], keep: Collection[int]
) -> set[int]:
    """Of words said twice the first go, since it is the last that run on into the sentence."""
    said, dropped = [cores[index] for index in left], set[int]()
    at = 0
    while at < len(left):
        for length in range(1, min(_LONGEST_REPEAT, (len(left) - at) // 2) + 1):
            first, second = said[at : at + length], said[at + length : at + 2 * length]
            is_fragment = length == 1 and first[0].endswith("-") and second[0].startswith(first[0][:-1])
            if not (is_fragment or first == second):
                continue
            span = range(left[at], left[at + 2 * length - 1])
            is_unbroken = all(
                is_next(words[index], words[index + 1], _LONGEST_PAUSE_S)
                and not _ends_sentence(words[index].word)
                for index in span
            )
            if not is_unbroken or any(index in keep for index in left[at : at + length]):
                continue
            opens_clause = (
                at == 0
                or said[at - 1] in _CONJUNCTIONS | _OPENERS
                or left[at - 1] in dropped
                or bool(split_marks(words[left[at - 1]].word).closing)
                or words[left[at - 1]].speaker != words[left[at]].speaker
            )
            hesitates = len(span) >= 2 * length
            if (is_fragment and len(first[0]) > 1) or _is_stutter(said, at, length, opens_clause, hesitates):
                dropped.update(left[at : at + length])
                at += length - 1
                break
        at += 1
    return dropped


def _is_stutter(said: list[str], at: int, length: int, opens_clause: bool, hesitates: bool) -> bool:
    phrase, before = said[at : at + length], said[at - 1] if at else ""
    after = said[at + 2 * length] if at + 2 * length < len(said) else ""
    if any(word in _NUMBER_WORDS or any(map(str.isdigit, word)) for word in phrase):
        return False
    if all(len(word) == 1 for word in phrase) and any(
        len(word) == 1 and word not in ("a", "i") for word in (before, after, *phrase)
    ):
        return False  # a name is being spelt
    if length > 1:
        return phrase[0] in _SMALL_WORDS and before != phrase[-1]  # not "more and more and more"
    if phrase[0] in _PREPOSITIONS:
        return before not in _BEFORE_STRANDED
    if phrase[0] in _DOUBLED_ACROSS_CLAUSES:
        return bool(after) and (opens_clause or after == phrase[0] or (hesitates and phrase[0] != "is"))
    return phrase[0] in _NEVER_DOUBLED


def _without_false_starts(word: W) -> W:
    """As a model that punctuates may write them: "I-I", "th-the"."""
    opening, core, closing = split_marks(word.word)
    *starts, whole = core.split("-")
    is_stutter = starts and all(start and whole.lower().startswith(start.lower()) for start in starts)
    if not (is_stutter and whole.lower() in _NEVER_DOUBLED):
        return word
    return replace(word, word=opening + core[0] + whole[1:] + closing)


def _ends_sentence(text: str) -> bool:
    """Not the dots of someone trailing off."""
    return ends_sentence(text) and not text.endswith(("...", "…"))


def _open_after_gap(result: list[W], gone: list[W], word: W, as_typed: bool) -> W:
    """The next word takes the capital and the opening quote of those that went."""
    opening, core, closing = split_marks(word.word)
    starts_sentence = not result or result[-1].speaker != word.speaker or ends_sentence(result[-1].word)
    quote, lost_core, _ = split_marks(gone[0].word)
    if (
        (starts_sentence or quote)
        and lost_core[:1].isupper()
        and not as_typed
        and re.fullmatch(r"[a-z][a-z'-]*", core)
    ):
        core = core.capitalize()
    if not any(_ends_sentence(lost.word) for lost in gone):
        opening = quote + opening
    return replace(word, word=opening + core + closing)


def _close_gap(result: list[W], gone: list[W], following: W | None) -> None:
    """The word before takes the sentence's end from those that went, or loses the comma before them."""
    if not result or result[-1].speaker != gone[0].speaker or ends_sentence(result[-1].word):
        return
    opening, core, closing = split_marks(result[-1].word)
    if ending := next((split_marks(lost.word).closing for lost in gone if _ends_sentence(lost.word)), ""):
        closing = closing.rstrip(",;:") + ending
    elif following and gone[0].word.endswith(",") and is_filler(gone[0].word) and gone[0].word[0].isalpha():
        after = split_marks(following.word).core.lower()
        are_figures = core[-1:].isdigit() and after[:1].isdigit()
        if core.lower() in _OPENERS or are_figures:
            closing = closing or ","
        elif after not in _CONJUNCTIONS or core.lower() in _CONJUNCTIONS:
            closing = closing.removesuffix(",")
    result[-1] = replace(result[-1], word=opening + core + closing)
