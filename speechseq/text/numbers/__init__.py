"""Inverse text normalisation for English: numbers and addresses as people write them.

A wrong number is worse than words. So every reading of a stretch of number words is found, those that the
words around it rule out are dropped, and it is written in digits only if one is left.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

from speechseq.results import Word
from speechseq.text.edits import Edit, W, apply_edits, list_cores
from speechseq.text.numbers.addresses import find_addresses
from speechseq.text.numbers.cues import HALVES_OF_DAY
from speechseq.text.numbers.expressions import find_numbers
from speechseq.text.numbers.forms import DIGITS, is_number
from speechseq.text.numbers.tokens import Tokens
from speechseq.text.sentences import LONGEST_PAUSE_S


def with_digits(words: Sequence[W], keep: Collection[int] = ()) -> tuple[W, ...]:
    """Each number or address as one word, with any filler inside it gone. Words indexed in `keep` stay."""
    return apply_edits(words, _find_edits(words, keep))


def _find_edits(words: Sequence[Word], keep: Collection[int]) -> list[Edit]:
    addresses = list(find_addresses(Tokens(words, keep)))
    taken = {index for start, end, _ in addresses for index in range(start, end)}
    edits = [*addresses, *find_numbers(Tokens(words, keep, taken))]
    return sorted(edit for edit in edits if edit.text)


def find_joints(words: Sequence[Word]) -> set[int]:
    """The words after which no mark belongs, also where a number or an address has only begun."""
    joints = {at for start, end, _ in _find_edits(words, ()) for at in range(start, end - 1)}
    for at, (said, following) in enumerate(pairwise(list_cores(words))):
        is_decimal = following == "point" and is_number(said)
        is_spelt = {said, following} <= {*DIGITS, "double"} or f"{said} {following}" in HALVES_OF_DAY
        if is_decimal or is_spelt or "dot" in (said, following):
            joints.add(at)
    return joints


def may_be_part(word: Word) -> bool:
    """Of a number or an address, so that text is better not cut beside it."""
    (said,) = list_cores([word])
    return is_number(said) or said in ("dot", "point", "slash", "double")


def may_go_on(last: Word, following: Word | None) -> bool:
    """Whether a number or an address may reach from one word into the next, if that is known yet."""
    if following is None:
        return may_be_part(last)
    is_close = last.speaker == following.speaker and following.start - last.end < LONGEST_PAUSE_S
    return is_close and (may_be_part(last) or may_be_part(following))
