# ruff: noqa: SIM905

import random

import pytest

from speechseq.results import Word
from speechseq.text.numbers import with_digits


def spoken(text):
    return [Word(word, index * 0.4, index * 0.4 + 0.3, 0.9) for index, word in enumerate(text.split())]


def written(text, keep=()):
    return " ".join(word.word for word in with_digits(spoken(text), keep))


WRITTEN = {
    "Twenty five percent, or three per cent.": "25%, or 3%.",
    "in nineteen eighty four": "in 1984",
    "It was nineteen oh five.": "It was 1905.",
    "in ten sixty six and twenty twenty four": "in 1066 and 2024",
    "the nineteen eighties and eighteen hundreds": "the 1980s and 1800s",
    "two thousand and five": "2005",
    "three thousand two hundred and one men": "3,201 men",
    "a hundred and twenty days": "120 days",
    "a hundred percent": "100%",
    "between one hundred and two hundred": "between 100 and 200",
    "ten, twenty, thirty": "ten, 20, 30",
    "She was twenty. Five came.": "She was 20. Five came.",
    "three point one four": "3.14",
    "zero point oh five percent": "0.05%",
    "two point five million dollars": "$2.5 million",
    "one trillion": "1 trillion",
    "two million three hundred thousand": "2,300,000",
    "five dollars and five cents.": "$5.05.",
    "twelve euros fifty cents": "€12.50",
    "a twenty dollar bill": "a $20 bill",
    "twenty five pounds": "25 pounds",
    "five to ten percent": "5 to 10%",
    "July fourth seventeen seventy six": "July 4th 1776",
    "the twenty first century": "the 21st century",
    "the twenty second of May": "the 22nd of May",
    "thirty seconds": "30 seconds",
    "at seven thirty": "at 7:30",
    "six oh five p m or nine am": "6:05 p m or 9 am",
    "call five five five oh one nine nine": "call 5550199",
    "Oh twenty five!": "Oh 25!",
}
UNCHANGED = [
    "one of us",
    "seven eighty eight",
    "the first two",
    "you may first ask",
    "a twenty second delay",
    "two or three hundred",
    "twenty to thirty thousand",
    "between two hundred and three thousand",
    "half a million dollars",
    "two and a half million",
    "a few hundred thousand",
    "a thousand times",
    "a hundred dollar bill",
    "at one point two men left",
    "point five percent",
    "one point two point three",
    "in fifteen twenty minutes",
    "bake at three fifty",
    "eleven thirty",
    "twenty four seven",
    "fifty fifty",
    "two thirds",
    "twenty five hundredths",
    "twenty one's",
    "two thousand, five hundred",
    "two hundred, and fifty",
    "five dollars fifty",
    "one two three",
    "oh oh oh",
    "double five six one",
    "which one am I",
    "one million thousand",
    "ten or twelve",
    "",
]


@pytest.mark.parametrize("text", WRITTEN)
def test_numbers_are_written_in_digits(text):
    assert written(text) == WRITTEN[text]


@pytest.mark.parametrize("text", UNCHANGED)
def test_small_and_doubtful_numbers_stay_words(text):
    assert with_digits(spoken(text)) == tuple(spoken(text))


def test_a_number_spans_its_words_and_the_rest_are_untouched():
    words = spoken("about twenty five percent, yes")
    number = Word("25%,", words[1].start, words[3].end, pytest.approx(0.9**3))
    assert with_digits(words) == (words[0], number, words[4])


def test_a_hotword_stays_with_the_number_it_is_part_of():
    assert written("Forever Twenty One has forty shops", keep={0, 1, 2}) == "Forever Twenty One has 40 shops"
    assert written("twenty One", keep={1}) == "twenty One"


def test_a_hesitation_does_not_make_two_numbers_of_one():
    words = [Word("two", 0, 0.2, 1), Word("hundred", 0.2, 0.5, 1), Word("fifty", 2, 2.4, 1)]
    assert with_digits(words) == tuple(words)


SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()


def say(value):
    for size, name in ((10**6, "million"), (1000, "thousand"), (100, "hundred")):
        if value >= size:
            return f"{say(value // size)} {name} {'and ' * (0 < value % size < 100)}{say(value % size)}"
    if value >= 20:
        return f"{TENS[value // 10 - 2]} {say(value % 10)}"
    return SMALL[value - 1] if value else ""


def test_every_cardinal_keeps_its_value():
    rng = random.Random(0)
    for value in [rng.randrange(11, 10 ** rng.randint(2, 9)) for _ in range(1000)]:
        assert written(say(value)).replace(",", "") == str(value)


def test_any_jumble_keeps_its_times_in_order():
    rng = random.Random(0)
    pool = " ".join([*WRITTEN, *UNCHANGED]).split()
    for _ in range(1000):
        words = spoken(" ".join(rng.choices(pool, k=6)))
        times = [time for word in with_digits(words) for time in (word.start, word.end)]
        assert times == sorted(times)
        assert (times[0], times[-1]) == (words[0].start, words[-1].end)
