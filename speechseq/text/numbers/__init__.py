"""Inverse text normalisation for English: numbers and addresses as people write them.

A wrong number is worse than words. So number words that stand together are read as a whole or not at all,
as are numbers that make one expression, and wherever there are two readings the words stay.
"""

from collections.abc import Collection, Sequence

from speechseq.text.edits import W, apply_edits
from speechseq.text.numbers.addresses import find_addresses
from speechseq.text.numbers.expressions import find_numbers
from speechseq.text.numbers.tokens import Tokens


def with_digits(words: Sequence[W], keep: Collection[int] = ()) -> tuple[W, ...]:
    """Each number or address as one word, with any filler inside it gone. Words indexed in `keep` stay."""
    addresses = list(find_addresses(Tokens(words, keep)))
    taken = {index for start, end, _ in addresses for index in range(start, end)}
    numbers = find_numbers(Tokens(words, keep, taken))
    return apply_edits(words, sorted([*addresses, *numbers]))
